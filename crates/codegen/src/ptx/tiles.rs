//! Writes products of tiles: on tensor cores where that loses nothing, and else with shuffles.
//!
//! Tensor cores hold a tile as Apple's GPUs do, but with three bits of the lane's number rotated.
//! A kernel that uses them therefore has its lanes renumbered, which makes moving tiles free.

use anymetal_ir::llvm::{Operand, Operands, Writer};
use anymetal_ir::{
    BinaryOp, Builder, CastOp, FastMath, Function, Op, SIMD_WIDTH, TernaryOp, Type, Value, eval,
    tile,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Target;
use super::simd::Members;
use crate::Variant;
use crate::analysis::Incoming;
use crate::passes::rewrite;

/// Each moves the bits of a mask to the left by a distance.
type Moves = [(u32, i32)];
const TO_HARDWARE: &Moves = &[(!0b1110, 0), (0b0110, 1), (0b1000, -2)];
const FROM_HARDWARE: &Moves = &[(!0b1110, 0), (0b1100, -1), (0b0010, 2)];

pub(super) struct Tiles {
    /// For each product whose factors all fit a type that tensor cores take, that type.
    narrow: FxHashMap<Value, Type>,
    /// Products that do not depend on each other, by the last of them, which writes them all.
    batches: FxHashMap<Value, Vec<Value>>,
}

impl Tiles {
    /// Chooses the products that tensor cores will do.
    ///
    /// **Needs** small floats widened. **Leaves** the shuffles and ballots adapted to the numbering
    /// of the lanes.
    pub fn new(function: &mut Function, variant: &Variant, target: Target) -> Self {
        let incoming = Incoming::new(function);
        let narrow_type = |product: Value| {
            let types = [Type::Half, Type::BFloat].into_iter();
            let mut types = types.take(1 + usize::from(target.multiplies_bfloat()));
            let factors = &function[product].args[..3];
            types.find(|&ty| all_fit(function, &incoming, factors, ty))
        };
        let narrow: FxHashMap<Value, Type> = function
            .insts()
            .filter(|&value| function[value].op == Op::TileProduct)
            .filter(|_| variant.threads().is_multiple_of(SIMD_WIDTH))
            .filter_map(|product| Some((product, narrow_type(product)?)))
            .collect();
        if !narrow.is_empty() {
            renumber_lanes(function);
        }
        Self {
            narrow,
            batches: FxHashMap::default(),
        }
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

    /// The thread's index in its threadgroup.
    pub fn local_index(&self, out: &mut Writer) -> Operand {
        let index = out.call("llvm.nvvm.read.ptx.sreg.tid.x", Type::I32, 1, &[]);
        if self.narrow.is_empty() {
            return index;
        }
        (FROM_HARDWARE.iter()).fold(index.like(0u8), |sum, &(mask, distance)| {
            let bits = out.binary_with(BinaryOp::And, &index, mask.into());
            let moved = out.binary_with(shift(distance), &bits, distance.unsigned_abs().into());
            out.binary(BinaryOp::Or, &moved, &sum)
        })
    }

    /// Writes the batch that ends with `product`, if one does.
    pub fn write(
        &self,
        out: &mut Writer,
        function: &Function,
        product: Value,
        members: &Members,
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
                Some(ty) => on_tensor_cores(out, function, &products, ty, operands),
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

/// One instruction multiplies two left tiles by one right tile, which is up to four elements.
fn on_tensor_cores(
    out: &mut Writer,
    function: &Function,
    products: &[Value],
    ty: Type,
    operands: &mut Operands,
) {
    let arg = |product: Value, position: usize| function[product].args[position];
    let by_left = grouped(products.iter().copied(), |&each| {
        [0, 1].map(|at| arg(each, at))
    });
    // What lacks a partner is simply computed twice.
    let tiles = (by_left.iter()).flat_map(|(_, products)| products.chunks(2).map(ends));
    for (right, tiles) in grouped(tiles, |tile| tile.map(|each| arg(each, 2))) {
        let right = pack(out, right.map(|half| &operands[half]), ty);
        let transposition = format_args!(
            "call i32 asm sideeffect \"movmatrix.sync.aligned.m8n8.trans.b16 $0, $1;\", \
             \"=r,r\"({right}) convergent nounwind"
        );
        let right = out.assign(Type::I32, 1, transposition);
        for tiles in tiles.chunks(2).map(ends) {
            let [top, bottom] =
                tiles.map(|[first, _]| pack(out, [0, 1].map(|at| &operands[arg(first, at)]), ty));
            let products = tiles.as_flattened();
            let [c0, c1, c2, c3] = [0, 1, 2, 3].map(|at| &operands[arg(products[at], 3)]);
            let name = if ty == Type::Half { "f16" } else { "bf16" };
            let sums = "{ float, float, float, float }";
            let instruction = format_args!(
                "call {sums} asm sideeffect \"mma.sync.aligned.m16n8k8.row.col.f32.{name}.{name}.f32 \
                 {{$0, $1, $2, $3}}, {{$4, $5}}, {{$6}}, {{$7, $8, $9, $10}};\", \
                 \"=f,=f,=f,=f,r,r,r,f,f,f,f\"({top}, {bottom}, {right}, {c0}, {c1}, {c2}, {c3}) \
                 convergent nounwind"
            );
            let all = out.assign(Type::Float, 1, instruction).name;
            for (position, &product) in products.iter().enumerate() {
                let field = format_args!("extractvalue {sums} {all}, {position}");
                operands.set(product, out.assign(Type::Float, 1, field));
            }
        }
    }
}

fn ends<T: Copy>(items: &[T]) -> [T; 2] {
    [items[0], items[items.len() - 1]]
}

/// Two floats that fit `ty`, in one register.
fn pack(out: &mut Writer, floats: [&Operand; 2], ty: Type) -> Operand {
    let mut pair = Operand::named(Type::I16, 2, "poison");
    for (position, float) in floats.into_iter().enumerate() {
        let bits = if ty == Type::Half {
            let half = out.cast(CastOp::FloatTruncate, float, ty);
            out.cast(CastOp::Bitcast, &half, Type::I16)
        } else {
            let bits = out.cast(CastOp::Bitcast, float, Type::I32);
            let high = out.binary_with(BinaryOp::LShr, &bits, 16);
            out.cast(CastOp::Truncate, &high, Type::I16)
        };
        let insertion = format_args!("insertelement {pair}, {bits}, i32 {position}");
        pair = out.assign(Type::I16, 2, insertion);
    }
    out.assign(Type::I32, 1, format_args!("bitcast {pair} to i32"))
}

/// Items with equal keys, in the order in which the keys first appear.
fn grouped<T, K: PartialEq>(
    items: impl Iterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<(K, Vec<T>)> {
    let mut groups: Vec<(K, Vec<T>)> = Vec::new();
    for item in items {
        let own = key(&item);
        match groups.iter_mut().find(|(key, _)| *key == own) {
            Some((_, group)) => group.push(item),
            None => groups.push((own, vec![item])),
        }
    }
    groups
}

/// Whether these floats are all widened from `ty`, so that narrowing them changes nothing.
fn all_fit(function: &Function, incoming: &Incoming, floats: &[Value], ty: Type) -> bool {
    let (mut pending, mut seen) = (floats.to_vec(), FxHashSet::default());
    while let Some(value) = pending.pop() {
        let inst = &function[value];
        let fits = match (inst.op, &inst.args[..]) {
            _ if !seen.insert(value) => true,
            (Op::Param, _) => {
                pending.extend(incoming.values(value));
                true
            }
            (Op::Select, [_, choices @ ..]) => {
                pending.extend(choices);
                true
            }
            (Op::Const(bits), _) => {
                let narrow = eval::cast(CastOp::FloatTruncate, Type::Float, ty, bits as u64);
                eval::cast(CastOp::FloatExtend, ty, Type::Float, narrow) == bits as u64
            }
            (Op::Cast(CastOp::FloatExtend), &[narrow]) => function[narrow].ty == ty,
            // By now a bfloat is the high half of a word.
            (Op::Cast(CastOp::Bitcast), &[word]) if ty == Type::BFloat => {
                let word = &function[word];
                word.op == Op::Binary(BinaryOp::Shl) && function.bits_of(word.args[1]) == Some(16)
            }
            _ => false,
        };
        if !fits {
            return false;
        }
    }
    true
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

fn push_moves(builder: &mut Builder, word: Value, moves: &Moves) -> Value {
    let zero = builder.constant(Type::I32, 0);
    moves.iter().fold(zero, |sum, &(mask, distance)| {
        let bits = builder.binary_with(BinaryOp::And, word, mask.into());
        let moved = builder.binary_with(shift(distance), bits, distance.unsigned_abs().into());
        builder.binary(BinaryOp::Or, moved, sum)
    })
}
