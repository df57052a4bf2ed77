//! Atomic and volatile accesses, which happen one lane at a time, lowest first.

use anymetal_ir::llvm::Operand;
use anymetal_ir::{Access, FastMath, Inst, IntPredicate, Op, Type, Value};

use super::{addresses, uniform};
use crate::cpu::builder::{Addresses, Builder, Temporary, UNALIGNED};
use crate::cpu::plan::AccessGroup;
use crate::cpu::values::Values;

/// The access of a chunk that has one lane.
pub fn scalar(out: &mut Builder, values: &mut Values, group: &AccessGroup) -> Operand {
    let inst = &values.plan().function()[group.leader()];
    let args: Vec<Operand> = (inst.args.iter())
        .map(|&arg| values.scalar(out, arg, 0))
        .collect();
    let runs = uniform::scalar_predicate(out, values, group.leader(), 0);
    out.if_then(&runs, |out| {
        one_lane(out, inst, group.flags, &args[0], &args[1..])
    })
}

/// One scalar access for each active lane of a part.
pub fn per_lane(out: &mut Builder, values: &mut Values, group: &AccessGroup, part: u32) -> Operand {
    let access = group.leader();
    let inst = &values.plan().function()[access];
    let operands = data_operands(out, values, access, part);
    let mask = values.predicate(out, access, part);
    let addresses = addresses::of_lanes(out, values, access, part);
    let body = |out: &mut Builder, pointer: &Operand, operands: &[Operand]| {
        one_lane(out, inst, group.flags, pointer, operands)
    };
    // Beside a locked instruction, the overhead of a loop does not matter.
    match group.flags.atomic {
        true => out.for_each_lane(&addresses, &operands, &mask, body),
        false => out.for_each_lane_unrolled(&addresses, &operands, &mask, body),
    }
}

/// Applies all the lanes' updates of one address to a copy, and swaps that in, so that the cores
/// contend once for each vector:
///
/// ```text
/// do { before = copy = *pointer;
///      for each active lane: result[lane] = update(&copy, operand[lane]);
/// } while (!compare_and_swap(pointer, before, copy));
/// ```
pub fn aggregated(
    out: &mut Builder,
    values: &mut Values,
    group: &AccessGroup,
    part: u32,
) -> Operand {
    let access = group.leader();
    let inst = &values.plan().function()[access];
    let operands = data_operands(out, values, access, part);
    let mask = values.predicate(out, access, part);
    let pointer = values.scalar(out, inst.args[0], part);
    let has_lanes = mask.as_ref().map(|mask| out.any(mask));
    out.if_then(&has_lanes, |out| {
        let ty = inst.ty.as_int();
        let (copy, _) = out.temporary(Temporary::Scalar);
        let [attempt, done] = [(); 2].map(|()| out.new_label());
        out.jump(attempt);
        out.start(attempt);
        let before = out.load(ty, 1, &pointer, group.flags);
        out.store(&copy, &before, UNALIGNED);
        let addresses = Addresses {
            base: copy.clone(),
            offsets: Operand::constant(Type::I32, out.width(), 0u8),
        };
        let results = out.for_each_lane(&addresses, &operands, &mask, |out, _, operands| {
            one_lane(out, inst, UNALIGNED, &copy, operands)
        });
        let after = out.load(ty, 1, &copy, UNALIGNED);
        let args = [&pointer, &before, &after];
        let found = out.operation(Op::CompareExchange, ty, FastMath::default(), &args);
        let is_swapped = out.compare(IntPredicate::Eq, &found, &before);
        out.branch(&is_swapped, done, attempt);
        out.start(done);
        results
    })
}

/// The operands of an access that follow its address.
fn data_operands(out: &mut Builder, values: &mut Values, access: Value, part: u32) -> Vec<Operand> {
    let args = &values.plan().function()[access].args[1..];
    (args.iter().map(|&arg| values.vector(out, arg, part))).collect()
}

/// One lane's access. Unless `flags` says atomic, nothing else may touch the address meanwhile.
fn one_lane(
    out: &mut Builder,
    inst: &Inst,
    flags: Access,
    pointer: &Operand,
    operands: &[Operand],
) -> Operand {
    match inst.op {
        Op::Load(_) => return out.load(inst.ty, 1, pointer, flags),
        Op::Store(_) => return out.store(pointer, &operands[0], flags),
        op if flags.atomic => {
            let args: Vec<&Operand> = [pointer].into_iter().chain(operands).collect();
            return out.operation(op, inst.ty, FastMath::default(), &args);
        }
        _ => {}
    }
    let old = out.load(inst.ty, 1, pointer, flags);
    let new = match inst.op {
        Op::Atomic(op) => match op.combiner() {
            Some(op) => out.binary(op, &old, &operands[0]),
            None => operands[0].clone(),
        },
        _ => {
            let is_expected = out.compare(IntPredicate::Eq, &old, &operands[0]);
            out.select(&is_expected, &operands[1], &old)
        }
    };
    out.store(pointer, &new, flags);
    old
}
