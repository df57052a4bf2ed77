//! The back ends of anymetal, behind one small interface.
//!
//! This crate is internal and unsafe. The `anymetal` crate above it checks every argument and
//! limit, keeps resources alive, orders work, and implements events and callbacks, so a back end
//! returns only failures that nobody could predict.
//!
//! Every back end but `metal` gets its kernels from `anymetal-compiler`, through `compiled`. Those
//! that run on the host, `cpu` and `interpreter`, share their buffers and queues in [`host`]. File
//! names repeat between back ends:
//!
//! | File | Job |
//! |---|---|
//! | `device.rs` | Opens a device and creates its objects |
//! | `kernel.rs` | Makes a kernel's code ready to run |
//! | `dispatch.rs` | Passes the arguments of one dispatch and runs it |
//! | `queue.rs` | Runs batches of commands |
//! | `buffer.rs`, `memory.rs` | [`Buffer`], and the raw allocations beneath it |

mod backend;
mod command;
mod compiled;
#[cfg(target_os = "linux")]
mod cpu;
#[cfg(target_os = "linux")]
mod cuda;
mod error;
mod geometry;
pub mod host;
mod info;
mod interpreter;
mod metal;
mod native;
mod observation;
pub mod spin;
#[cfg(target_os = "linux")]
mod target_override;

use std::any::Any;
use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
#[cfg(target_os = "linux")]
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anymetal_reflect::{ConstantValues, Diagnostic, Signature, Specialization};

pub use anymetal_compiler::{Inspection, Metallib, SourceFile};
pub use backend::{Backend, locate_on_gpu};
pub use command::{Argument, BufferRange, Command, Dispatch, Grid, InlineBytes};
pub use compiled::MAX_INDIRECT_BUFFERS;
pub use error::{Error, Result};
use geometry::Geometry;
pub use geometry::check_grid;
pub use info::{Access, Bounds, DeviceInfo, Limits, PipelineInfo, Storage, Transfers, Usage};
pub use metal::Expanded;
pub use native::{Native, TexelBox, TextureDescriptor};
pub use observation::{Assigned, LineCounts, Observation, Observed, Visit};

/// A processor that runs kernels. What it creates may outlive it.
pub trait Device: Send + Sync {
    /// Facts about the hardware.
    fn info(&self) -> &DeviceInfo;

    /// Compiles a file. What it uses but does not define is taken from `others`, which may include
    /// itself.
    fn compile(
        &self,
        file: &Arc<SourceFile>,
        others: &[Arc<SourceFile>],
        bounds: Bounds,
    ) -> Result<Box<dyn Library>>;

    /// Opens the contents of a `.metallib` file.
    fn load_metallib(&self, contents: Metallib, bounds: Bounds) -> Result<Box<dyn Library>>;

    /// Allocates `length` zero bytes, aligned for any type. The length is a positive multiple of
    /// four, within the limit.
    fn allocate(&self, length: usize, storage: Storage) -> Result<Arc<dyn Buffer>>;

    /// Declares that the program expects nothing of the contents of a buffer of `length` bytes,
    /// which it has just allocated.
    fn mark_unwritten(&self, _: &dyn Buffer, _length: usize) {}

    /// Makes an object of the device's own, whose address is its handle in an argument buffer. A
    /// device whose kernels we compile ourselves has none, since they take plain buffers.
    fn native(&self, _: Native<'_>) -> Result<Option<Arc<dyn Buffer>>> {
        Ok(None)
    }

    /// Makes a buffer of the caller's memory, as if it were the host side of a shared buffer with a
    /// [`Access::ReadWrite`] view open for ever.
    ///
    /// This is how every host array reaches a kernel, so it should be cheap. A back end that needs
    /// a copy gives it the same address modulo 256, and writes back only the bytes that commands
    /// change: the rest may be read-only, or written by others. A batch that uses such a buffer is
    /// always its queue's only unfinished one.
    ///
    /// # Safety
    ///
    /// The `length` bytes, at least one, stay valid for as long as commands use the buffer.
    unsafe fn wrap(&self, start: NonNull<u8>, length: usize) -> Result<Arc<dyn Buffer>>;

    /// Makes a buffer of memory on this device that another library owns, as if it were
    /// [lent](Buffer::lend).
    ///
    /// # Safety
    ///
    /// The `length` bytes at `address`, at least one, stay valid for as long as the buffer lives.
    unsafe fn borrow(&self, _address: u64, _length: usize) -> Result<Arc<dyn Buffer>> {
        Err(Error::Argument(
            "only a cuda device can use another library's device memory".into(),
        ))
    }

    /// Creates a queue.
    fn queue(&self) -> Result<Box<dyn Queue>>;

    /// Whether an idle queue would have these commands running when [`Queue::start`] returns, with
    /// no wait for the device and no large copy.
    fn starts_at_once(&self, _: &[Command]) -> bool {
        false
    }

    /// Whether its queues poll the cancellation flag that [`Queue::finish`] is given.
    fn can_stop(&self) -> bool {
        false
    }

    /// The copies made so far between the host and the device's own memory.
    fn transfers(&self) -> Transfers {
        Transfers::default()
    }
}

/// Compiled source code.
pub trait Library: Send + Sync {
    /// The names of its kernels.
    fn names(&self) -> &[String];

    /// What the compiler warned of, each warning followed by its notes.
    fn warnings(&self) -> &[Diagnostic];

    /// Whether its source would still include the same text.
    fn is_current(&self) -> Result<bool>;

    /// The interface of a kernel in [`Self::names`] before constants are set, with all of its
    /// optional parameters.
    fn signature(&self, name: &str) -> Result<Signature>;

    /// The name and index of the function constants of all its kernels, maybe with repeats. This
    /// may be slow.
    fn constants(&self) -> Result<Vec<(String, u32)>>;

    /// Builds a kernel in [`Self::names`]. Each constant is one of the kernel's and has the size of
    /// its type, and no required one is missing.
    fn kernel(&self, name: &str, constants: &ConstantValues) -> Result<Arc<dyn Kernel>>;

    /// Builds it again for one kind of dispatch, or gives `None` if the same kernel serves for all.
    fn specialized_kernel(
        &self,
        _name: &str,
        _constants: &ConstantValues,
        _: &Specialization,
    ) -> Result<Option<Arc<dyn Kernel>>> {
        Ok(None)
    }
}

/// A kernel whose function constants are fixed. Back ends downcast it to their own type.
pub trait Kernel: Any + Send + Sync {
    /// What it takes and what it needs.
    fn info(&self) -> &PipelineInfo;

    /// Whether it may contain a loop. If not, a small grid is sure to end soon.
    fn may_loop(&self) -> bool {
        true
    }

    /// Which memory it can touch, unless the back end cannot tell. The first call may be slow.
    fn usage(&self) -> Option<Usage<'_>> {
        None
    }

    /// Generates the code that a dispatch will need, so that running it starts at once.
    fn prepare(&self, _: &Dispatch) -> Result<()> {
        Ok(())
    }

    /// Generates the code for the likeliest dispatch with this group size: whole groups, values for
    /// read-only references, and a buffer of its own for each other argument.
    fn prepare_typical(&self, _group_size: [u32; 3]) -> Result<()> {
        Ok(())
    }

    /// The same kernel, whose first dispatch leaves what it is asked to record in `result`.
    fn observed(
        &self,
        _: Observation,
        _result: Arc<OnceLock<Observed>>,
    ) -> Result<Arc<dyn Kernel>> {
        Err(Error::Device(
            "only the interpreter can watch a kernel".to_owned(),
        ))
    }

    /// The code for that same dispatch, as [`anymetal_compiler::Kernel::inspect`] gives it.
    fn inspect_typical(
        &self,
        _group_size: [u32; 3],
        _form: &str,
        _has_lines: bool,
        _is_shown: &dyn Fn(&str) -> bool,
    ) -> Result<Inspection> {
        Err(Error::Device(
            "only a kernel of the cpu or cuda device can show its code".to_owned(),
        ))
    }
}

/// Memory that kernels can reach. Back ends downcast it to their own type.
///
/// Where the device has memory of its own, a shared or managed buffer gets a host mirror when a
/// view is first opened, and these rules keep the two coherent:
///
/// - Opening a view brings the mirror up to date.
/// - While an [`Access::ReadWrite`] view is open, and once more after it closes, the mirror is
///   uploaded before a batch that uses the buffer, once the earlier batches are finished.
/// - While any view is open, what a batch has changed is downloaded before it finishes. The host's
///   writes to other bytes survive.
pub trait Buffer: Any + Send + Sync {
    /// The address at which kernels find the first byte.
    fn address(&self) -> u64;

    /// Returns the host address of the first byte, the same every time. Views may overlap in time,
    /// and stay open while commands run.
    ///
    /// # Safety
    ///
    /// The buffer is not private. No unfinished batch writes it or, for [`Access::ReadWrite`], uses
    /// it.
    unsafe fn open_view(&self, access: Access) -> Result<NonNull<u8>>;

    /// Lets other libraries use the device's memory from now on. Every later use of the buffer
    /// waits for the work that they have queued, and it can have no more views.
    ///
    /// # Safety
    ///
    /// No unfinished batch, and no host thread, uses the buffer.
    unsafe fn lend(&self) -> Result<()> {
        Ok(())
    }

    /// Whether it is lent or borrowed, on a device with memory of its own.
    fn is_lent(&self) -> bool {
        false
    }

    /// Ends a view that was opened with `access`. Batches may be unfinished.
    fn close_view(&self, access: Access);

    /// Copies the newest contents to the host, without needing a mirror.
    ///
    /// # Safety
    ///
    /// The buffer is not private, and the range is in bounds and not empty. No unfinished batch,
    /// and no host thread, writes the buffer.
    unsafe fn read(&self, offset: usize, destination: &mut [u8]) -> Result<()>;

    /// Copies from the host. Open views see the change.
    ///
    /// # Safety
    ///
    /// The range is in bounds and not empty. No unfinished batch, and no host thread, uses the
    /// buffer. A private buffer is written only from its start, before its first use.
    unsafe fn write(&self, offset: usize, source: &[u8]) -> Result<()>;
}

/// Runs batches of commands in order, each command seeing the results of those before it.
///
/// Several batches may be started before the first is finished, and successive calls may come from
/// different threads. A back end may do all of the work in either method.
pub trait Queue: Send {
    /// Starts a batch, without waiting for it if possible. After an error the batch is over: none
    /// of it is still running, and it is not passed to [`Self::finish`].
    ///
    /// # Safety
    ///
    /// - The commands meet the conditions on [`Command`], and all they name comes from this device.
    /// - They stay alive and unchanged until the batch is finished, though they may move.
    /// - Until then no other queue uses their buffers, and the host touches no byte that they
    ///   write.
    unsafe fn start(&mut self, commands: &[Command], timing: Timing) -> Result<()>;

    /// Waits for the oldest unfinished batch, and returns its time on the device, which may be zero
    /// for an untimed one. A dropped write does not stop the batch; the first is returned at its
    /// end.
    ///
    /// Once `stop` is true, a device that [can](Device::can_stop) leaves the rest of the batch
    /// undone and returns soon. Its result is then ignored.
    ///
    /// # Safety
    ///
    /// `commands` and `timing` are those that the oldest unfinished batch was started with.
    unsafe fn finish(
        &mut self,
        commands: &[Command],
        timing: Timing,
        stop: &AtomicBool,
    ) -> Result<Duration>;

    /// Waits until nothing that was started is running, and forgets the unfinished batches. It
    /// follows a panic, which may have come at any point of the other methods.
    fn abandon(&mut self);
}

/// Whether a batch's time on the device is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Timing {
    /// The back end measures it.
    Timed,
    /// Nobody will ask, so the back end may skip measuring.
    Untimed,
}

/// Locks state that stays consistent even if a holder panicked.
#[cfg(target_os = "linux")]
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
