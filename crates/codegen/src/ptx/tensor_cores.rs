//! Finds the products of tiles that tensor cores can do without loss, and writes them.

use anymetal_ir::llvm::{Operand, Operands, Writer};
use anymetal_ir::{BinaryOp, CastOp, Function, Op, Type, Value, eval};
use rustc_hash::FxHashSet;

use super::Target;
use super::tile_loads::TileLoads;
use crate::analysis::{Alignments, Incoming};

/// A type of the factors that tensor cores take.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Factors {
    Half,
    BFloat,
    /// A float with ten bits of fraction, at half the speed of the others.
    TensorFloat,
}

/// Says which floats narrowing would leave as they are.
pub(super) struct Precisions<'a> {
    function: &'a Function,
    incoming: Incoming,
    low_bits: Alignments,
}

impl<'a> Precisions<'a> {
    pub fn new(function: &'a Function) -> Self {
        Self {
            function,
            incoming: Incoming::new(function),
            low_bits: Alignments::proved(function, |_| 1),
        }
    }

    /// The fastest type that holds all the factors of a product.
    pub fn of_product(&self, product: Value, target: Target) -> Option<Factors> {
        let all = [Factors::Half, Factors::BFloat, Factors::TensorFloat];
        let offered = &all[..if target.multiplies_bfloat() { 3 } else { 1 }];
        let factors = &self.function[product].args[..3];
        offered
            .iter()
            .copied()
            .find(|&ty| self.all_fit(factors, ty))
    }

    fn all_fit(&self, floats: &[Value], ty: Factors) -> bool {
        let (mut pending, mut seen) = (floats.to_vec(), FxHashSet::default());
        while let Some(value) = pending.pop() {
            let inst = &self.function[value];
            match inst.op {
                _ if !seen.insert(value) => {}
                Op::Param => pending.extend(self.incoming.values(value)),
                Op::Select => pending.extend(&inst.args[1..]),
                Op::TileTranspose => pending.extend(&inst.args[..2]),
                _ if self.fits(value, ty) => {}
                _ => return false,
            }
        }
        true
    }

    fn fits(&self, float: Value, ty: Factors) -> bool {
        let inst = &self.function[float];
        let is_half = match inst.op {
            Op::Const(bits) => {
                let half = eval::cast(CastOp::FloatTruncate, Type::Float, Type::Half, bits as u64);
                eval::cast(CastOp::FloatExtend, Type::Half, Type::Float, half) == bits as u64
            }
            Op::Cast(CastOp::FloatExtend) => self.function[inst.args[0]].ty == Type::Half,
            Op::Cast(CastOp::SignedToFloat | CastOp::UnsignedToFloat) => {
                self.function[inst.args[0]].ty.bits() <= 8
            }
            _ => false,
        };
        let zeros = self.low_bits.of(float).ilog2();
        match ty {
            Factors::Half => is_half,
            // By now a bfloat is the high half of a word.
            Factors::BFloat => zeros >= 16,
            Factors::TensorFloat => is_half || zeros >= 13,
        }
    }
}

/// A lane's two elements of a tile, as an operand of tensor cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Factor {
    pub ty: Factors,
    pub elements: [Value; 2],
    /// Whether the instruction needs the transpose of the tile that these belong to.
    pub is_transposed: bool,
}

/// The products of a lane's two elements of one tile.
type Pair = [Value; 2];

/// Sorts products by their right tile.
fn by_right(function: &Function, products: &[Value], ty: Factors) -> Vec<(Factor, Vec<Pair>)> {
    let by_left = grouped(products.iter().copied(), |&it| left(function, it, ty));
    // What lacks a partner is simply computed twice.
    let pairs = (by_left.iter()).flat_map(|(_, products)| products.chunks(2).map(ends));
    grouped(pairs, |pair| {
        // The instruction takes the right tile transposed.
        let elements = pair.map(|product| function[product].args[2]);
        let source = transposed_from(function, elements);
        Factor {
            ty,
            elements: source.unwrap_or(elements),
            is_transposed: source.is_none(),
        }
    })
}

fn left(function: &Function, product: Value, ty: Factors) -> Factor {
    Factor {
        ty,
        elements: [0, 1].map(|at| function[product].args[at]),
        is_transposed: false,
    }
}

/// The tiles that [`multiply`] takes.
pub(super) fn factors(function: &Function, products: &[Value], ty: Factors) -> Vec<Factor> {
    let lefts = products.iter().map(|&it| left(function, it, ty));
    let rights = by_right(function, products, ty).into_iter();
    lefts.chain(rights.map(|(right, _)| right)).collect()
}

/// Writes products that do not depend on each other. One instruction multiplies two left tiles by
/// one right tile, which is up to four elements.
pub(super) fn multiply(
    out: &mut Writer,
    function: &Function,
    products: &[Value],
    ty: Factors,
    loads: &TileLoads,
    operands: &mut Operands,
) {
    let arg = |product: Value, position: usize| function[product].args[position];
    let registers = |out: &mut Writer, operands: &Operands, tile: Factor| {
        let elements = tile.elements.map(|element| &operands[element]);
        match loads.register(tile) {
            Some(register) => vec![register.clone()],
            None if tile.is_transposed => ty.transposed(out, elements),
            None => ty.registers(out, elements),
        }
    };
    for (right, tiles) in by_right(function, products, ty) {
        let right = registers(out, operands, right);
        for tiles in tiles.chunks(2).map(ends) {
            let [top, bottom] =
                tiles.map(|[first, _]| registers(out, operands, left(function, first, ty)));
            let left = top.iter().zip(&bottom).flat_map(<[_; 2]>::from);
            let products = tiles.as_flattened();
            let addends = products.iter().map(|&each| &operands[arg(each, 3)]);
            let arguments = left.chain(&right).chain(addends).map(Operand::to_string);
            let arguments = Vec::from_iter(arguments).join(", ");
            let (name, places, constraints) = match ty {
                Factors::Half => ("f16", NARROW_PLACES, "r,r,r"),
                Factors::BFloat => ("bf16", NARROW_PLACES, "r,r,r"),
                Factors::TensorFloat => ("tf32", WIDE_PLACES, "r,r,r,r,r,r"),
            };
            let sums = "{ float, float, float, float }";
            let instruction = format_args!(
                "call {sums} asm sideeffect \"mma.sync.aligned.m16n8k8.row.col.f32.{name}.{name}.f32 \
                 {{$0, $1, $2, $3}}, {places};\", \
                 \"=f,=f,=f,=f,{constraints},f,f,f,f\"({arguments}) convergent nounwind"
            );
            let all = out.assign(Type::Float, 1, instruction).name;
            for (position, &product) in products.iter().enumerate() {
                let field = format_args!("extractvalue {sums} {all}, {position}");
                operands.set(product, out.assign(Type::Float, 1, field));
            }
        }
    }
}

const NARROW_PLACES: &str = "{$4, $5}, {$6}, {$7, $8, $9, $10}";
const WIDE_PLACES: &str = "{$4, $5, $6, $7}, {$8, $9}, {$10, $11, $12, $13}";

/// The tile of which a lane's two elements are the transpose.
fn transposed_from(function: &Function, elements: [Value; 2]) -> Option<[Value; 2]> {
    let [first, second] = [0, 1].map(|which| {
        let inst = &function[elements[which]];
        (inst.op == Op::TileTranspose && function.bits_of(inst.args[2]) == Some(which as u64))
            .then(|| [inst.args[0], inst.args[1]])
    });
    first.filter(|_| first == second)
}

impl Factors {
    /// A lane's two elements of a tile, as the instruction takes them.
    fn registers(self, out: &mut Writer, floats: [&Operand; 2]) -> Vec<Operand> {
        let words = floats.map(|float| out.cast(CastOp::Bitcast, float, Type::I32));
        match self {
            Self::Half => {
                let halves = floats.map(|float| {
                    let half = out.cast(CastOp::FloatTruncate, float, Type::Half);
                    out.cast(CastOp::Bitcast, &half, Type::I16)
                });
                vec![join(out, &halves)]
            }
            Self::BFloat => vec![join_parts(out, &words, 16)],
            Self::TensorFloat => words.to_vec(),
        }
    }

    /// The same of the tile's transpose. Only tiles of 16-bit elements can be transposed.
    fn transposed(self, out: &mut Writer, floats: [&Operand; 2]) -> Vec<Operand> {
        let words = self.registers(out, floats);
        if let [pair] = &words[..] {
            return vec![transpose(out, pair)];
        }
        let parts = [0, 16].map(|shift| {
            let pair = join_parts(out, &words, shift);
            transpose(out, &pair)
        });
        [0, 16].map(|shift| join_parts(out, &parts, shift)).to_vec()
    }
}

fn transpose(out: &mut Writer, pair: &Operand) -> Operand {
    let call = format_args!(
        "call i32 asm sideeffect \"movmatrix.sync.aligned.m8n8.trans.b16 $0, $1;\", \
         \"=r,r\"({pair}) convergent nounwind"
    );
    out.assign(Type::I32, 1, call)
}

/// The 16 bits from `shift` on of each of two words, in one.
fn join_parts(out: &mut Writer, words: &[Operand], shift: u64) -> Operand {
    let part = |word| {
        let moved = out.binary_with(BinaryOp::LShr, word, shift);
        out.cast(CastOp::Truncate, &moved, Type::I16)
    };
    let parts: Vec<Operand> = words.iter().map(part).collect();
    join(out, &parts)
}

fn join(out: &mut Writer, halves: &[Operand]) -> Operand {
    let pair = out.vector(halves);
    out.assign(Type::I32, 1, format_args!("bitcast {pair} to i32"))
}

fn ends<T: Copy>(items: &[T]) -> [T; 2] {
    [items[0], items[items.len() - 1]]
}

/// Items with equal keys, in the order in which the keys first appear.
pub(super) fn grouped<T, K: PartialEq>(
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
