//! Loads the driver, and converts its errors.

use std::sync::OnceLock;

use anymetal_codegen::ptx::Target;
use anymetal_process::exit::{self, DriverGuard};
use anymetal_process::fork;
use cudarc::driver::sys::{self, CUresult};
use cudarc::driver::{DriverError, result};

use crate::{Error, Result};

/// The driver, as it was when this process or an ancestor first asked.
struct Loaded {
    fork_generation: u64,
    device_count: usize,
}

/// How many GPUs there are, or why there is none.
pub(crate) fn count() -> Result<usize> {
    static LOADED: OnceLock<Result<Loaded>> = OnceLock::new();
    let loaded = LOADED.get_or_init(load).as_ref().map_err(Error::clone)?;
    if loaded.fork_generation != fork::generation() {
        return Err(Error::Device(
            "cuda cannot be used in the child of a fork whose parent had started it; start the \
             child with `spawn`, or use the cpu device"
                .to_owned(),
        ));
    }
    Ok(loaded.device_count)
}

/// Lets this thread call the driver. That fails in the child of a fork, and while the process
/// exits.
pub(super) fn guard() -> Result<DriverGuard> {
    count()?;
    Ok(DriverGuard::acquire()?)
}

fn load() -> Result<Loaded> {
    let _guard = DriverGuard::acquire()?;
    // SAFETY: loading NVIDIA's library runs only its own initialisers.
    if !unsafe { sys::is_culib_present() } {
        let reason = "no NVIDIA driver is installed (libcuda.so.1 was not found)";
        return Err(Error::Device(reason.to_owned()));
    }
    let fork_generation = fork::generation();
    result::init()?;
    exit::register_handler();
    let mut version = 0;
    // SAFETY: the pointer is to a live integer.
    unsafe { sys::cuDriverGetVersion(&raw mut version) }.result()?;
    if version < Target::OLDEST_DRIVER {
        let spell = |version| format!("{}.{}", version / 1000, version % 1000 / 10);
        return Err(Error::Device(format!(
            "the NVIDIA driver supports CUDA {}, but {} is needed; update the driver",
            spell(version),
            spell(Target::OLDEST_DRIVER),
        )));
    }
    match result::device::get_count()? {
        0 => Err(DriverError(CUresult::CUDA_ERROR_NO_DEVICE).into()),
        count => Ok(Loaded {
            fork_generation,
            device_count: count as usize,
        }),
    }
}

impl From<DriverError> for Error {
    fn from(error: DriverError) -> Self {
        let reason = error.error_string().unwrap_or(c"unknown error");
        let consequence = match error.0 {
            CUresult::CUDA_ERROR_ILLEGAL_ADDRESS
            | CUresult::CUDA_ERROR_MISALIGNED_ADDRESS
            | CUresult::CUDA_ERROR_INVALID_ADDRESS_SPACE
            | CUresult::CUDA_ERROR_ILLEGAL_INSTRUCTION
            | CUresult::CUDA_ERROR_LAUNCH_TIMEOUT
            | CUresult::CUDA_ERROR_LAUNCH_FAILED => {
                "; it will run nothing more on this GPU until the process restarts"
            }
            _ => "",
        };
        Self::Device(format!(
            "the NVIDIA driver reports: {} (code {}){consequence}",
            reason.to_string_lossy(),
            error.0 as u32,
        ))
    }
}
