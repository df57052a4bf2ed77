//! How the runtime calls generated CPU code.

use std::sync::atomic::AtomicBool;

use crate::Fault;

/// The symbol of the [`Entry`] function in a shared object.
pub const ENTRY_SYMBOL: &str = "anymetal_kernel";

/// The alignment of scratch memory.
pub const SCRATCH_ALIGN: usize = 128;

/// The first bytes of scratch memory are the threadgroup's memory, and this many are set aside.
pub const THREADGROUP_BYTES: u64 = anymetal_ir::ThreadgroupLayout::MAX_BYTES;

/// Runs the threadgroups whose linear indices, x fastest, lie in `first_group..end_group`.
///
/// The caller gives each concurrent call its own [`Code::scratch_bytes`](super::Code) of scratch
/// memory, and sets the processor to flush denormals.
pub type Entry =
    unsafe extern "C" fn(launch: *const Launch, first_group: u64, end_group: u64, scratch: *mut u8);

/// What all the threadgroups of a launch share.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Launch {
    /// The number of threads along each axis.
    pub grid: [u32; 3],
    /// The number of threadgroups along each axis.
    pub groups: [u32; 3],
    /// Where the first dropped write is recorded.
    pub fault: *mut Fault,
    /// One for each of the kernel's bindings.
    pub bindings: *const Span,
    /// Once this is true, every call soon returns, with its work unfinished.
    pub stop: *const AtomicBool,
}

/// The memory of one binding.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Span {
    /// A buffer's address. For threadgroup memory, an offset into the scratch memory that is a
    /// multiple of 16 and not below [`Facts::threadgroup_bytes`](crate::Facts).
    pub start: u64,
    /// The size in bytes.
    pub size: u64,
}
