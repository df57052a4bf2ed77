//! Plain data that describes Metal source, its kernels and their arguments.
//!
//! Both our own front end and Apple's reflection fill these types, so arguments are checked in one
//! place for every device. Nothing here knows how a kernel is compiled or run.

#![forbid(unsafe_code)]

mod constant;
mod data_type;
mod diagnostic;
mod fault;
mod named;
mod options;
mod pixel_format;
mod sampler;
mod signature;
mod source;
pub mod suggest;
mod tensor;
mod texture;

pub use constant::{ConstantValue, ConstantValues, FunctionConstant};
pub use data_type::{DataType, Field, Scalar, Shape};
pub use diagnostic::{CompileError, Diagnostic, Location, Severity};
pub use fault::Fault;
pub use options::{CompileOptions, LanguageVersion, MathMode, OptionError};
pub use pixel_format::PixelFormat;
pub use sampler::{
    AddressMode, BorderColor, CompareFunction, Coordinates, Filter, Lod, MipFilter, Reduction,
    SamplerState,
};
pub use signature::{
    BuiltIn, BuiltInParameter, Parameter, ParameterKind, Signature, Specialization,
};
pub use source::Source;
pub use tensor::{
    TensorElement, TensorFormat, TensorType, tensor_data_type, tensor_dimensions, tensor_element,
    tensor_header,
};
pub use texture::{Swizzle, TextureAccess, TextureFacts, TextureHeader, TextureKind, TextureType};

/// A hash of this crate's sources, for the keys of the disk cache.
pub const FINGERPRINT: &str = env!("ANYMETAL_FINGERPRINT");
