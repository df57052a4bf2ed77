//! What kernels are given, and the rules by which it is checked and bound.

mod argument;
mod arrange;
mod bind;
mod builder;
mod element;
mod handles;
mod host_array;
mod host_memory;
mod mirror;
mod number;
mod overlaps;
mod pack;
mod pointer;
mod read_only;
mod value;

pub use argument::Argument;
pub(crate) use arrange::arrange;
pub(crate) use bind::bind_all;
pub(crate) use builder::DispatchBuilder;
pub use element::{Element, ElementType, Record, RecordField};
pub use host_array::HostArray;
pub(crate) use host_memory::HostMemory;
pub use mirror::{Mirror, MirrorField};
pub use number::convert_numbers;
pub(crate) use number::read_number;
pub(crate) use pack::pack_one;
pub use pointer::Pointer;
pub(crate) use read_only::ValueCopy;
pub use value::Value;
