//! Loop versioning: tests a loop's accesses once, before it, and runs an unguarded copy if all will
//! pass.
//!
//! **Needs** a canonical function, and the checks that `guard-hidden` gave.
//!
//! **Leaves** such a copy of each innermost loop that has a counter and no convergent operation.
//! Only the accesses whose offsets are affine in the counter lose their guards. Where the hardware
//! needs it, the test also covers the alignment that lets neighbours move as one. The function must
//! be simplified and made canonical again.

use std::collections::BTreeMap;

use anymetal_ir::{
    BinaryOp, Block, Builder, Cfg, Edge, Function, IntPredicate, Op, Terminator, Type, Value,
};

use super::affine::{Affine, Analyses, ScalarEvolution};
use super::condition::starts_within;
use super::guard::{Check, size_for};
use crate::analysis::{
    DefiningBlocks, Incoming, Loop, Loops, Sum, Uniformity, Widths, follows_from_thread,
};
use crate::passes::Copies;
use crate::{Variant, ssa};

/// Copying a longer loop costs more compile time than its guards cost to run.
const MAX_LOOP_INSTRUCTIONS: usize = 4000;

/// Checks of one object whose offsets differ only by a constant.
struct Family {
    checks: Vec<(Check, i64)>,
    /// The offset without that constant.
    affine: Affine,
    /// Whether the test before the loop covers them.
    is_tested: bool,
}

/// What runs the threads, with what its tests depend on.
pub enum Executor {
    /// A CPU's vector.
    Vector(Uniformity),
    /// A GPU's threads, whose accesses are as wide as their alignment allows.
    Threads(Widths),
}

/// `is_small` promises that all sizes fit a signed 32-bit integer.
pub fn hoist_guards(
    function: &mut Function,
    loops: &Loops,
    checks: &[Check],
    is_small: bool,
    executor: &Executor,
) {
    let analyses = Analyses {
        cfg: Cfg::new(function),
        definitions: DefiningBlocks::new(function),
        incoming: Incoming::new(function),
    };
    // Last first, so that a change never reaches the loops that are still to come.
    for each in loops.iter().rev().filter(|each| each.is_innermost) {
        let insts = || function.insts_in(each.blocks(function));
        // Lanes that took different copies could not reconverge.
        if insts().any(|value| function[value].op.is_convergent())
            || insts().count() > MAX_LOOP_INSTRUCTIONS
        {
            continue;
        }
        let is_inside = |check: &&Check| {
            analyses
                .definitions
                .of(check.access)
                .is_some_and(|def_block| loops.contains(each, def_block))
        };
        let inside: Vec<Check> = checks.iter().filter(is_inside).copied().collect();
        let is_masked = matches!(executor, Executor::Vector(uniformity)
            if !uniformity.schedule.waiting(each.header).is_empty());
        if let Some(evolution) = (!inside.is_empty())
            .then(|| ScalarEvolution::new(function, &analyses, loops, each))
            .flatten()
            && let Some((all_pass, families)) =
                test_in_preheader(evolution, &inside, is_small, is_masked, executor)
        {
            add_unguarded_copy(function, each, all_pass, &families);
        }
    }
}

fn test_in_preheader(
    mut evolution: ScalarEvolution,
    checks: &[Check],
    is_small: bool,
    is_masked: bool,
    executor: &Executor,
) -> Option<(Value, Vec<Family>)> {
    let mut related: BTreeMap<_, Vec<(Check, i64)>> = BTreeMap::new();
    for &check in checks {
        let size = size_for(evolution.builder.function, check.access, check.pointer);
        let sum = Sum::of(evolution.builder.function, check.pointer.offset);
        if evolution.is_invariant(size) && sum.constant.unsigned_abs() < 1 << 40 {
            related
                .entry((size, sum.terms))
                .or_default()
                .push((check, sum.constant));
        }
    }
    let mut families = Vec::new();
    'families: for ((size, terms), checks) in related {
        let zero = evolution.builder.constant(Type::I64, 0);
        let mut affine = Affine {
            start: zero,
            step: zero,
        };
        for term in terms {
            let Some(part) = evolution.widened(term.value, term.extension()) else {
                continue 'families;
            };
            for (total, part) in [
                (&mut affine.start, part.start),
                (&mut affine.step, part.step),
            ] {
                let scaled = evolution.arithmetic_with(BinaryOp::Mul, part, term.factor as u64);
                *total = evolution.arithmetic(BinaryOp::Add, *total, scaled);
            }
        }
        if let (Executor::Vector(uniformity), true) = (executor, is_masked)
            && is_loaded_in_segments(evolution.builder.function, uniformity, affine, &checks)
        {
            let is_tested = false;
            families.push(Family {
                checks,
                affine,
                is_tested,
            });
            continue;
        }
        let width = |check: &Check| {
            evolution
                .builder
                .function
                .accessed_type(check.access)
                .bytes() as i64
        };
        let first = checks.iter().map(|(_, constant)| *constant).min()?;
        let end = checks
            .iter()
            .map(|(check, constant)| constant + width(check))
            .max()?;
        let starts = starts_within(&mut evolution.builder, (end - first) as u64, size, is_small);
        for offset in [affine.start, evolution.end(affine)?] {
            let offset = evolution.arithmetic_with(BinaryOp::Add, offset, first as u64);
            let passes = evolution.builder.compare(IntPredicate::Ult, offset, starts);
            evolution.assumptions.push(passes);
        }
        let mut family = Family {
            checks,
            affine,
            is_tested: true,
        };
        if let Executor::Threads(widths) = executor {
            assume_aligned(&mut evolution, &mut family, widths);
        }
        families.push(family);
    }
    let builder = &mut evolution.builder;
    let all = evolution
        .assumptions
        .into_iter()
        .reduce(|a, b| builder.binary(BinaryOp::And, a, b))?;
    (!families.is_empty()).then(|| (builder.push(Op::Unanimous, Type::BOOL, &[all]), families))
}

/// Whether a family's lanes load in a fixed pattern that is no simple stride. A masked loop tests
/// the bounds of such a pattern anyway, in scalar code, which is far cheaper than the vectors of
/// 64-bit offsets that a test before the loop takes.
fn is_loaded_in_segments(
    function: &Function,
    uniformity: &Uniformity,
    affine: Affine,
    checks: &[(Check, i64)],
) -> bool {
    let is_patterned = |(check, _): &(Check, i64)| {
        let inst = &function[check.access];
        matches!(inst.op, Op::Load(access) if access.is_plain())
            && matches!(function[check.pointer.base].op, Op::Global(_))
            && uniformity.shape(inst.args[0]).likely_stride().is_none()
    };
    let mut start = Sum::of(function, affine.start).terms.into_iter();
    let mut step = Sum::of(function, affine.step).terms.into_iter();
    checks.iter().all(is_patterned)
        && step.all(|term| uniformity.is_uniform(term.value))
        && start
            .all(|it| uniformity.is_uniform(it.value) || follows_from_thread(function, it.value))
}

/// Tests the alignment of a family's widest run of neighbours, and clears the low bits that are
/// then zero anyway, so that the copy's addresses show it.
fn assume_aligned(evolution: &mut ScalarEvolution, family: &mut Family, widths: &Widths) {
    let function = &*evolution.builder.function;
    let sizes: BTreeMap<i64, i64> = (family.checks.iter())
        .map(|(check, at)| (*at, function.accessed_type(check.access).bytes() as i64))
        .collect();
    let step = function.bits_of(family.affine.step).unwrap_or(0);
    let gain = |&(check, start): &(Check, i64)| {
        let ends = std::iter::successors(Some(start), |at| Some(at + sizes.get(at)?));
        let most = i64::from(Variant::MAX_ALIGNMENT);
        let run = ends.take_while(|end| end - start <= most).last()? - start;
        let alignment = (1 << run.checked_ilog2()?.min(step.trailing_zeros()))
            .min(widths.expected(function, check.access))
            .min(widths.proved.of(check.pointer.base));
        let is_new = alignment > widths.proved.of(function[check.access].args[0]);
        is_new.then_some((u64::from(alignment), start as u64))
    };
    let Some((alignment, constant)) = family.checks.iter().filter_map(gain).max() else {
        return;
    };
    let first = evolution.arithmetic_with(BinaryOp::Add, family.affine.start, constant);
    let [first, step] = [first, family.affine.step].map(|part| {
        let round = evolution.arithmetic_with(BinaryOp::And, part, !(alignment - 1));
        let is_round = evolution.builder.compare(IntPredicate::Eq, round, part);
        evolution.assumptions.push(is_round);
        round
    });
    let start = evolution.arithmetic_with(BinaryOp::Sub, first, constant);
    family.affine = Affine { start, step };
}

fn add_unguarded_copy(function: &mut Function, each: &Loop, all_pass: Value, families: &[Family]) {
    let blocks: Vec<Block> = each.blocks(function).to_vec();
    let mut copies = Copies::default();
    copies.add(function, None, &blocks);
    function
        .layout
        .extend(blocks.iter().map(|&block| copies.block(block)));

    let header = copies.block(each.header);
    let insts = std::mem::take(&mut function[header].insts);
    function[header].has_bounded_trip_count = true;
    let iteration = function.add_param(header, Type::I64);
    let mut builder = Builder::new(function, header);
    let (zero, next) = (
        builder.constant(Type::I64, 0),
        builder.binary_with(BinaryOp::Add, iteration, 1),
    );
    for family in families {
        let travel = builder.binary(BinaryOp::Mul, iteration, family.affine.step);
        let common = builder.binary(BinaryOp::Add, family.affine.start, travel);
        for (check, constant) in &family.checks {
            let offset = builder.binary_with(BinaryOp::Add, common, *constant as u64);
            let address = builder.function[copies.value(check.access)].args[0];
            builder.function[address].args[1] = offset;
            if family.is_tested {
                let passes = &mut builder.function[copies.value(check.passes)];
                passes.op = Op::IntCompare(IntPredicate::Eq);
                passes.args = [zero, zero][..].into();
            }
        }
    }
    function[header].insts.extend(insts);
    function[copies.block(each.latch)].terminator.edges_mut()[0]
        .args
        .push(next);

    let guarded = function[each.preheader].terminator.edges()[0].clone();
    let unguarded = Edge {
        target: header,
        args: [&guarded.args[..], &[zero]].concat(),
    };
    function[each.preheader].terminator = Terminator::Branch(all_pass, [unguarded, guarded]);
    function[each.header].unroll = Some(anymetal_ir::Unroll::Cold);
    ssa::merge_copies(function, &blocks, &copies);
}
