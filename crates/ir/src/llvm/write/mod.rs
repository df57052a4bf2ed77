//! Writes LLVM text that has no undefined behaviour, given accesses that stay in bounds.

mod branching;
mod function;
mod instruction;
mod lines;
mod module;
mod pure;
mod writer;

pub use branching::Branching;
pub use function::{Dialect, Operands, body};
pub use instruction::instruction;
pub use lines::{LineMark, LineMarks, with_debug_info};
pub use module::{global_definition, print, print_with};
pub use writer::{Label, Operand, Writer};
