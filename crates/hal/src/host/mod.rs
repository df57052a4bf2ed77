//! What the back ends that run on the host share: all but compiling and running a kernel.

mod buffer;
mod device;
mod memory;
mod queue;
mod write_back;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anymetal_compiler as compiler;

pub(crate) use device::Device;
pub use memory::Memory;
pub use write_back::write_changes;

use crate::{Bounds, Dispatch, Geometry, Library, Result, SourceFile};

/// The size of the system's pages.
pub(crate) fn page_size() -> usize {
    // SAFETY: the call has no conditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// A way of running kernels on the host.
pub(crate) trait Engine: Send + Sync + 'static {
    fn compile(
        &self,
        file: &Arc<SourceFile>,
        others: &[Arc<SourceFile>],
    ) -> Result<compiler::Library> {
        Ok(compiler::Library::compile(file, others)?)
    }

    /// Whether it reports reads of bytes that nothing wrote.
    fn tracks_writes(&self) -> bool {
        false
    }

    fn library(&self, library: compiler::Library, bounds: Bounds) -> Result<Box<dyn Library>>;

    /// Runs a dispatch of one of this engine's kernels to its end, or until `stop` is true.
    ///
    /// # Safety
    ///
    /// As for [`crate::Queue::start`].
    unsafe fn run(dispatch: &Dispatch, geometry: Geometry, stop: &AtomicBool) -> Result<()>;
}
