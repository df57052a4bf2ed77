//! A small Objective-C runtime, for code that clang compiled with `-fobjc-runtime=macosx`.
//!
//! There is no message forwarding, and an exception ends the process instead of being caught.

mod abi;
mod accessors;
pub mod blocks;
mod class;
pub mod encoding;
mod exceptions;
mod image;
mod introspection;
pub mod lifetime;
pub mod pool;
mod protocol;
mod registry;
mod selector;
mod send;
mod side_table;
mod variadic;

pub use class::{Class, Definition, Imp, Layout, Method, Object, Table};
pub use protocol::Protocol;
pub use registry::find as find_class;
pub use selector::Selector;
pub(crate) use selector::selector;
pub use send::{send, send_with, unrecognized};
pub use variadic::VaList;
pub(crate) use variadic::spill_arguments;
