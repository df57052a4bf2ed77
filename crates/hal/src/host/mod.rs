//! What the back ends that run on the host share: its memory, and a queue that runs commands in place.

mod memory;

pub use memory::Memory;
