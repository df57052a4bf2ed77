//! Plain data that describes Metal source, its kernels and their arguments.
//!
//! Both our own front end and Apple's reflection fill these types, so arguments are checked in one
//! place for every device. Nothing here knows how a kernel is compiled or run.

#![forbid(unsafe_code)]

mod constant;
mod data_type;
mod diagnostic;
mod options;
mod signature;
mod source;
mod texture;

pub use constant::{ConstantValue, ConstantValues, FunctionConstant};
pub use data_type::{DataType, Field, Scalar, Shape};
pub use diagnostic::{CompileError, Diagnostic, Location, Severity};
pub use options::{CompileOptions, LanguageVersion, MathMode, OptionError};
pub use signature::{
    BuiltIn, BuiltInParameter, Parameter, ParameterKind, Signature, Specialization,
};
pub use source::Source;
pub use texture::{
    AddressMode, BorderColor, Coordinates, Filter, PixelFormat, SamplerState, TEXTURE_HEADER_BYTES,
    TextureKind,
};
