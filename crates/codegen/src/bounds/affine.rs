//! Scalar evolution: the values that are affine in a loop's iteration number, and its trip count.

use anymetal_ir::{
    BinaryOp, Builder, CastOp, Cfg, Function, IntPredicate, Op, Terminator, Type, Value,
};
use rustc_hash::FxHashMap;

use crate::analysis::{DefiningBlocks, Incoming, Loop, Loops, implied};

const MAX_DEPTH: u32 = 24;
/// A limit on steps that keeps their products with iterations far from wrapping.
const MAX_STEP: u64 = 1 << 30;
/// Few enough that a loop need not watch for a request to stop.
const MAX_ITERATIONS: u64 = 1 << 24;

/// In iteration `n`, the value is `start + n * step` in its own width.
#[derive(Clone, Copy, Debug)]
pub struct Affine {
    pub start: Value,
    pub step: Value,
}

/// What is known about the function before any of its loops is changed.
pub struct Analyses {
    pub cfg: Cfg,
    pub definitions: DefiningBlocks,
    pub incoming: Incoming,
}

/// Computes starts and steps in a loop's preheader.
pub struct ScalarEvolution<'a, 'f> {
    pub builder: Builder<'f>,
    /// What must hold for the answers so far to be right.
    pub assumptions: Vec<Value>,
    /// The number of the last iteration that can run, in 64 bits.
    last: Option<Value>,
    known: FxHashMap<Value, Option<Affine>>,
    analyses: &'a Analyses,
    loops: &'a Loops,
    each: &'a Loop,
}

impl<'a, 'f> ScalarEvolution<'a, 'f> {
    /// `None` if no counter limits the loop.
    pub fn new(
        function: &'f mut Function,
        analyses: &'a Analyses,
        loops: &'a Loops,
        each: &'a Loop,
    ) -> Option<Self> {
        let blocks = each.blocks(function).to_vec();
        let mut evolution = Self {
            builder: Builder::new(function, each.preheader),
            assumptions: Vec::new(),
            last: None,
            known: FxHashMap::default(),
            analyses,
            loops,
            each,
        };
        let mut tests = blocks
            .into_iter()
            .rev()
            .filter(|&block| analyses.cfg.dominates(block, each.latch));
        let last = tests.find_map(
            |block| match &evolution.builder.function[block].terminator {
                Terminator::Branch(condition, edges) => {
                    let stays = edges
                        .each_ref()
                        .map(|edge| loops.contains(each, edge.target));
                    (stays[0] != stays[1])
                        .then_some(*condition)
                        .and_then(|condition| evolution.last_iteration(condition, stays[0]))
                }
                _ => None,
            },
        )?;
        let last = evolution.builder.cast(CastOp::ZeroExtend, last, Type::I64);
        evolution.assume(IntPredicate::Ult, last, MAX_ITERATIONS);
        evolution.last = Some(last);
        evolution.known.clear();
        Some(evolution)
    }

    pub fn is_invariant(&self, value: Value) -> bool {
        self.analyses
            .definitions
            .of(value)
            .is_none_or(|def_block| !self.loops.contains(self.each, def_block))
    }

    fn assume(&mut self, predicate: IntPredicate, value: Value, bound: u64) {
        let holds = self.builder.compare_with(predicate, value, bound);
        self.assumptions.push(holds);
    }

    /// Bounds a loop that goes on only while `condition` is `stays`.
    fn last_iteration(&mut self, condition: Value, stays: bool) -> Option<Value> {
        let mut comparisons = implied(self.builder.function, condition, stays).into_iter();
        comparisons.find_map(|(counter, predicate, bound)| self.count(counter, predicate, bound))
    }

    /// The first iteration in which `counter predicate bound` is false.
    fn count(&mut self, counter: Value, predicate: IntPredicate, bound: Value) -> Option<Value> {
        use IntPredicate::*;
        let ty = self.builder.type_of(counter);
        if !self.is_invariant(bound) || !ty.is_int() || ty.bits() > 64 {
            return None;
        }
        let Affine { start, step } = self.of(counter, MAX_DEPTH)?;
        let step = self
            .builder
            .function
            .signed_of(step)
            .filter(|&step| step != 0)?;
        let stride = step.unsigned_abs();
        let (from, to) = if step > 0 {
            (start, bound)
        } else {
            (bound, start)
        };
        let distance = self.builder.binary(BinaryOp::Sub, to, from);
        let strict = match (predicate, step > 0) {
            (Ne, _) => {
                let remainder = self.builder.binary_with(BinaryOp::URem, distance, stride);
                self.assume(Eq, remainder, 0);
                return Some(self.builder.binary_with(BinaryOp::UDiv, distance, stride));
            }
            (Ult | Slt, true) | (Ugt | Sgt, false) => 1,
            (Ule | Sle, true) | (Uge | Sge, false) => 0,
            _ => return None,
        };
        // The counter must not step over the end of its type instead of stopping.
        let (least, overshoot) = (
            if predicate.is_signed() {
                ty.sign_bit()
            } else {
                0
            },
            stride - strict,
        );
        let (at_most, at_least) = if predicate.is_signed() {
            (Sle, Sge)
        } else {
            (Ule, Uge)
        };
        match step > 0 {
            true => self.assume(at_most, bound, least.wrapping_sub(1 + overshoot)),
            false => self.assume(at_least, bound, least.wrapping_add(overshoot)),
        }
        let builder = &mut self.builder;
        let distance = builder.binary_with(BinaryOp::Sub, distance, strict);
        let steps = builder.binary_with(BinaryOp::UDiv, distance, stride);
        let steps = builder.binary_with(BinaryOp::Add, steps, 1);
        let (starts, none) = (
            builder.compare(predicate, start, bound),
            builder.constant(ty, 0),
        );
        Some(builder.select(starts, steps, none))
    }

    /// The evolution of a value, widened to 64 bits if it is narrower.
    pub fn widened(&mut self, value: Value, extension: CastOp) -> Option<Affine> {
        let narrow = self.of(value, MAX_DEPTH)?;
        self.extend(narrow, extension, Type::I64)
    }

    /// The value in the last iteration, of a 64-bit evolution whose step is modest.
    pub fn end(&mut self, affine: Affine) -> Option<Value> {
        let biased = self.arithmetic_with(BinaryOp::Add, affine.step, MAX_STEP);
        self.assume(IntPredicate::Ult, biased, 2 * MAX_STEP);
        let travel = self.arithmetic(BinaryOp::Mul, self.last?, affine.step);
        Some(self.arithmetic(BinaryOp::Add, affine.start, travel))
    }

    /// An operation, folded so that constant steps stay constants.
    pub fn arithmetic(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        let value = self.builder.binary(op, left, right);
        crate::passes::fold(self.builder.function, value).unwrap_or(value)
    }

    pub fn arithmetic_with(&mut self, op: BinaryOp, left: Value, right: u64) -> Value {
        let right = self.builder.constant(self.builder.type_of(left), right);
        self.arithmetic(op, left, right)
    }

    fn convert(&mut self, op: CastOp, value: Value, ty: Type) -> Value {
        let value = self.builder.cast(op, value, ty);
        crate::passes::fold(self.builder.function, value).unwrap_or(value)
    }

    fn of(&mut self, value: Value, depth: u32) -> Option<Affine> {
        let ty = self.builder.type_of(value);
        if !ty.is_int() || !(2..=64).contains(&ty.bits()) {
            return None;
        }
        if self.is_invariant(value) {
            return Some(Affine {
                start: value,
                step: self.builder.constant(ty, 0),
            });
        }
        if let Some(&known) = self.known.get(&value) {
            return known;
        }
        let affine = self.derive(value, depth.checked_sub(1)?);
        self.known.insert(value, affine);
        affine
    }

    fn derive(&mut self, value: Value, depth: u32) -> Option<Affine> {
        use BinaryOp::*;
        let inst = self.builder.function[value].clone();
        match (inst.op, &inst.args[..]) {
            (Op::Param, _) if self.analyses.definitions.of(value) == Some(self.each.header) => {
                // Earlier loops may have been copied, so the preheader has the current argument.
                let position = self.builder.function[self.each.header]
                    .params
                    .iter()
                    .position(|&param| param == value)?;
                let start = self.builder.function[self.each.preheader]
                    .terminator
                    .edges()[0]
                    .args[position];
                let next = self.analyses.incoming.of(value).last()?.1;
                Some(Affine {
                    start,
                    step: self.increment(next, value, depth)?,
                })
            }
            (Op::Binary(op), &[left, right]) => {
                let (a, b) = (self.of(left, depth)?, self.of(right, depth)?);
                let is_fixed =
                    |affine: Affine| self.builder.function.bits_of(affine.step) == Some(0);
                let step = match op {
                    _ if is_fixed(a) && is_fixed(b) => a.step,
                    Add | Sub => self.arithmetic(op, a.step, b.step),
                    Mul | Shl if is_fixed(b) => self.arithmetic(op, a.step, b.start),
                    Mul if is_fixed(a) => self.arithmetic(op, b.step, a.start),
                    _ => return None,
                };
                Some(Affine {
                    start: self.arithmetic(op, a.start, b.start),
                    step,
                })
            }
            (Op::Cast(op @ CastOp::Truncate), &[wide]) => {
                let wide = self.of(wide, depth)?;
                Some(Affine {
                    start: self.convert(op, wide.start, inst.ty),
                    step: self.convert(op, wide.step, inst.ty),
                })
            }
            (Op::Cast(op @ (CastOp::ZeroExtend | CastOp::SignExtend)), &[narrow]) => {
                let narrow = self.of(narrow, depth)?;
                self.extend(narrow, op, inst.ty)
            }
            _ => None,
        }
    }

    /// What is added to `param` to give `next`, if that is invariant.
    fn increment(&mut self, next: Value, param: Value, depth: u32) -> Option<Value> {
        let inst = self.builder.function[next].clone();
        let (op, varying, fixed) = match (inst.op, &inst.args[..]) {
            _ if next == param => return Some(self.builder.constant(inst.ty, 0)),
            (Op::Binary(op @ (BinaryOp::Add | BinaryOp::Sub)), &[a, b]) if self.is_invariant(b) => {
                (op, a, b)
            }
            (Op::Binary(op @ BinaryOp::Add), &[a, b]) if self.is_invariant(a) => (op, b, a),
            _ => return None,
        };
        let rest = self.increment(varying, param, depth.checked_sub(1)?)?;
        Some(self.arithmetic(op, rest, fixed))
    }

    /// Widens an evolution, assuming that it never wraps.
    fn extend(&mut self, narrow: Affine, op: CastOp, ty: Type) -> Option<Affine> {
        let from = self.builder.type_of(narrow.start);
        if from != ty && self.builder.function.bits_of(narrow.step) != Some(0) {
            self.last?;
            let start = self.convert(op, narrow.start, Type::I64);
            let step = self.convert(CastOp::SignExtend, narrow.step, Type::I64);
            let end = self.end(Affine { start, step })?;
            let bias = if op == CastOp::SignExtend {
                from.sign_bit()
            } else {
                0
            };
            let end = self.arithmetic_with(BinaryOp::Add, end, bias);
            self.assume(IntPredicate::Ule, end, from.mask());
        }
        Some(Affine {
            start: self.convert(op, narrow.start, ty),
            step: self.convert(CastOp::SignExtend, narrow.step, ty),
        })
    }
}
