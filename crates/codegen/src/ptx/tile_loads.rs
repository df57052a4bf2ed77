//! Loads the factors of tensor cores from threadgroup memory with `ldmatrix`, which takes up to
//! four tiles at once and can transpose them on the way.
//!
//! It reads *rows* of 16 bytes, whose addresses eight lanes give for each tile. A tile qualifies if
//! its lanes' own addresses, evaluated for every thread, are proved to make up such rows. Its
//! ordinary loads are then dead, and LLVM removes them.
//!
//! **Needs** the blocks to be final. **Leaves** the function as it is.

use std::iter;

use anymetal_ir::llvm::{Operand, Operands, Writer};
use anymetal_ir::{BinaryOp, CastOp, Function, Op, SIMD_WIDTH, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::objects::DeviceObjects;
use super::swizzle::Swizzles;
use super::tensor_cores::{Factor, Factors, grouped};
use super::tiles::Tiles;
use super::transfer::Space;
use crate::analysis::{Address, Alignments, ThreadValues, Uniformity};

const ROW_BYTES: i64 = 16;
const ROWS: usize = 8;
const WARP: usize = SIMD_WIDTH as usize;

/// One `ldmatrix`.
struct Instruction {
    /// One, two or four.
    tiles: Vec<Factor>,
    transposes: bool,
    /// The address that the first thread gives.
    address: Address,
    /// What each bit of the hardware's thread number adds to that.
    weights: Vec<i64>,
}

/// Where a tile's rows are.
struct Rows {
    tile: Factor,
    transposes: bool,
    /// What all the lanes of a warp share.
    shared: Address,
    /// For each warp, what each row adds to that.
    offsets: Vec<[i64; ROWS]>,
}

#[derive(Default)]
pub(super) struct TileLoads {
    /// By the product that writes their batch.
    instructions: FxHashMap<Value, Vec<Instruction>>,
    registers: FxHashMap<Factor, Operand>,
}

struct Planner<'a> {
    function: &'a Function,
    objects: &'a DeviceObjects<'a>,
    alignments: &'a Alignments,
    uniformity: &'a Uniformity,
    tiles: &'a Tiles,
    threads: ThreadValues,
}

impl TileLoads {
    pub fn plan(
        function: &Function,
        objects: &DeviceObjects,
        alignments: &Alignments,
        uniformity: &Uniformity,
        tiles: &Tiles,
    ) -> Self {
        let mut planner = Planner {
            function,
            objects,
            alignments,
            uniformity,
            tiles,
            threads: ThreadValues::new(objects.variant.threads()),
        };
        let (mut loads, mut planned) = (Self::default(), FxHashSet::default());
        for &block in &function.layout {
            // A tile is read where it is multiplied, so nothing may have been written since.
            let mut fresh = FxHashSet::default();
            for &value in &function[block].insts {
                match function[value].op {
                    Op::Load(access) if access.is_plain() => _ = fresh.insert(value),
                    Op::SimdBarrier => {}
                    op if op.has_effect() => fresh.clear(),
                    _ => {}
                }
                let factors = tiles.narrow_factors(function, value).into_iter();
                let rows = factors.filter(|&tile| planned.insert(tile));
                let rows = Vec::from_iter(rows.filter_map(|tile| planner.rows(tile, &fresh)));
                if !rows.is_empty() {
                    loads.instructions.insert(value, instructions(rows));
                }
            }
        }
        loads
    }

    /// One line for each instruction, in layout order, such as `4 tiles, transposed`.
    pub fn describe(&self, function: &Function) -> String {
        let all = function.insts().filter_map(|it| self.instructions.get(&it));
        let line = |each: &Instruction| {
            let how = if each.transposes {
                "transposed"
            } else {
                "as they lie"
            };
            format!("tiles loaded: {}, {how}\n", each.tiles.len())
        };
        let count = format!(
            "instructions: {}\n",
            self.instructions.values().flatten().count()
        );
        iter::once(count).chain(all.flatten().map(line)).collect()
    }

    /// Writes the loads of the batch that ends with `product`, which a whole warp runs.
    pub fn write(
        &mut self,
        out: &mut Writer,
        function: &Function,
        product: Value,
        swizzles: &Swizzles,
        operands: &Operands,
    ) {
        for each in self.instructions.remove(&product).into_iter().flatten() {
            let own = own_offset(out, &each.weights);
            let pointer = swizzles.place_after(out, function, &each.address, own, operands);
            let pointer = Space::Shared.cast(out, &pointer);
            let count = each.tiles.len();
            let suffix = if each.transposes { ".trans" } else { "" };
            let ty = match count {
                1 => "i32".to_owned(),
                _ => format!("{{ {} }}", vec!["i32"; count].join(", ")),
            };
            let call = format_args!(
                "call {ty} @llvm.nvvm.ldmatrix.sync.aligned.m8n8.x{count}{suffix}.b16({pointer})"
            );
            let all = out.assign(Type::I32, 1, call);
            for (position, tile) in each.tiles.into_iter().enumerate() {
                let field = format_args!("extractvalue {ty} {}, {position}", all.name);
                let register = match count {
                    1 => all.clone(),
                    _ => out.assign(Type::I32, 1, field),
                };
                self.registers.insert(tile, register);
            }
        }
    }

    /// The register that holds a tile, if it was loaded here.
    pub fn register(&self, tile: Factor) -> Option<&Operand> {
        self.registers.get(&tile)
    }
}

impl Planner<'_> {
    fn rows(&mut self, tile: Factor, fresh: &FxHashSet<Value>) -> Option<Rows> {
        let [first, second] = tile.elements.map(|element| {
            let load = stored_bits(self.function, element, tile.ty).filter(|it| fresh.contains(it));
            self.split_address(load?)
        });
        let ((shared, first), (other, second)) = (first?, second?);
        if shared != other {
            return None;
        }
        // In the hardware's numbering, a lane is four times its row plus half its column.
        let at = |warp: usize, row: usize, column: usize| {
            let lane = self.tiles.thread_in_lane((4 * row + column / 2) as u32);
            [&first, &second][column % 2][warp * WARP + lane as usize]
        };
        let offsets = |is_by_column: bool| {
            let element = |warp, row, place| match is_by_column {
                true => at(warp, place, row),
                false => at(warp, row, place),
            };
            let of_warp = |warp| {
                let starts: [i64; ROWS] = std::array::from_fn(|row| element(warp, row, 0));
                let is_whole = |(row, &start): (usize, &i64)| {
                    let follows = |place| element(warp, row, place).wrapping_sub(start);
                    start % ROW_BYTES == 0 && (0..ROWS).all(|it| follows(it) == 2 * it as i64)
                };
                starts.iter().enumerate().all(is_whole).then_some(starts)
            };
            (0..first.len() / WARP).map(of_warp).collect::<Option<_>>()
        };
        [false, true].into_iter().find_map(|is_by_column| {
            Some(Rows {
                tile,
                transposes: tile.is_transposed != is_by_column,
                offsets: offsets(is_by_column)?,
                shared: shared.clone(),
            })
        })
    }

    /// A load's address as an aligned part that a warp shares, and what each thread adds to it.
    fn split_address(&mut self, load: Value) -> Option<(Address, Vec<i64>)> {
        let (function, inst) = (self.function, &self.function[load]);
        let mut shared = Address::of(function, inst.args[0]);
        let terms = &mut shared.offset.terms;
        let mut own = terms.clone();
        own.retain(|term| !self.uniformity.is_uniform(term.value));
        terms.retain(|term| self.uniformity.is_uniform(term.value));
        let is_aligned = |value, factor: i64| {
            factor.wrapping_mul(self.alignments.of(value).into()) % ROW_BYTES == 0
        };
        let qualifies = inst.guard.is_none()
            && self.objects.space(function, shared.base) == Some(Space::Shared)
            && is_aligned(shared.base, 1)
            && terms.iter().all(|it| is_aligned(it.value, it.factor));
        let mut offsets = qualifies.then(|| self.threads.of_terms(function, own))??;
        let constant = std::mem::take(&mut shared.offset.constant);
        (offsets.iter_mut()).for_each(|it| *it = it.wrapping_add(constant));
        Some((shared, offsets))
    }
}

/// The load that a factor's element is widened from, if tensor cores take its bits as they are.
fn stored_bits(function: &Function, element: Value, ty: Factors) -> Option<Value> {
    let from = |value: Value, op: Op| (function[value].op == op).then(|| function[value].args[0]);
    let uncast = |value: Value| from(value, Op::Cast(CastOp::Bitcast)).unwrap_or(value);
    let narrow = match ty {
        Factors::Half => from(element, Op::Cast(CastOp::FloatExtend))?,
        Factors::BFloat => {
            let word = uncast(element);
            let low = from(word, Op::Binary(BinaryOp::Shl))?;
            let is_high_half = function.bits_of(function[word].args[1]) == Some(16);
            from(low, Op::Cast(CastOp::ZeroExtend)).filter(|_| is_high_half)?
        }
        Factors::TensorFloat => return None,
    };
    Some(uncast(narrow)).filter(|&load| function[load].ty.bits() == 16)
}

/// Loads the tiles with as few instructions as it can.
fn instructions(tiles: Vec<Rows>) -> Vec<Instruction> {
    let mut all = Vec::new();
    for (_, mut alike) in grouped(tiles.into_iter(), |it| (it.transposes, it.shared.clone())) {
        alike.sort_by_key(|rows| rows.offsets[0][0]);
        let mut rest = &alike[..];
        while !rest.is_empty() {
            let widest = [4, 2, 1]
                .into_iter()
                .find_map(|it| together(rest.get(..it)?));
            rest = &rest[widest.as_ref().map_or(1, |it| it.tiles.len())..];
            all.extend(widest);
        }
    }
    all
}

/// One instruction for these tiles, if each bit of a thread's number adds a constant to the address
/// that it must give.
fn together(tiles: &[Rows]) -> Option<Instruction> {
    let offset =
        |thread: usize| tiles[thread / ROWS % tiles.len()].offsets[thread / WARP][thread % ROWS];
    let threads = tiles[0].offsets.len() * WARP;
    let bits = 0..threads.next_power_of_two().ilog2();
    let weights = Vec::from_iter(bits.map(|bit| offset(1 << bit).wrapping_sub(offset(0))));
    let is_sum = |thread: usize| {
        let set = (weights.iter().enumerate()).filter(|(bit, _)| thread >> bit & 1 != 0);
        set.fold(offset(0), |sum, (_, &weight)| sum.wrapping_add(weight)) == offset(thread)
    };
    let mut address = tiles[0].shared.clone();
    address.offset.constant = offset(0);
    (0..threads).all(is_sum).then(|| Instruction {
        tiles: tiles.iter().map(|rows| rows.tile).collect(),
        transposes: tiles[0].transposes,
        address,
        weights,
    })
}

/// Writes the sum of the weights of the thread's bits, and gives the bits that it may have.
fn own_offset(out: &mut Writer, weights: &[i64]) -> (Operand, u32) {
    let thread = out.call("llvm.nvvm.read.ptx.sreg.tid.x", Type::I32, 1, &[]);
    let (mut sum, mut sums) = (thread.like(0u8), vec![0u32]);
    let mut first = 0;
    for run in weights.chunk_by(|low, high| low.wrapping_mul(2) == *high) {
        let field = out.binary_with(BinaryOp::LShr, &thread, first);
        let field = out.binary_with(BinaryOp::And, &field, (1 << run.len()) - 1);
        let scaled = out.binary_with(BinaryOp::Mul, &field, (run[0] as u32).into());
        sum = out.binary(BinaryOp::Add, &sum, &scaled);
        first += run.len() as u64;
    }
    for &weight in weights {
        sums.extend(sums.clone().iter().map(|it| it.wrapping_add(weight as u32)));
    }
    (sum, sums.into_iter().fold(0, |all, sum| all | sum))
}
