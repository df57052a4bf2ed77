//! Chooses how many threads run in lockstep: the vectorisation factor and the interleave count.

use anymetal_ir::{BinaryOp, FastMath, Function, Op, SIMD_WIDTH, Type, Unroll, Value};
use rustc_hash::FxHashSet;

use crate::analysis::{Address, Incoming, Loop, Uniformity};
use crate::cpu::target::Target;
use crate::lower::Lowered;
use crate::{Facts, Variant};

/// Instructions times parts, above which compiling takes longer than more lanes are worth.
const CODE_BUDGET: u32 = 2400;
/// What a gather or scatter counts for in that budget.
const GATHER_SIZE: u32 = 24;
/// The IR instructions that scalar code gets through while a gather fetches one lane.
const SCALAR_WORK_PER_GATHER: usize = 7;
const MAX_PARTS: u32 = 16;
/// The most float operations outside its loops with which a kernel may run one thread at a time.
const MAX_SERIAL_ARITHMETIC: usize = 32;

/// A threadgroup runs as `chunks` chunks, one after another. A chunk's lanes run in lockstep, as
/// `parts` vectors of `width` lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Lanes {
    pub width: u32,
    pub parts: u32,
    pub chunks: u32,
}

impl Lanes {
    pub fn choose(lowered: &Lowered, facts: &Facts, variant: &Variant, target: &Target) -> Self {
        let threads = variant.threads();
        // Lowering may have added a SIMD-group barrier, which only lanes in lockstep can keep.
        let function = &lowered.function;
        let needs_lockstep =
            facts.sees_lanes || function.insts().any(|at| function[at].op.is_simd());
        let min = if needs_lockstep { SIMD_WIDTH } else { 1 };
        let max = threads.next_power_of_two().max(min);
        let mut width = target.isa.vector_lanes().min(max);
        // A vector that stays within one row of the threadgroup has contiguous accesses.
        let row = 1 << variant.group[0].trailing_zeros();
        if variant.group[0] < threads && row >= 4 {
            width = width.min(row);
        }
        let wanted = target
            .lanes
            .map(|lanes| lanes.clamp(1, 1024).next_power_of_two());
        let wanted = wanted.unwrap_or_else(|| {
            let cost_model = CostModel::new(lowered, width);
            if min == 1 && !facts.uses_threadgroup && cost_model.prefers_loop_vectorizer() {
                return 1;
            }
            let without_padding = (1 << threads.trailing_zeros()).max(SIMD_WIDTH);
            without_padding.min(width * cost_model.best_parts(target.isa.vector_registers()))
        });
        let count = wanted.clamp(min, max);
        let width = width.min(count);
        Self {
            width,
            parts: count / width,
            chunks: threads.div_ceil(count),
        }
    }

    /// The lanes of one chunk.
    pub fn count(self) -> u32 {
        self.width * self.parts
    }
}

/// Estimates what a kernel would cost if it were vectorised across threads.
struct CostModel<'a> {
    function: &'a Function,
    uniformity: Uniformity,
    incoming: Incoming,
    /// The innermost loops without barriers, less the guarded copies that rarely run.
    hot_loops: Vec<&'a Loop>,
}

impl<'a> CostModel<'a> {
    fn new(lowered: &'a Lowered, width: u32) -> Self {
        let function = &lowered.function;
        let is_hot = |each: &&Loop| {
            each.is_innermost
                && function[each.header].unroll != Some(Unroll::Cold)
                && !function.has_barrier_in(each.blocks(function))
        };
        Self {
            function,
            uniformity: Uniformity::new(function, &lowered.loops, width),
            incoming: Incoming::new(function),
            hot_loops: lowered.loops.iter().filter(is_hot).collect(),
        }
    }

    fn is_gather_or_scatter(&self, value: Value) -> bool {
        let inst = &self.function[value];
        inst.op.is_access()
            && self
                .uniformity
                .shape(inst.args[0])
                .likely_stride()
                .is_none()
    }

    /// More parts hide latency and share uniform work, until registers or compile time run out.
    fn best_parts(&self, registers: u32) -> u32 {
        let pressure = self
            .hot_loops
            .iter()
            .map(|each| self.live_vectors(each))
            .max();
        let for_speed = match pressure {
            Some(vectors) => (registers * 7 / 8 / vectors.max(1)).min(8),
            None if self.function.has_barrier_in(&self.function.layout) => MAX_PARTS,
            None => 4,
        };
        let size = |value| {
            if self.is_gather_or_scatter(value) {
                GATHER_SIZE
            } else {
                1
            }
        };
        let affordable = CODE_BUDGET / self.function.insts().map(size).sum::<u32>().max(1);
        1 << for_speed.min(affordable).max(1).ilog2()
    }

    /// Register pressure: how many vectors of one part are live all through a loop.
    fn live_vectors(&self, each: &Loop) -> u32 {
        let blocks = each.blocks(self.function);
        let computed: FxHashSet<Value> = self.function.insts_in(blocks).collect();
        let used = blocks
            .iter()
            .flat_map(|&block| self.function.uses_in(block));
        let live_through: FxHashSet<Value> =
            used.filter(|value| !computed.contains(value)).collect();
        let is_vector = |&value: &Value| {
            self.uniformity.shape(value).exact_bits < 32 && self.function[value].ty != Type::BOOL
        };
        live_through.into_iter().filter(is_vector).count() as u32
    }

    /// Whether its time goes into loops where each thread walks along its own row. Across threads
    /// those loads are gathers, but LLVM can vectorise one thread's loop.
    fn prefers_loop_vectorizer(&self) -> bool {
        let function = self.function;
        let arithmetic = |blocks| {
            self.function
                .insts_in(blocks)
                .filter(|&value| function[value].ty.is_float())
                .count()
        };
        let in_loops: usize = self
            .hot_loops
            .iter()
            .map(|each| arithmetic(each.blocks(function)))
            .sum();
        // Each of those loops has a guarded copy too.
        let is_light = arithmetic(&function.layout) <= 2 * in_loops + MAX_SERIAL_ARITHMETIC;
        is_light
            && self
                .hot_loops
                .iter()
                .all(|each| self.is_vectorizable(each) || self.is_mostly_gathers(each))
            && self.hot_loops.iter().any(|each| {
                self.function
                    .insts_in(each.blocks(function))
                    .any(|value| self.is_gather_or_scatter(value))
            })
    }

    /// Whether a loop does so little besides gathering that scalar code, which has no idle lanes
    /// and follows each row through memory, is faster.
    fn is_mostly_gathers(&self, each: &Loop) -> bool {
        let insts = || self.function.insts_in(each.blocks(self.function));
        let gathers = insts()
            .filter(|&value| self.is_gather_or_scatter(value))
            .count();
        insts().count() <= SCALAR_WORK_PER_GATHER * gathers
    }

    /// Whether a loop is one run of consecutive accesses and reductions.
    fn is_vectorizable(&self, each: &Loop) -> bool {
        let function = self.function;
        let params = &function[each.header].params;
        // What is added to a parameter in each iteration, if anything is.
        let update = |param: Value| {
            let next = &function[self.incoming.values(param).last()?];
            let may_reorder = next.ty.is_int() || next.math.allows(FastMath::REASSOCIATE);
            let combines = matches!(
                next.op,
                Op::Binary(BinaryOp::Add | BinaryOp::FAdd | BinaryOp::FMax | BinaryOp::FMin)
            );
            let other = next
                .args
                .iter()
                .position(|&arg| arg == param)
                .filter(|_| combines && may_reorder)?;
            Some(next.args[1 - other])
        };
        let computed: FxHashSet<Value> = self.function.insts_in(each.blocks(function)).collect();
        let is_consecutive = |access: Value| {
            let terms = Address::of(function, function[access].args[0]).offset.terms;
            let mut moving = terms
                .iter()
                .filter(|term| params.contains(&term.value) || computed.contains(&term.value));
            let step = moving.try_fold(0i64, |total, term| {
                let step = function.signed_of(update(
                    Some(term.value).filter(|value| params.contains(value))?,
                )?)?;
                total.checked_add(step.checked_mul(term.factor)?)
            });
            function[access].guard.is_none()
                && [Some(0), Some(function.accessed_type(access).bytes() as i64)].contains(&step)
        };
        let fits = |&value: &Value| match function[value].op {
            Op::Load(access) | Op::Store(access) => access.is_plain() && is_consecutive(value),
            op => op.is_pure(),
        };
        each.range.len() <= 2
            && params.iter().all(|&param| update(param).is_some())
            && computed.iter().all(fits)
    }
}
