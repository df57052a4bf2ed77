//! One argument of a launch, and the Rust types that convert to it.

use std::fmt;

use half::{bf16, f16};

use super::{Element, ElementType, HostArray, Pointer, Value};
use crate::{Buffer, Sampler, Tensor, Texture};

/// One argument of a [`Launch`](crate::Launch). These convert to it:
///
/// | Rust | The kernel gets |
/// |---|---|
/// | `&Buffer<T>` | The buffer |
/// | `&mut [T]`, `&mut Vec<T>`, `&mut [T; N]` | That memory, which holds the results afterwards |
/// | `&[T]`, `&Vec<T>`, `&[T; N]` | That memory, for a parameter that is not writable |
/// | `&Texture`, `&Sampler`, `&Tensor` | It |
/// | A number or a [`Value`] | It, converted to the declared type |
/// | `&T`, `&mut T` for a struct that derives [`Element`](derive@crate::Element) | A copy of it, or its memory |
pub struct Argument<'a>(pub(super) Kind<'a>);

pub(super) enum Kind<'a> {
    Buffer {
        pointer: Pointer,
        is_read_only: bool,
    },
    Host(HostArray<'a>),
    Value(Value),
    /// With the type of their elements and the length of their last axis, if those are checked.
    Bytes(Vec<u8>, Option<(ElementType, Option<usize>)>),
    Threadgroup(usize),
    Refused(String),
}

impl Argument<'_> {
    /// This many bytes of threadgroup memory, for a `threadgroup` pointer.
    pub fn threadgroup(length: usize) -> Self {
        Self(Kind::Threadgroup(length))
    }

    /// A copy of the bytes of `value`, with no conversion: a struct in Metal's layout, for
    /// instance.
    pub fn bytes_of(value: &impl bytemuck::NoUninit) -> Self {
        Self::bytes(bytemuck::bytes_of(value))
    }

    /// A copy of `bytes`, with no conversion.
    pub fn bytes(bytes: &[u8]) -> Self {
        Self(Kind::Bytes(bytes.to_vec(), None))
    }

    /// A copy of `value`, with no conversion. Its type is checked as that of an array's elements is.
    pub fn copy_of<T: Element>(value: &T) -> Self {
        let element = Some((T::element_type(), T::LAST_AXIS));
        Self(Kind::Bytes(bytemuck::bytes_of(value).to_vec(), element))
    }

    /// Something that a binding could not convert. The launch reports `problem` with the
    /// parameter's name.
    #[doc(hidden)]
    pub fn refused(problem: String) -> Self {
        Self(Kind::Refused(problem))
    }

    /// A buffer of bytes that stands for an array of `element`, whose last axis has this length.
    pub fn typed_buffer(buffer: &Buffer, element: ElementType, last_axis: Option<usize>) -> Self {
        Pointer::new(buffer, element, last_axis).into()
    }

    /// The same buffer, for a parameter that is not writable.
    #[doc(hidden)]
    pub fn read_only(mut self) -> Self {
        if let Kind::Buffer { is_read_only, .. } = &mut self.0 {
            *is_read_only = true;
        }
        self
    }
}

/// What messages say was given.
impl fmt::Display for Kind<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Buffer { pointer, .. } => write!(formatter, "a buffer of {}", pointer.element),
            Self::Host(array) => write!(formatter, "an array of {}", array.element),
            Self::Value(value) => formatter.write_str(&value.describe_type()),
            Self::Bytes(_, Some((element, _))) => write!(formatter, "a value of {element}"),
            Self::Bytes(bytes, None) => write!(formatter, "{} raw bytes", bytes.len()),
            Self::Threadgroup(length) => write!(formatter, "threadgroup({length})"),
            Self::Refused(problem) => write!(formatter, "an unusable value ({problem})"),
        }
    }
}

// Arrays by value are left out, so that a forgotten `&mut` does not compile.
macro_rules! from_values {
    ($($value:ty),*) => {$(
        impl From<$value> for Argument<'_> {
            fn from(value: $value) -> Self {
                Value::from(value).into()
            }
        }
    )*};
}

from_values!(
    bool, i8, u8, i16, u16, i32, u32, i64, u64, isize, usize, f16, bf16, f32, f64
);
from_values!(&Texture, &Sampler, &Tensor);

impl From<Value> for Argument<'_> {
    fn from(value: Value) -> Self {
        Self(Kind::Value(value))
    }
}

impl From<Pointer> for Argument<'_> {
    fn from(pointer: Pointer) -> Self {
        Self(Kind::Buffer {
            pointer,
            is_read_only: false,
        })
    }
}

impl<T: Element> From<&Buffer<T>> for Argument<'_> {
    fn from(buffer: &Buffer<T>) -> Self {
        Pointer::of(buffer).into()
    }
}

impl<'a> From<HostArray<'a>> for Argument<'a> {
    fn from(array: HostArray<'a>) -> Self {
        Self(Kind::Host(array))
    }
}

macro_rules! from_borrowed {
    ($([$($generics:tt)*] $collection:ty),*) => {$(
        impl<'a, T: Element, $($generics)*> From<&'a $collection> for Argument<'a> {
            fn from(elements: &'a $collection) -> Self {
                HostArray::from_slice::<T>(elements).into()
            }
        }

        impl<'a, T: Element, $($generics)*> From<&'a mut $collection> for Argument<'a> {
            fn from(elements: &'a mut $collection) -> Self {
                HostArray::from_mut_slice::<T>(elements).into()
            }
        }
    )*};
}

from_borrowed!([] [T], [] Vec<T>, [const N: usize] [T; N]);
