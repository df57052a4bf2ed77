//! Masks: sets of lanes, as vectors of truth values.

use anymetal_ir::llvm::Operand;
use anymetal_ir::{BinaryOp, CastOp, FastMath, IntPredicate, Op, Type, UnaryOp};

use super::Builder;

/// The lanes of a part that are active; `None` is all of them.
pub type Mask = Option<Operand>;

impl Builder {
    /// A mask as an integer with one bit for each lane.
    fn mask_bits(&mut self, mask: &Operand) -> Operand {
        let ty = Type::Int(mask.lanes as u8);
        self.assign(ty, 1, format_args!("bitcast {mask} to {ty}"))
    }

    pub fn any(&mut self, mask: &Operand) -> Operand {
        let bits = self.mask_bits(mask);
        self.compare(IntPredicate::Ne, &bits, &bits.like(0u8))
    }

    pub fn all(&mut self, mask: &Operand) -> Operand {
        let bits = self.mask_bits(mask);
        self.compare(IntPredicate::Eq, &bits, &bits.like(u128::MAX))
    }

    pub fn intersect(&mut self, a: &Mask, b: &Mask) -> Mask {
        match (a, b) {
            (Some(a), Some(b)) => Some(self.binary(BinaryOp::And, a, b)),
            _ => a.clone().or(b.clone()),
        }
    }

    /// A mask as a vector, even if it has every lane.
    pub fn mask_vector(&self, mask: &Mask) -> Operand {
        mask.clone()
            .unwrap_or(Operand::constant(Type::BOOL, self.width, true))
    }

    /// Whether any of some masks, at least one, has a lane.
    pub fn any_of(&mut self, masks: impl IntoIterator<Item = Operand>) -> Operand {
        let union = (masks.into_iter()).reduce(|a, b| self.binary(BinaryOp::Or, &a, &b));
        self.any(&union.expect("there is a mask"))
    }

    /// A mask as the low bits of a 32-bit integer.
    pub fn mask_word(&mut self, mask: &Mask) -> Operand {
        let bits = self.mask_bits(&self.mask_vector(mask));
        self.cast(CastOp::ZeroExtend, &bits, Type::I32)
    }

    /// The number of the lowest lane in a mask that is not empty.
    pub fn first_lane(&mut self, mask: &Mask) -> Operand {
        let bits = self.mask_word(mask);
        self.trailing_zeros(&bits)
    }

    pub fn trailing_zeros(&mut self, bits: &Operand) -> Operand {
        self.pure(
            Op::Unary(UnaryOp::TrailingZeros),
            bits.ty,
            FastMath::default(),
            &[bits],
        )
    }
}
