//! Built-in operations on arrays, written in Metal and run on the arrays' device.
//!
//! ```
//! use anymetal::Device;
//! use anymetal::ops::{self, Array, Binary};
//!
//! let device = Device::system_default()?;
//! let matrix = Array::new(&device.buffer(&[1.0_f32, 2.0, 3.0, 4.0])?, &[2, 2])?;
//! let square = ops::matmul(&matrix, &matrix, None)?;
//! ops::binary(Binary::Add, &square, 0.5, Some(&square))?;
//! assert_eq!(square.buffer::<f32>()?.to_vec()?, [7.5, 10.5, 15.5, 22.5]);
//! # Ok::<(), anymetal::Error>(())
//! ```
//!
//! Each returns when its result is visible. The result is a new shared array, or `out` if that is
//! given, which may overlap the operands. Nothing is converted or broadcast unasked, except for
//! plain numbers. Integers wrap around, and floating-point arithmetic is that of
//! [`MathMode::Safe`](crate::MathMode::Safe).

mod array;
mod elementwise;
mod kernels;
mod product;
mod reduce;

pub use array::Array;
pub use elementwise::{Binary, Operand, Unary, binary, cast, fill, unary};
pub use product::matmul;
pub use reduce::sum;
