//! The types of arrays' elements, and which of them suit which parameter.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use anymetal_reflect::{DataType, Field, Scalar, Shape};
use half::{bf16, f16};

use super::Mirror;

/// A type that buffers and host arrays can hold.
///
/// It is implemented for Rust's numbers and arrays of them: `[f32; 4]` suits `float4`, and
/// `[f32; 3]` suits `packed_float3`. [Derive](derive@crate::Element) it for a `#[repr(C)]` struct
/// that mirrors a Metal struct, and each field is checked. If it is implemented with an empty body
/// instead, only the sizes are compared.
pub trait Element: bytemuck::Pod + Send + Sync {
    /// The type of its innermost elements.
    fn element_type() -> ElementType {
        ElementType::Unchecked {
            size: size_of::<Self>(),
        }
    }

    /// The length of its innermost array, if it is one.
    #[doc(hidden)]
    const LAST_AXIS: Option<usize> = None;
}

/// The type of an array's elements, known at run time.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ElementType {
    /// One of Metal's scalars.
    Scalar(Scalar),
    /// A struct with known fields.
    Record(Arc<Record>),
    /// A Rust struct that derives [`Element`](derive@crate::Element).
    Mirror(Arc<Mirror>),
    /// A struct of which only the size is known.
    Unchecked {
        /// Its size in bytes.
        size: usize,
    },
    /// A type that Metal lacks, such as float64. Only parameters of a byte type take it.
    Other {
        /// What messages call it.
        name: Cow<'static, str>,
        /// Its size in bytes.
        size: usize,
    },
}

/// The layout of a struct on the host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    /// Its size in bytes, padding included.
    pub size: usize,
    /// Its fields.
    pub fields: Vec<RecordField>,
}

/// A field of a [`Record`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordField {
    /// Its name.
    pub name: String,
    /// Its distance in bytes from the start of the record.
    pub offset: usize,
    /// Its type, or that of its elements if it is an array.
    pub element: ElementType,
    /// Its number of elements: one, unless it is an array.
    pub count: usize,
}

macro_rules! scalar_elements {
    ($($rust:ty => $scalar:ident),*) => {$(
        impl Element for $rust {
            fn element_type() -> ElementType {
                ElementType::Scalar(Scalar::$scalar)
            }
        }
    )*};
}

scalar_elements!(
    i8 => Char, u8 => UChar, i16 => Short, u16 => UShort, i32 => Int, u32 => UInt, i64 => Long,
    u64 => ULong, f16 => Half, bf16 => BFloat, f32 => Float
);

impl<T: Element, const N: usize> Element for [T; N] {
    const LAST_AXIS: Option<usize> = match T::LAST_AXIS {
        None => Some(N),
        inner => inner,
    };

    fn element_type() -> ElementType {
        T::element_type()
    }
}

impl ElementType {
    /// The size of one element in bytes.
    pub fn size(&self) -> usize {
        match self {
            Self::Scalar(scalar) => scalar.size() as usize,
            Self::Record(record) => record.size,
            Self::Mirror(mirror) => mirror.size,
            Self::Unchecked { size } | Self::Other { size, .. } => *size,
        }
    }

    /// Checks that an array of `length` bytes of these suits a parameter that points to `declared`.
    pub(super) fn check(
        &self,
        declared: &DataType,
        last_axis: Option<usize>,
        length: usize,
    ) -> Result<(), String> {
        let name = &declared.name;
        if declared.size == 1
            && matches!(
                declared.shape,
                Shape::Scalar(Scalar::Char | Scalar::UChar) | Shape::Opaque
            )
        {
            return Ok(());
        }
        self.check_type(declared)?;
        if let Self::Scalar(scalar) = self
            && is_padded(declared)
            && (last_axis == Some(3) || !(length as u64).is_multiple_of(declared.size))
        {
            let scalar = scalar.name();
            return Err(format!(
                "{name} takes {} bytes, because each {scalar}3 is padded to four components; give the array a \
                 last axis of 4, or declare packed_{scalar}3",
                declared.size
            ));
        }
        Ok(())
    }

    fn check_type(&self, declared: &DataType) -> Result<(), String> {
        let name = &declared.name;
        let check_size = |size: usize| match innermost(declared).size {
            expected if expected == size as u64 || declared.size == size as u64 => Ok(()),
            expected => Err(format!(
                "{name} takes {expected} bytes, but the array's records take {size}"
            )),
        };
        match (self, declared.component()) {
            (Self::Scalar(held), Some(wanted)) if *held == wanted => Ok(()),
            (Self::Scalar(Scalar::UChar), Some(Scalar::Bool)) => Ok(()),
            (Self::Unchecked { size }, _) => check_size(*size),
            (Self::Mirror(mirror), _) => mirror.check(declared),
            (Self::Scalar(Scalar::ULong), None)
                if matches!(innermost(declared).shape, Shape::Pointer { .. }) =>
            {
                Ok(())
            }
            (_, Some(wanted)) => {
                let wanted = Self::Scalar(wanted);
                Err(format!(
                    "it takes {wanted}, but the array holds {self}; convert it (in Python, with astype(\"{wanted}\"))"
                ))
            }
            (Self::Scalar(Scalar::UChar | Scalar::Char), None) => Ok(()),
            // A metallib may name a number by an alias that it does not explain.
            (Self::Scalar(held), None)
                if declared.shape == Shape::Opaque && declared.size.is_multiple_of(held.size()) =>
            {
                Ok(())
            }
            (Self::Record(record), None) => {
                check_size(record.size)?;
                let Shape::Struct(fields) = &innermost(declared).shape else {
                    return Ok(());
                };
                // Any one member of a union will do, so those are not compared.
                let is_alone = |field: &&Field| {
                    fields
                        .iter()
                        .filter(|other| other.offset == field.offset)
                        .count()
                        == 1
                };
                fields
                    .iter()
                    .filter(is_alone)
                    .try_for_each(|field| check_field(record, field))
            }
            (_, None) => Err(format!(
                "it takes records laid out as {name}, or bytes, but the array holds {self}"
            )),
        }
    }
}

/// Fields pair up by name where they can, which catches two that are swapped, and else by offset.
fn check_field(record: &Record, field: &Field) -> Result<(), String> {
    let Field {
        name,
        offset,
        data_type,
        ..
    } = field;
    let by_name = record.fields.iter().find(|held| held.name == *name);
    let held = by_name.or_else(|| {
        record
            .fields
            .iter()
            .find(|held| held.offset as u64 == *offset)
    });
    let Some(held) = held.filter(|held| held.offset as u64 == *offset) else {
        return Err(format!(
            "field `{name}` belongs at byte {offset}, where the array's records do not have it"
        ));
    };
    if matches!(
        innermost(data_type).shape,
        Shape::Pointer { .. } | Shape::Opaque
    ) {
        return Ok(());
    }
    held.element
        .check_type(data_type)
        .map_err(|problem| format!("field `{name}`: {problem}"))?;
    // The last vector's padding may be left out.
    let padding = if is_padded(data_type) {
        held.element.size()
    } else {
        0
    };
    let length = held.element.size().saturating_mul(held.count);
    if length.saturating_add(padding) < data_type.size as usize {
        let (type_name, size) = (&data_type.name, data_type.size);
        return Err(format!(
            "field `{name}` is a {type_name} of {size} bytes, but the array's records give it {length}"
        ));
    }
    Ok(())
}

pub(super) fn innermost(data_type: &DataType) -> &DataType {
    match &data_type.shape {
        Shape::Array { element, .. } => innermost(element),
        _ => data_type,
    }
}

/// Whether the type's vectors take more room than their components.
pub(super) fn is_padded(data_type: &DataType) -> bool {
    matches!(
        innermost(data_type).shape,
        Shape::Vector {
            length: 3,
            packed: false,
            ..
        } | Shape::Matrix { rows: 3, .. }
    )
}

impl fmt::Display for ElementType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bits = self.size().saturating_mul(8);
        match self {
            Self::Scalar(Scalar::Bool) => write!(formatter, "bool"),
            Self::Scalar(Scalar::BFloat) => write!(formatter, "bfloat16"),
            Self::Scalar(scalar) if scalar.is_float() => write!(formatter, "float{bits}"),
            Self::Scalar(scalar) if scalar.is_signed_integer() => write!(formatter, "int{bits}"),
            Self::Scalar(_) => write!(formatter, "uint{bits}"),
            Self::Record(_) | Self::Unchecked { .. } => {
                write!(formatter, "records of {} bytes", self.size())
            }
            Self::Mirror(mirror) => formatter.write_str(mirror.name),
            Self::Other { name, .. } => formatter.write_str(name),
        }
    }
}
