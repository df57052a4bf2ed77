//! LLVM's text form, which is also how the IR is printed and how tests spell it.

pub(crate) mod externals;
mod read;
mod write;

pub use read::{Index, Reader};
pub use write::{
    Branching, Dialect, Label, LineMark, LineMarks, Operand, Operands, Writer, body,
    global_definition, instruction, print, print_with, with_debug_info,
};
