//! Runs Metal compute kernels on CPUs, NVIDIA GPUs and Apple's Metal.
//!
//! ```
//! use anymetal::{Device, Grid};
//!
//! let library = Device::system_default()?.compile(
//!     "kernel void scale(device float* x, constant float& k, uint i [[thread_position_in_grid]]) {
//!          x[i] *= k;
//!      }",
//! )?;
//! let mut x = [1.0_f32, 2.0, 3.0];
//! library.kernel("scale")?.launch(Grid::threads(x.len())).arg(&mut x).arg(2.5).run()?;
//! assert_eq!(x, [2.5, 5.0, 7.5]);
//! # Ok::<(), anymetal::Error>(())
//! ```
//!
//! A [`Device`] compiles a [`Library`] of [`Kernel`]s and allocates [`Buffer`]s. A [`Launch`]
//! checks its arguments against the kernel's signature and runs it. Metal's own command model
//! starts at [`Device::command_queue`]. Handles are cheap to clone, may be shared between threads
//! and may be dropped in any order, also while work is running.

mod arguments;
mod commands;
mod compile;
mod device;
mod discovery;
mod error;
mod grid;
#[doc(hidden)]
pub mod internal;
mod kernel;
mod launch;
mod library;
mod library_file;
mod linked;
mod log;
mod memory;
pub mod mtl;
pub mod ops;
mod options;
mod sampler;
mod schedule;

use anymetal_reflect::suggest;

pub use anymetal_derive::Element;
pub use anymetal_hal::{Limits, Storage};
pub use half::{bf16, f16};

pub use arguments::{Argument, Element, Value};
pub use commands::{BlitEncoder, CommandBuffer, CommandQueue, ComputeEncoder, Validation};
pub use device::Device;
pub use error::{Error, ErrorKind, Result};
pub use grid::{Grid, Size};
pub use kernel::Kernel;
pub use launch::Launch;
pub use library::{ConstantKey, Library};
pub use memory::{
    Buffer, ReadGuard, Strides, Tensor, Texture, TextureRegion, ViewOptions, WriteGuard,
};
pub use options::{Bounds, CompileOptions};
pub use sampler::{Sampler, SamplerOptions};
pub use schedule::{Event, Status, Submission};

pub use anymetal_reflect::{
    AddressMode, BorderColor, CompareFunction, Coordinates, Filter, LanguageVersion, MathMode,
    MipFilter, PixelFormat, Reduction, Swizzle, TextureKind,
};

/// Descriptions of a kernel's parameters and constants, and of a compiler's messages.
pub mod reflect {
    pub use anymetal_reflect::{
        DataType, Diagnostic, Fault, Field, FunctionConstant, Location, Parameter, ParameterKind,
        Scalar, Severity, Shape, TensorFormat, TensorType, TextureAccess, TextureType,
        tensor_data_type,
    };
}

/// Arrays whose types are known only at run time, as bindings to other languages need.
pub mod dynamic {
    #[doc(hidden)]
    pub use crate::arguments::MirrorField;
    pub use crate::arguments::{
        ElementType, HostArray, Mirror, Pointer, Record, RecordField, convert_numbers,
    };
    pub use crate::memory::HostView;
}

/// Runs the examples in the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/tutorials/rust.md")]
#[doc = include_str!("../../../docs/rust.md")]
struct Manual;
