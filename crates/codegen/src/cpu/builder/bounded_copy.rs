//! Copies the memory around a part's loads to the stack, with zeros for what is out of bounds. The
//! code that loads it then needs no second version for the edge of a buffer.

use anymetal_ir::Type;
use anymetal_ir::llvm::Operand;

use super::{Builder, Mask, Temporary};

/// The most bytes in a copy.
pub const MAX_COPIED_BYTES: u64 = 4096;

/// The elements that a part loads from, which may reach beyond their object.
pub struct Window {
    /// The object's address, and its size in bytes.
    pub base: Operand,
    pub size: Operand,
    /// From the object's address to the first element.
    pub offset: Operand,
    pub element: Type,
    pub bytes: u64,
}

impl Builder {
    /// Gives the address of the copy, whose contents are garbage if no lane is active.
    pub fn bounded_copy(&mut self, window: &Window, mask: &Mask) -> Operand {
        let (element, unit) = (window.element, window.element.bytes());
        let (name, last) = (format!("@copy.{element}"), unit - 1);
        self.declare(format_args!(
            "define internal void {name}(ptr %copy, ptr %base, i64 %size, i64 %offset, \
             i64 %bytes) noinline #0 {{
entry:
  %vector_starts = call i64 @llvm.usub.sat.i64(i64 %size, i64 31)
  %element_starts = call i64 @llvm.usub.sat.i64(i64 %size, i64 {last})
  br label %test
test:
  %done = phi i64 [ 0, %entry ], [ %after_vector, %vector ], [ %after_vector, %outside ], \
             [ %after_element, %scalar ]
  %from = add i64 %offset, %done
  %there = getelementptr i8, ptr %base, i64 %from
  %here = getelementptr i8, ptr %copy, i64 %done
  %after_vector = add i64 %done, 32
  %has_more = icmp ult i64 %done, %bytes
  br i1 %has_more, label %step, label %end
step:
  %is_inside = icmp ult i64 %from, %vector_starts
  br i1 %is_inside, label %vector, label %edge
vector:
  %all = load <8 x i32>, ptr %there, align 1
  store <8 x i32> %all, ptr %here, align 1
  br label %test
edge:
  %last_byte = add i64 %from, 31
  %reach = add i64 %size, 31
  %is_partly_inside = icmp ult i64 %last_byte, %reach
  br i1 %is_partly_inside, label %scalar, label %outside
outside:
  store <8 x i32> zeroinitializer, ptr %here, align 1
  br label %test
scalar:
  %passes = icmp ult i64 %from, %element_starts
  %source = select i1 %passes, ptr %there, ptr @zeros
  %one = load {element}, ptr %source, align 1
  store {element} %one, ptr %here, align 1
  %after_element = add i64 %done, {unit}
  br label %test
end:
  ret void
}}"
        ));
        let (copy, _) = self.temporary(Temporary::Copy);
        let mut bytes = Operand::constant(Type::I64, 1, window.bytes);
        if let Some(mask) = mask {
            let is_needed = self.any(mask);
            bytes = self.select(&is_needed, &bytes, &bytes.like(0u8));
        }
        let Window {
            base, size, offset, ..
        } = window;
        self.line(format_args!(
            "call void {name}({copy}, {base}, {size}, {offset}, {bytes})"
        ));
        copy
    }
}
