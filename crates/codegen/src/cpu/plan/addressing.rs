//! What is known about the addresses and the guard of one access.

use anymetal_ir::{BinaryOp, CastOp, Function, IntPredicate, Op, Type, Value};

use super::kernel::Kernel;
use super::values::{Place, Repr, ValuePlan};

/// How the addresses of a part's lanes split into a scalar base and a vector of offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressMode {
    /// A global under 2 GiB, so the low 32 bits of an active lane's offset are all of it.
    Offset32 { base: Value, offset: Value },
    /// Every lane has the same address.
    Uniform,
    /// A uniform base and 64-bit offsets.
    Offset64 { base: Value, offset: Value },
    /// The lanes share no base.
    Absolute,
}

impl AddressMode {
    pub(super) fn of(kernel: Kernel, values: &ValuePlan, access: Value) -> Self {
        let function = kernel.function();
        let pointer = function[access].args[0];
        match (function[pointer].op, &function[pointer].args[..]) {
            (Op::Offset, &[base, offset])
                if matches!(function[base].op, Op::Global(_)) && !kernel.variant().large =>
            {
                Self::Offset32 { base, offset }
            }
            _ if values.is_uniform(pointer) => Self::Uniform,
            (Op::Offset, &[base, offset])
                if values.shape(base).is_uniform()
                    && values.place(pointer) == Place::Rematerialized =>
            {
                Self::Offset64 { base, offset }
            }
            _ => Self::Absolute,
        }
    }
}

/// Why the addresses of neighbouring lanes may be taken to lie a constant stride apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StrideProof {
    /// The pointer is linear in the lane's index.
    Linear,
    /// The offset is linear in its low 32 bits, and the buffer is too small for the rest to matter.
    Wrapping { base: Value, offset: Value },
    /// The stride is only likely, as in `x[min(i, n)]`, so the code tests it and keeps a gather or
    /// scatter for when the test fails.
    Speculated {
        /// The one term of the offset that varies, and its stride. Testing that instead lets
        /// `x[a + min(i, n)]` and `x[b + min(i, n)]` share a test.
        varying_term: Option<(Value, i64)>,
    },
}

impl StrideProof {
    /// For an access that has a likely stride.
    pub(super) fn of(kernel: Kernel, values: &ValuePlan, access: Value) -> Self {
        let function = kernel.function();
        match AddressMode::of(kernel, values, access) {
            _ if values.repr(function[access].args[0]) == Repr::Linear => Self::Linear,
            AddressMode::Offset32 { base, offset } if values.repr(offset) == Repr::Wrapping => {
                Self::Wrapping { base, offset }
            }
            AddressMode::Offset32 { offset, .. } => Self::Speculated {
                varying_term: varying_term(function, values, offset, values.likely_stride(access)),
            },
            _ => Self::Speculated { varying_term: None },
        }
    }
}

/// Strips uniform addends, constant shifts and extensions from an offset. Gives what is left with
/// its stride, if that accounts for the stride of the whole address.
fn varying_term(
    function: &Function,
    values: &ValuePlan,
    offset: Value,
    address_stride: Option<i64>,
) -> Option<(Value, i64)> {
    let (mut term, mut factor) = (offset, 1i64);
    while values.has_available_operands(term) {
        let inst = &function[term];
        term = match (inst.op, &inst.args[..]) {
            (Op::Binary(BinaryOp::Add), &[a, b]) if values.is_uniform(a) => b,
            (Op::Binary(BinaryOp::Add), &[a, b]) if values.is_uniform(b) => a,
            (Op::Binary(BinaryOp::Shl), &[a, count])
                if let Some(count @ ..32) = function.bits_of(count) =>
            {
                factor = factor.checked_mul(1 << count)?;
                a
            }
            (Op::Cast(CastOp::ZeroExtend | CastOp::SignExtend), &[narrow])
                if function[narrow].ty == Type::I32 =>
            {
                narrow
            }
            _ => break,
        };
    }
    let stride = values.shape(term).likely_stride()?;
    (stride.checked_mul(factor) == address_stride).then_some((term, stride))
}

/// A guard `index < limit` with a rising index. It holds in every lane of a part if lane 0's index
/// is below `limit - span`.
#[derive(Clone, Copy, Debug)]
pub struct ScalarGuard {
    pub index: Value,
    pub limit: Value,
    /// How far the last lane's index is above the first's.
    pub span: u64,
}

impl ScalarGuard {
    pub(super) fn of(function: &Function, values: &ValuePlan, guard: Value) -> Option<Self> {
        let inst = &function[guard];
        let (Op::IntCompare(IntPredicate::Ult), &[index, limit]) = (inst.op, &inst.args[..]) else {
            return None;
        };
        let stride = values.shape(index).stride;
        let is_suitable = values.repr(index) == Repr::Linear
            && (1..=64).contains(&stride)
            && function[index].ty.bits() >= 32
            && values.is_uniform(limit)
            && values.has_available_operands(guard);
        is_suitable.then(|| Self {
            index,
            limit,
            span: stride as u64 * u64::from(values.lanes().width - 1),
        })
    }
}
