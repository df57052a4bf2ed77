//! Accesses that need only lane 0's address: contiguous vectors and broadcasts.

use anymetal_ir::llvm::Operand;
use anymetal_ir::{CastOp, Type, Value};

use super::cache_hints::CacheHints;
use super::{addresses, guards};
use crate::cpu::builder::{Builder, Mask};
use crate::cpu::plan::StrideProof;
use crate::cpu::values::Values;

pub fn emit(
    out: &mut Builder,
    values: &mut Values,
    hints: &CacheHints,
    access: Value,
    proof: StrideProof,
    part: u32,
) -> Option<Operand> {
    let ty = values.plan().function().accessed_type(access);
    let stored = addresses::stored_vector(out, values, access, part);
    let stored = stored.as_ref();
    from_first_lane(
        out,
        values,
        access,
        proof,
        part,
        stored,
        |out, first, mask| {
            let Some(stored) = stored else {
                hints.prefetch(out, access, part, first);
                return Some(out.load_contiguous(ty, first, mask));
            };
            hints.store(
                out,
                access,
                std::slice::from_ref(stored),
                first,
                mask,
                |out| {
                    hints.prefetch(out, access, part, first);
                    out.store_contiguous(stored, first, mask);
                },
            );
            None
        },
    )
}

pub fn broadcast(
    out: &mut Builder,
    values: &mut Values,
    access: Value,
    proof: StrideProof,
    part: u32,
) -> Option<Operand> {
    let ty = values.plan().function()[access].ty;
    let load =
        |out: &mut Builder, first: &Operand, mask: &Mask| Some(out.load_broadcast(ty, first, mask));
    from_first_lane(out, values, access, proof, part, None, load)
}

/// Calls `fast_path` with lane 0's address and the lanes that take part. If the stride is only
/// speculated, that code goes behind a test, with a gather or scatter as its fallback.
fn from_first_lane(
    out: &mut Builder,
    values: &mut Values,
    access: Value,
    proof: StrideProof,
    part: u32,
    stored: Option<&Operand>,
    fast_path: impl Fn(&mut Builder, &Operand, &Mask) -> Option<Operand>,
) -> Option<Operand> {
    if let Some(first) = addresses::of_first_lane(out, values, access, proof, part) {
        return guards::predicated(out, values, access, part, |out, mask| {
            fast_path(out, &first, mask)
        });
    }
    let plan = values.plan();
    let ty = plan.function().accessed_type(access);
    let stride = (plan.values().likely_stride(access)).expect("the form has a stride");
    let mask = values.predicate(out, access, part);
    let addresses = addresses::of_lanes(out, values, access, part);
    let (mut holds, first) = addresses::test_stride(out, &addresses, stride);
    if let StrideProof::Speculated {
        varying_term: Some((term, stride)),
    } = proof
    {
        let lanes = values.vector(out, term, part);
        let lanes = out.cast(CastOp::Truncate, &lanes, Type::I32);
        holds = addresses::test_linear(out, &lanes, stride);
    }
    let mut loaded = out.likely_if_else(
        &holds,
        |out| Vec::from_iter(fast_path(out, &first, &mask)),
        |out| Vec::from_iter(out.gather_or_scatter(ty, stored, &addresses, &mask)),
    );
    loaded.pop()
}
