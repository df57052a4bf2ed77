//! Gathers and scatters as calls. Written out at each access, their loops over the lanes would be
//! most of a large kernel's code, and of the time that it takes to compile.

use anymetal_ir::llvm::Operand;
use anymetal_ir::{CastOp, Type};

use super::{Addresses, Builder, Mask};

impl Builder {
    /// Lanes outside the mask are zero.
    pub(super) fn outlined_gather(
        &mut self,
        ty: Type,
        addresses: &Addresses,
        mask: &Mask,
    ) -> Operand {
        let zeros = Operand::constant(ty.as_int(), self.width, 0u8);
        let bits = self.call_outlined("gather", &zeros, addresses, mask);
        self.cast(CastOp::Bitcast, &bits, ty)
    }

    pub(super) fn outlined_scatter(&mut self, value: &Operand, addresses: &Addresses, mask: &Mask) {
        let bits = self.cast(CastOp::Bitcast, value, value.ty.as_int());
        self.call_outlined("scatter", &bits, addresses, mask);
    }

    fn call_outlined(
        &mut self,
        verb: &str,
        values: &Operand,
        Addresses { base, offsets }: &Addresses,
        mask: &Mask,
    ) -> Operand {
        let (element, offset) = (values.ty, offsets.ty);
        let (vector, offset_vector) = (values.full_type(), offsets.full_type());
        let name = format!("@{verb}.{element}.{offset}");
        let (from, to) = match verb {
            "gather" => ("%there", "%here"),
            _ => ("%here", "%there"),
        };
        self.declare(format_args!(
            "define internal {vector} {name}({vector} %values, ptr %base, \
             {offset_vector} %offsets, i32 %lanes) noinline #0 {{
entry:
  %all_values = alloca {vector}
  %all_offsets = alloca {offset_vector}
  store {vector} %values, ptr %all_values
  store {offset_vector} %offsets, ptr %all_offsets
  br label %test
test:
  %left = phi i32 [ %lanes, %entry ], [ %rest, %step ]
  %is_done = icmp eq i32 %left, 0
  br i1 %is_done, label %done, label %step
step:
  %lane = call i32 @llvm.cttz.i32(i32 %left, i1 true)
  %below = sub i32 %left, 1
  %rest = and i32 %left, %below
  %own_offset = getelementptr {offset}, ptr %all_offsets, i32 %lane
  %offset = load {offset}, ptr %own_offset
  %there = getelementptr i8, ptr %base, {offset} %offset
  %here = getelementptr {element}, ptr %all_values, i32 %lane
  %value = load {element}, ptr {from}, align 1
  store {element} %value, ptr {to}, align 1
  br label %test
done:
  %result = load {vector}, ptr %all_values
  ret {vector} %result
}}"
        ));
        let lanes = self.mask_word(mask);
        let call = format_args!("call {vector} {name}({values}, {base}, {offsets}, {lanes})");
        self.writer.assign(element, self.width, call)
    }
}
