//! Keeps every access inside the object that its pointer came from.
//!
//! It happens in two steps. Locals and constant tables are [guarded](guard_visible) before the
//! optimiser runs, because it can see their sizes and would delete code that strays from them.
//! All else is [guarded](guard_hidden) afterwards, and the optimiser is told no size: that means
//! bindings, threadgroup memory, and any local or table whose address escapes.

mod affine;
mod condition;
mod covering;
mod guard;
mod hoist;
mod locals;
mod trace;

pub use covering::covering_loads;
pub use guard::{GuardedObjects, failed_guard, guard_hidden, guard_visible};
pub use hoist::{Executor, hoist_guards};
pub use locals::{partition_locals, prepare_locals, reveal_locals};
