//! The list of back ends, and the way to their devices.

use std::sync::Arc;

use crate::{Device, Error, Result};

/// A kind of device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// Apple's Metal.
    Metal,
    /// NVIDIA GPUs.
    Cuda,
    /// The host's processor.
    Cpu,
    /// The interpreter, looking for faults.
    Check,
    /// The reference interpreter, which only tests ask for.
    Interpreter,
}

impl Backend {
    /// The back ends that users can choose, best first.
    pub const PUBLIC: [Self; 4] = [Self::Metal, Self::Cuda, Self::Cpu, Self::Check];

    /// Those that may serve as the default, best first.
    pub const DEFAULTS: [Self; 3] = [Self::Metal, Self::Cuda, Self::Cpu];

    /// The id of its first device.
    pub fn name(self) -> &'static str {
        match self {
            Self::Metal => "metal",
            Self::Cuda => "cuda",
            Self::Cpu => "cpu",
            Self::Check => "check",
            Self::Interpreter => "interpreter",
        }
    }

    /// How many devices it has, or why it has none.
    pub fn count(self) -> Result<usize> {
        match self {
            #[cfg(has_metal)]
            Self::Metal => crate::metal::count(),
            #[cfg(not(has_metal))]
            Self::Metal => Err(needs("macOS")),
            #[cfg(target_os = "linux")]
            Self::Cuda => crate::cuda::count(),
            #[cfg(not(target_os = "linux"))]
            Self::Cuda => Err(needs("Linux")),
            Self::Cpu if !cfg!(target_os = "linux") => Err(needs("Linux")),
            Self::Check if cfg!(target_os = "macos") => crate::interpreter::count_checkers(),
            Self::Cpu | Self::Check | Self::Interpreter => Ok(1),
        }
    }

    /// Opens a device; `index` is below [`Self::count`].
    pub fn open(self, index: usize) -> Result<Arc<dyn Device>> {
        match self {
            #[cfg(has_metal)]
            Self::Metal => crate::metal::open(index),
            #[cfg(not(has_metal))]
            Self::Metal => Err(needs("macOS")),
            #[cfg(target_os = "linux")]
            Self::Cuda => crate::cuda::open(index),
            #[cfg(target_os = "linux")]
            Self::Cpu => crate::cpu::open(),
            #[cfg(not(target_os = "linux"))]
            Self::Cuda | Self::Cpu => Err(needs("Linux")),
            Self::Check => Ok(crate::interpreter::open_checker()),
            Self::Interpreter => Ok(crate::interpreter::open()),
        }
    }
}

/// The number of the NVIDIA GPU that has `address`, once `stream` has done its work there.
///
/// # Safety
///
/// The stream is a live one of CUDA's, or stands for a default stream.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub unsafe fn locate_on_gpu(address: u64, stream: Option<usize>) -> Result<usize> {
    #[cfg(target_os = "linux")]
    // SAFETY: the caller upholds the same contract.
    return unsafe { crate::cuda::locate(address, stream) };
    #[cfg(not(target_os = "linux"))]
    Err(Error::Device("CUDA needs Linux".to_owned()))
}

fn needs(system: &str) -> Error {
    Error::Device(format!("it needs {system}"))
}
