//! Hooks for anymetal's own bindings, command line and tests. They may change in any release.

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use anymetal_compiler::set_ziglang;
use anymetal_compiler::{self as compiler, CacheUsage, DiskCache};
pub use anymetal_hal::{Assigned, LineCounts, Observation, Observed, Transfers, Visit};
use anymetal_hal::{Backend, SourceFile};
pub use anymetal_process::exit::shut_down;
pub use anymetal_process::fork::generation as fork_generation;
pub use anymetal_process::{cancellation, environment, trace};
use anymetal_reflect::Source;
pub use bytemuck::Pod;

use crate::arguments::HostArray;
pub use crate::discovery::interrupt_all;
pub use crate::error::panic_message;
pub use crate::library_file::{compile_unit, link_units};
use crate::memory::{Region, overlap};
pub use crate::schedule::wait_at_exit;
use crate::{
    Buffer, CompileOptions, Device, Kernel, Launch, Library, Result, Submission, discovery, grid,
};

/// The reference interpreter.
pub fn interpreter() -> Result<Device> {
    discovery::open(Backend::Interpreter, 0)
}

/// The device that [`Device::system_default`] gives when `ANYMETAL_DEVICE` is unset.
pub fn best_device() -> Result<Device> {
    discovery::open_best()
}

/// Each back end whose first device cannot be opened, with the reason.
pub fn absent_backends() -> Vec<(&'static str, String)> {
    let reason = |backend: Backend| match backend.count() {
        Ok(_) => discovery::open(backend, 0)
            .err()
            .map(|error| error.to_string()),
        Err(error) => Some(error.to_string()),
    };
    Backend::PUBLIC
        .into_iter()
        .filter_map(|backend| Some((backend.name(), reason(backend)?)))
        .collect()
}

/// The path and version of the clang that every back end but `metal` uses.
pub fn compiler() -> Result<(PathBuf, String)> {
    let toolchain = compiler::toolchain()?;
    let version = toolchain.version().map_err(compiler::Error::from)?;
    Ok((toolchain.path().to_owned(), version.to_owned()))
}

/// Whether a launch may take long and can be interrupted, so that watching for Ctrl-C is worth its
/// cost.
pub fn is_worth_watching(launch: &Launch<'_>) -> bool {
    launch.is_worth_watching()
}

/// Whether a library's source would still include the same text.
pub fn is_current(library: &Library) -> Result<bool> {
    library.is_current()
}

/// Compiles `text` as if the file at `path` held it. What it uses but does not define is taken from
/// the sources of `others`.
pub fn compile_as(
    device: &Device,
    text: &str,
    path: &Path,
    options: &CompileOptions,
    others: &[Library],
) -> Result<Library> {
    device.compile_source(source_at(path, text), options, &files_of(others))
}

/// The same for text that is in no file.
pub fn compile_with(
    device: &Device,
    text: &str,
    options: &CompileOptions,
    others: &[Library],
) -> Result<Library> {
    device.compile_source(Source::from_text(text), options, &files_of(others))
}

fn files_of(others: &[Library]) -> Vec<Arc<SourceFile>> {
    let mut files = Vec::new();
    for file in others.iter().flat_map(Library::files) {
        if !files.iter().any(|known| Arc::ptr_eq(known, file)) {
            files.push(Arc::clone(file));
        }
    }
    files
}

/// As [`Device::load_all_with`], given what [`sources`] gave.
pub fn link_as(
    device: &Device,
    files: &[(PathBuf, String)],
    options: &CompileOptions,
) -> Result<Library> {
    let sources = files.iter().map(|(path, text)| source_at(path, text));
    device.link_sources(sources.collect(), options)
}

/// The absolute path and the text of each of a library's files.
pub fn sources(library: &Library) -> Vec<(PathBuf, &str)> {
    let path = |source: &Source| {
        let name = Path::new(&source.name).file_name().unwrap_or_default();
        source.directory.clone().unwrap_or_default().join(name)
    };
    let sources = library.files().iter().map(|file| &file.source);
    sources.map(|it| (path(it), &*it.text)).collect()
}

fn source_at(path: &Path, text: &str) -> Source {
    Source {
        name: path.display().to_string(),
        directory: path.parent().map(Path::to_owned),
        ..Source::from_text(text)
    }
}

/// What [`Kernel::prepare`] generates, as `ir`, `asm`, or PTX for an architecture such as `sm_90`,
/// with the output of the passes whose names `is_shown` accepts. `has_lines` adds the source's lines.
pub fn inspect(
    kernel: &Kernel,
    form: &str,
    has_lines: bool,
    is_shown: &dyn Fn(&str) -> bool,
) -> Result<anymetal_hal::Inspection> {
    let pipeline = kernel.pipeline()?;
    let group_size = grid::typical_group_size(pipeline);
    Ok(pipeline
        .backend
        .inspect_typical(group_size, form, has_lines, is_shown)?)
}

/// A buffer in device memory that another library owns.
///
/// # Safety
///
/// The `length` bytes at `address` are the device's, and stay valid until `owner` is dropped.
pub unsafe fn borrow(
    device: &Device,
    address: u64,
    length: usize,
    owner: impl Any + Send + Sync,
) -> Result<Buffer> {
    // SAFETY: the caller's promise is the same.
    Buffer::of(unsafe { Region::borrow(device, address, length, Arc::new(owner))? })
}

/// The number of the NVIDIA GPU that has `address`, once `stream` has done its work there.
///
/// # Safety
///
/// The stream is a live one of CUDA's, or stands for a default stream.
pub unsafe fn locate_on_gpu(address: u64, stream: Option<usize>) -> Result<usize> {
    // SAFETY: the caller's promise is the same.
    Ok(unsafe { anymetal_hal::locate_on_gpu(address, stream) }?)
}

/// Waits for the committed work that writes an array.
pub fn wait_for_writers(array: &HostArray<'_>) -> Result<()> {
    array.wait_for_writers()
}

/// As [`Submission::on_completed`] for a callback that is not told the outcome, so that an error
/// still counts as unreported.
pub fn when_done(submission: &Submission, callback: impl FnOnce() + Send + 'static) -> Result<()> {
    submission.when_done(|_| callback())
}

/// Waits for the work that uses a buffer, and lets other libraries use its address from then on.
pub fn lend(buffer: &Buffer) -> Result<()> {
    buffer.region.lend()
}

/// If two buffers have a byte in common, how many bytes after the first the second starts.
pub fn offset_if_overlapping(first: &Buffer, second: &Buffer) -> Option<isize> {
    let (first, second) = (&first.region, &second.region);
    let within = |region: &Region| region.offset..region.offset + region.length;
    let (first, second) = match (first.shared_addresses(), second.shared_addresses()) {
        (Some(first), Some(second)) => (first, second),
        _ if Arc::ptr_eq(&first.allocation, &second.allocation) => (within(first), within(second)),
        _ => return None,
    };
    overlap(&first, &second).then(|| second.start.wrapping_sub(first.start).cast_signed())
}

/// Whether a buffer starts at a multiple of `alignment` on its device.
pub fn is_aligned(buffer: &Buffer, alignment: usize) -> bool {
    buffer.region.is_aligned(alignment)
}

/// Whether another library shares a buffer on a GPU, so that it can have no host view.
pub fn is_lent(buffer: &Buffer) -> bool {
    buffer.region.allocation.backend.is_lent()
}

/// The folder of the disk cache.
pub fn cache_folder() -> Result<Option<PathBuf>> {
    Ok(DiskCache::from_environment()?.folder().map(PathBuf::from))
}

/// How full the disk cache is.
pub fn cache_usage() -> Result<CacheUsage> {
    Ok(DiskCache::from_environment()?.usage()?)
}

/// Removes every entry of the disk cache.
pub fn clear_cache() -> Result<()> {
    Ok(DiskCache::from_environment()?.clear()?)
}

/// The copies made so far between the host and the device's own memory.
pub fn transfers(device: &Device) -> Result<Transfers> {
    Ok(device.backend()?.transfers())
}
