//! Writes SIMD-group operations as warp instructions.

use anymetal_ir::llvm::{Branching, Operand, Writer};
use anymetal_ir::{BinaryOp, CastOp, IntPredicate, SIMD_WIDTH, Type};

use super::Target;

/// The distances at which a reduction pairs lanes, in order.
const DISTANCES: [u32; 5] = [16, 8, 4, 2, 1];

/// The lanes that run an operation together.
pub(super) enum Members {
    /// All 32.
    Full,
    /// All that exist and have not returned.
    Live,
    /// Those in this mask.
    Mask(Operand),
}

impl Members {
    /// The lanes to wait for. No instruction waits for one that has returned or never existed.
    fn awaited(&self) -> Operand {
        match self {
            Self::Full | Self::Live => word(u32::MAX),
            Self::Mask(mask) => mask.clone(),
        }
    }

    pub fn ballot(&self, out: &mut Writer, condition: &Operand) -> Operand {
        if matches!(self, Self::Full) && condition.name == condition.like(true).name {
            return word(u32::MAX);
        }
        out.call(
            "llvm.nvvm.vote.ballot.sync",
            Type::I32,
            1,
            &[&self.awaited(), condition],
        )
    }

    pub fn barrier(&self, out: &mut Writer) -> Operand {
        out.call("llvm.nvvm.bar.warp.sync", Type::Void, 1, &[&self.awaited()])
    }

    pub fn shuffle(&self, out: &mut Writer, value: &Operand, lane: &Operand) -> Operand {
        self.exchange(out, "idx", value, lane)
    }

    /// A shuffle of a float that LLVM deletes if nothing uses it.
    pub fn optional_shuffle(&self, out: &mut Writer, value: &Operand, lane: &Operand) -> Operand {
        let call = format_args!(
            "call float asm \"shfl.sync.idx.b32 $0, $1, $2, 31, $3;\", \"=f,f,r,r\"\
             ({value}, {lane}, {}) convergent nounwind willreturn memory(none)",
            self.awaited()
        );
        out.assign(Type::Float, 1, call)
    }

    fn exchange(&self, out: &mut Writer, mode: &str, value: &Operand, lane: &Operand) -> Operand {
        let bits = out.cast(CastOp::Bitcast, value, Type::I32);
        let args = [&self.awaited(), &bits, lane, &word(SIMD_WIDTH - 1)];
        let theirs = out.call(
            &format!("llvm.nvvm.shfl.sync.{mode}.i32"),
            Type::I32,
            1,
            &args,
        );
        out.cast(CastOp::Bitcast, &theirs, value.ty)
    }

    pub fn reduce(
        &self,
        out: &mut Writer,
        target: Target,
        op: BinaryOp,
        value: &Operand,
    ) -> Operand {
        let native = redux_name(op).filter(|_| target.has_redux());
        if native.is_none() && matches!(self, Self::Full) {
            return reduce_full(out, op, value);
        }
        let mask = match self {
            Self::Live => self.ballot(out, &Operand::constant(Type::BOOL, 1, true)),
            _ => self.awaited(),
        };
        if let Some(name) = native {
            return out.call(
                &format!("llvm.nvvm.redux.sync.{name}"),
                Type::I32,
                1,
                &[value, &mask],
            );
        }
        let is_full = out.compare(IntPredicate::Eq, &mask, &word(u32::MAX));
        let full = |out: &mut _| vec![reduce_full(out, op, value)];
        let sparse = |out: &mut _| vec![reduce_sparse(out, op, value, &mask)];
        out.choose(&is_full, full, sparse).remove(0)
    }
}

fn redux_name(op: BinaryOp) -> Option<&'static str> {
    Some(match op {
        BinaryOp::Add => "add",
        BinaryOp::SMin => "min",
        BinaryOp::SMax => "max",
        BinaryOp::UMin => "umin",
        BinaryOp::UMax => "umax",
        BinaryOp::And => "and",
        BinaryOp::Or => "or",
        BinaryOp::Xor => "xor",
        _ => return None,
    })
}

fn reduce_full(out: &mut Writer, op: BinaryOp, value: &Operand) -> Operand {
    DISTANCES.into_iter().fold(value.clone(), |own, distance| {
        let theirs = Members::Full.exchange(out, "bfly", &own, &word(distance));
        out.binary(op, &own, &theirs)
    })
}

/// An absent lane cannot pass on a partial result, but after each step every lane that is equal
/// modulo the distance holds the same one. So any of those can stand in for the absent partner.
fn reduce_sparse(out: &mut Writer, op: BinaryOp, value: &Operand, mask: &Operand) -> Operand {
    let members = Members::Mask(mask.clone());
    let lane = out.call("llvm.nvvm.read.ptx.sreg.laneid", Type::I32, 1, &[]);
    DISTANCES.into_iter().fold(value.clone(), |own, distance| {
        let period = 2 * distance;
        let multiples = (0..SIMD_WIDTH)
            .step_by(period as usize)
            .map(|lane| 1 << lane)
            .sum();
        let partner = out.binary_with(BinaryOp::Xor, &lane, distance.into());
        let residue = out.binary_with(BinaryOp::And, &partner, (period - 1).into());
        let equals = out.binary(BinaryOp::Shl, &word(multiples), &residue);
        let present = out.binary(BinaryOp::And, &equals, mask);
        let stand_in = out.call(
            "llvm.nvvm.flo.u.i32",
            Type::I32,
            1,
            &[&present, &Operand::constant(Type::BOOL, 1, false)],
        );
        let theirs = members.shuffle(out, &own, &stand_in);
        let combined = out.binary(op, &own, &theirs);
        let is_alone = out.compare(IntPredicate::Eq, &present, &word(0));
        out.select(&is_alone, &own, &combined)
    })
}

fn word(bits: u32) -> Operand {
    Operand::constant(Type::I32, 1, bits)
}
