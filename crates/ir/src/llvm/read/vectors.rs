//! Reads what AIR does with vectors, each of which is split into its scalars.

use std::rc::Rc;

use smallvec::smallvec;

use super::Result;
use super::body::{Body, Scalars};
use super::cursor::Cursor;
use super::types::{Layout, Parts};
use crate::{BinaryOp, CastOp, IntPredicate, Type, Unsupported, Value};

/// A vector of this length is a `simdgroup_matrix`, of which a thread holds only the first two.
const TILE_LENGTH: u64 = 64;
const MAX_VECTOR_LENGTH: u64 = 16;

impl Layout {
    pub fn vector(length: u64, element: Type) -> Result<Rc<Self>> {
        let count = match length {
            TILE_LENGTH => 2,
            1..=MAX_VECTOR_LENGTH if element != Type::Void => length,
            _ => return Err(Unsupported::new(format!("a vector of {length} {element}"))),
        };
        let element = Self::scalar(element);
        let size = (length * element.size).next_power_of_two();
        Ok(Rc::new(Self {
            parts: Parts::Array(count, element),
            size,
            align: size,
            count,
        }))
    }

    /// The type of a scalar, or of a vector's elements.
    pub fn lane_type(&self) -> Result<Type> {
        match &self.parts {
            Parts::Array(_, element) => element.as_scalar(),
            _ => self.as_scalar(),
        }
    }
}

impl<'t> Body<'_, '_, 't> {
    pub fn extract_element(&mut self, cursor: &mut Cursor<'t>) -> Result<Scalars> {
        let (layout, values) = self.typed_operand(cursor)?;
        let mut result = self.function.constant(layout.lane_type()?, 0);
        for (is_chosen, value) in self.chosen_lane(cursor, &layout)?.into_iter().zip(values) {
            result = self.choose(is_chosen, value, result);
        }
        Ok(smallvec![result])
    }

    pub fn insert_element(&mut self, cursor: &mut Cursor<'t>) -> Result<Scalars> {
        let (layout, values) = self.typed_operand(cursor)?;
        cursor.expect(",")?;
        let new = self.typed_scalar(cursor)?;
        let lanes = self.chosen_lane(cursor, &layout)?.into_iter().zip(values);
        Ok(lanes
            .map(|(is_chosen, old)| self.choose(is_chosen, new, old))
            .collect())
    }

    /// Reads an index, and gives for each lane whether it is that one.
    fn chosen_lane(&mut self, cursor: &mut Cursor<'t>, vector: &Layout) -> Result<Scalars> {
        cursor.expect(",")?;
        let index = self.typed_scalar(cursor)?;
        let known = self.function.bits_of(index);
        if let Some(known) = known.filter(|&known| known >= vector.count) {
            return Err(Unsupported::new(format!(
                "element {known} of {}",
                vector.count
            )));
        }
        let is_chosen = |lane| match known {
            Some(known) => self.function.constant(Type::BOOL, (known == lane).into()),
            None => self.build().compare_with(IntPredicate::Eq, index, lane),
        };
        Ok((0..vector.count).map(is_chosen).collect())
    }

    fn choose(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        match self.function.bits_of(condition) {
            Some(0) => if_false,
            Some(_) => if_true,
            None => self.build().select(condition, if_true, if_false),
        }
    }

    pub fn shuffle_vector(&mut self, cursor: &mut Cursor<'t>) -> Result<Scalars> {
        let length = cursor.after("<").and_then(|length| length.parse().ok());
        let length: u64 = length
            .filter(|&length| length > 0)
            .ok_or_else(|| cursor.unexpected())?;
        let (layout, first) = self.typed_operand(cursor)?;
        cursor.expect(",")?;
        let (_, second) = self.typed_operand(cursor)?;
        cursor.expect(",")?;
        let (_, picks) = self.typed_operand(cursor)?;
        let zero = self.function.constant(layout.lane_type()?, 0);
        let pick = |pick: Value| {
            let index = self
                .function
                .bits_of(pick)
                .ok_or_else(|| cursor.unexpected())?;
            let source = if index < length { &first } else { &second };
            Ok(source
                .get((index % length) as usize)
                .copied()
                .unwrap_or(zero))
        };
        picks.into_iter().map(pick).collect()
    }

    /// The same bits in scalars of another size, the lowest first.
    pub fn repack(&mut self, values: &[Value], to: &Layout) -> Result<Scalars> {
        let (ty, mut builder) = (to.lane_type()?, self.build());
        let from = values
            .first()
            .map_or(Type::Void, |&first| builder.type_of(first));
        let piece = from.bits().min(ty.bits());
        let is_even =
            piece > 0 && from.bits().is_multiple_of(piece) && ty.bits().is_multiple_of(piece);
        if !is_even
            || u64::from(from.bits()) * values.len() as u64 != u64::from(ty.bits()) * to.count
        {
            return Err(Unsupported::new("a cast between vectors of these sizes"));
        }
        let mut pieces = Vec::new();
        for &value in values {
            let bits = builder.int_bits(value);
            for start in (0..from.bits()).step_by(piece as usize) {
                let low = builder.binary_with(BinaryOp::LShr, bits, start.into());
                pieces.push(builder.cast(CastOp::Truncate, low, Type::Int(piece as u8)));
            }
        }
        let join = |pieces: &[Value]| {
            let mut whole = builder.constant(ty.as_int(), 0);
            for (&low, start) in pieces.iter().zip((0..).step_by(piece as usize)) {
                let wide = builder.cast(CastOp::ZeroExtend, low, ty.as_int());
                let placed = builder.binary_with(BinaryOp::Shl, wide, start);
                whole = builder.binary(BinaryOp::Or, placed, whole);
            }
            builder.cast(CastOp::Bitcast, whole, ty)
        };
        Ok(pieces
            .chunks((ty.bits() / piece) as usize)
            .map(join)
            .collect())
    }
}
