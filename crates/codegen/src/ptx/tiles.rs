//! Writes products of tiles: on tensor cores where that loses nothing, and else with shuffles.
//!
//! Tensor cores hold a tile as Apple's GPUs do, but with three bits of the lane's number rotated.
//! A kernel that uses them therefore has its lanes renumbered, which makes moving tiles free.

use std::cell::LazyCell;

use anymetal_ir::llvm::{Operand, Operands, Writer};
use anymetal_ir::{
    BinaryOp, Builder, FastMath, Function, IntPredicate, Op, SIMD_WIDTH, TernaryOp, Type, Value,
    tile,
};
use rustc_hash::FxHashMap;

use super::Target;
use super::simd::Members;
use super::tensor_cores::{self, Factor, Factors, Precisions, grouped};
use super::tile_loads::TileLoads;
use crate::Variant;
use crate::passes::rewrite;

/// Each moves the bits of a mask to the left by a distance.
type Moves = [(u32, i32)];
const TO_HARDWARE: &Moves = &[(!0b1110, 0), (0b0110, 1), (0b1000, -2)];
const FROM_HARDWARE: &Moves = &[(!0b1110, 0), (0b1100, -1), (0b0010, 2)];

pub(super) struct Tiles {
    /// For each product whose factors all fit a type that tensor cores take, that type.
    narrow: FxHashMap<Value, Factors>,
    /// Products that do not depend on each other, by the last of them, which writes them all.
    batches: FxHashMap<Value, Vec<Value>>,
}

impl Tiles {
    /// Chooses the products that tensor cores will do.
    ///
    /// **Needs** small floats widened. **Leaves** the shuffles and ballots adapted to the numbering
    /// of the lanes.
    pub fn new(function: &mut Function, variant: &Variant, target: Target) -> Self {
        let precisions = LazyCell::new(|| Precisions::new(function));
        let narrow: FxHashMap<Value, Factors> = function
            .insts()
            .filter(|&value| function[value].op == Op::TileProduct)
            .filter(|_| variant.threads().is_multiple_of(SIMD_WIDTH))
            .filter_map(|product| Some((product, precisions.of_product(product, target)?)))
            .collect();
        drop(precisions);
        if !narrow.is_empty() {
            renumber_lanes(function);
        }
        Self {
            narrow,
            batches: FxHashMap::default(),
        }
    }

    pub fn uses_tensor_cores(&self) -> bool {
        !self.narrow.is_empty()
    }

    /// To be called once the blocks are final.
    pub fn form_batches(&mut self, function: &Function) {
        for &block in &function.layout {
            let mut open: Vec<Value> = Vec::new();
            for &value in &function[block].insts {
                let inst = &function[value];
                if inst.op == Op::Barrier || inst.operands().any(|used| open.contains(&used)) {
                    self.close(&mut open);
                }
                open.extend((inst.op == Op::TileProduct).then_some(value));
            }
            self.close(&mut open);
        }
    }

    fn close(&mut self, open: &mut Vec<Value>) {
        if let Some(&last) = open.last() {
            self.batches.insert(last, std::mem::take(open));
        }
    }

    /// The tiles that tensor cores may take for the batch that ends with `product`, if one does.
    pub fn narrow_factors(&self, function: &Function, product: Value) -> Vec<Factor> {
        let batch = self.batches.get(&product).into_iter().flatten().copied();
        let by_type = grouped(batch, |each| self.narrow.get(each).copied()).into_iter();
        let factors =
            |(ty, all): (Option<_>, Vec<_>)| Some(tensor_cores::factors(function, &all, ty?));
        by_type.filter_map(factors).flatten().collect()
    }

    /// The thread's index in its threadgroup.
    pub fn local_index(&self, out: &mut Writer) -> Operand {
        let index = out.call("llvm.nvvm.read.ptx.sreg.tid.x", Type::I32, 1, &[]);
        if self.narrow.is_empty() {
            return index;
        }
        write_moves(out, &index, FROM_HARDWARE)
    }

    /// The thread that runs in a lane of the first warp.
    pub fn thread_in_lane(&self, lane: u32) -> u32 {
        match self.narrow.is_empty() {
            true => lane,
            false => moved(lane, FROM_HARDWARE) as u32,
        }
    }

    /// Writes an element of a tile's transpose, for the uses that cannot take the tile as it is.
    pub fn transpose(
        &self,
        out: &mut Writer,
        members: &Members,
        [first, second, which]: [&Operand; 3],
    ) -> Operand {
        // In the hardware's numbering, a lane is four times its row plus half its column.
        let own = self.local_index(out);
        let own = write_moves(out, &own, TO_HARDWARE);
        let source = write_moves(out, &own, &[(0b00011, 3), (0b11000, -3)]);
        let row_below = out.binary_with(BinaryOp::Shl, which, 2);
        let mut source = out.binary(BinaryOp::Or, &source, &row_below);
        if self.narrow.is_empty() {
            source = write_moves(out, &source, FROM_HARDWARE);
        }
        let [first, second] = [first, second].map(|it| members.optional_shuffle(out, it, &source));
        let odd_row = out.binary_with(BinaryOp::And, &own, 0b100);
        let is_odd = out.compare(IntPredicate::Ne, &odd_row, &odd_row.like(0u8));
        out.select(&is_odd, &second, &first)
    }

    /// Writes the batch that ends with `product`, if one does.
    pub fn write(
        &self,
        out: &mut Writer,
        function: &Function,
        product: Value,
        members: &Members,
        loads: &TileLoads,
        operands: &mut Operands,
    ) -> Operand {
        let Some(batch) = self.batches.get(&product) else {
            return out.fresh(Type::Float, 1);
        };
        let core_type = |product: &Value| {
            let ty = self.narrow.get(product).copied();
            ty.filter(|_| matches!(members, Members::Full))
        };
        for (ty, products) in grouped(batch.iter().copied(), core_type) {
            match ty {
                Some(ty) => tensor_cores::multiply(out, function, &products, ty, loads, operands),
                None => self.with_shuffles(out, function, &products, members, operands),
            }
        }
        operands[product].clone()
    }

    fn with_shuffles(
        &self,
        out: &mut Writer,
        function: &Function,
        products: &[Value],
        members: &Members,
        operands: &mut Operands,
    ) {
        let own = out.call("llvm.nvvm.read.ptx.sreg.tid.x", Type::I32, 1, &[]);
        let moves = if self.narrow.is_empty() {
            &[(!0, 0)]
        } else {
            TO_HARDWARE
        };
        let mut sums: Vec<Operand> = (products.iter())
            .map(|&product| operands[function[product].args[3]].clone())
            .collect();
        for term in 0..tile::SIDE {
            let mut known = FxHashMap::default();
            for (&product, sum) in products.iter().zip(&mut sums) {
                let args = &function[product].args;
                let left = (args[term as usize % 2], tile::left_lane(term));
                let [left, right] =
                    [left, (args[2], tile::right_lane(term))].map(|(tile, from)| {
                        let read = || {
                            let lane =
                                out.binary_with(BinaryOp::And, &own, moved(from.shared, moves));
                            let lane =
                                out.binary_with(BinaryOp::Or, &lane, moved(from.fixed, moves));
                            members.shuffle(out, &operands[tile], &lane)
                        };
                        known.entry((tile, from)).or_insert_with(read).clone()
                    });
                let fma = Op::Ternary(TernaryOp::Fma);
                *sum = out.pure(fma, Type::Float, FastMath::default(), &[&left, &right, sum]);
            }
        }
        for (&product, sum) in products.iter().zip(sums) {
            operands.set(product, sum);
        }
    }
}

/// Reductions stay as they are: only the order in which they round changes.
fn renumber_lanes(function: &mut Function) {
    let mut votes = FxHashMap::default();
    for lane in 0..SIMD_WIDTH {
        let distance = moved(lane, FROM_HARDWARE) as i32 - lane as i32;
        *votes.entry(distance).or_insert(0) |= 1 << lane;
    }
    let votes: Vec<(u32, i32)> = votes.into_iter().map(|(by, mask)| (mask, by)).collect();
    rewrite(function, |builder, value| {
        let inst = builder.function[value].clone();
        match inst.op {
            Op::Shuffle => {
                builder.function[value].args[1] = push_moves(builder, inst.args[1], TO_HARDWARE)
            }
            Op::Ballot => {
                let ballot = builder.push(inst.op, inst.ty, &inst.args);
                return Some(push_moves(builder, ballot, &votes));
            }
            _ => {}
        }
        None
    });
}

fn shift(distance: i32) -> BinaryOp {
    if distance < 0 {
        BinaryOp::LShr
    } else {
        BinaryOp::Shl
    }
}

fn moved(bits: u32, moves: &Moves) -> u64 {
    let each = |&(mask, distance): &(u32, i32)| (bits & mask).rotate_left(distance as u32);
    moves.iter().map(each).sum::<u32>().into()
}

fn write_moves(out: &mut Writer, word: &Operand, moves: &Moves) -> Operand {
    moves.iter().fold(word.like(0u8), |sum, &(mask, distance)| {
        let bits = out.binary_with(BinaryOp::And, word, mask.into());
        let moved = out.binary_with(shift(distance), &bits, distance.unsigned_abs().into());
        out.binary(BinaryOp::Or, &moved, &sum)
    })
}

fn push_moves(builder: &mut Builder, word: Value, moves: &Moves) -> Value {
    let zero = builder.constant(Type::I32, 0);
    moves.iter().fold(zero, |sum, &(mask, distance)| {
        let bits = builder.binary_with(BinaryOp::And, word, mask.into());
        let moved = builder.binary_with(shift(distance), bits, distance.unsigned_abs().into());
        builder.binary(BinaryOp::Or, moved, sum)
    })
}
