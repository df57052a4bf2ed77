//! The reference interpreter: the meaning of a kernel, and the oracle for every pass.
//!
//! It steps masked SIMD-groups through IR as the front end made it, calls and locals included, and
//! shares nothing with code generation but the IR and [`anymetal_ir::eval`].
//!
//! - Threadgroups run one after another, and their SIMD-groups in turn from barrier to barrier.
//! - After divergence, the lanes that are earliest in the source run first, and reconverge with the
//!   others on reaching them. Lanes that take a back edge wait at the loop's end. Lanes at a
//!   barrier do not block the rest of their SIMD-group.
//! - A pointer carries its provenance, the object that it came from, also through private and
//!   threadgroup memory. One that comes from an integer or a buffer belongs to the object that it
//!   points into.
//! - Outside that object a read gives zero and a write is dropped.
//!
//! A [`Checker`] runs a kernel in just the same way, with hooks that check each step. A
//! [`Profiler`] has hooks that count, and a [`Tracer`] hooks that follow one thread.

#![forbid(unsafe_code)]

mod accessor;
mod arena;
mod check;
mod decode;
mod execute;
mod frames;
mod hooks;
mod lanes;
mod launch;
mod memory;
mod profile;
mod program;
mod requests;
mod schedule;
mod sites;
mod threads;
mod trace;
mod written;

pub use check::{Check, Checker, Checks, Finding, Remark, Report, UnknownCheck};
pub use launch::{Argument, DroppedWrite, Fault, Launch};
pub use profile::{LineCounts, Profiler};
pub use program::Program;
pub use sites::{Annotations, BindingLayout, Space};
pub use trace::{Target, Trace, Tracer, Visit, Write};
pub use written::{WrittenBytes, WrittenRange};

/// A hash of this crate's sources, for the keys of the disk cache.
pub const FINGERPRINT: &str = env!("ANYMETAL_FINGERPRINT");
