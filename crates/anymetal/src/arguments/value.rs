//! Values whose Metal type is decided by the parameter that receives them.

use half::{bf16, f16};

use super::{Element, Pointer};
use crate::{Buffer, Sampler, Tensor, Texture};

/// A number, a resource, a list or a record, to be converted to the type that a kernel declares.
///
/// Numbers, references to resources, and arrays and vectors of values convert to it. A value that
/// does not fit is refused.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Value {
    /// A truth value, which is also the number 0 or 1.
    Bool(bool),
    /// An integer.
    Int(i128),
    /// A real number. An integer type takes it only if it is whole.
    Float(f64),
    /// The components of a vector, the columns of a matrix, or the elements of an array.
    List(Vec<Value>),
    /// The fields of a struct, by name.
    Record(Vec<(String, Value)>),
    /// A buffer, for a pointer. The number 0 is the null pointer.
    Pointer(Pointer),
    /// A texture. The number 0 is the null one.
    Texture(Texture),
    /// A sampler.
    Sampler(Sampler),
    /// A tensor.
    Tensor(Tensor),
}

impl Value {
    /// The fields of a struct, by name.
    pub fn record<N: Into<String>>(fields: impl IntoIterator<Item = (N, Self)>) -> Self {
        Self::Record(
            fields
                .into_iter()
                .map(|(name, value)| (name.into(), value))
                .collect(),
        )
    }

    pub(super) fn is_resource(&self) -> bool {
        matches!(
            self,
            Self::Pointer(_) | Self::Texture(_) | Self::Sampler(_) | Self::Tensor(_)
        )
    }

    /// The numbers and resources within it.
    pub(super) fn leaves(&self) -> usize {
        match self {
            Self::List(items) => items.iter().map(Self::leaves).sum(),
            Self::Record(fields) => fields.iter().map(|(_, field)| field.leaves()).sum(),
            _ => 1,
        }
    }

    /// How a message refers to its type.
    pub(super) fn describe_type(&self) -> String {
        match self {
            Self::Bool(_) => "a bool".to_owned(),
            Self::Int(_) => "an integer".to_owned(),
            Self::Float(_) => "a floating-point number".to_owned(),
            _ => self.describe(),
        }
    }

    /// How a message refers to it.
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Bool(value) => value.to_string(),
            Self::Int(value) => value.to_string(),
            Self::Float(value) => format!("{value:?}"),
            Self::List(items) => format!("a sequence of {}", items.len()),
            Self::Record(_) => "named fields".to_owned(),
            Self::Pointer(buffer) => format!("a buffer of {}", buffer.element),
            Self::Texture(it) => format!("a {} texture of {}", it.kind(), it.format()),
            Self::Sampler(_) => "a sampler".to_owned(),
            Self::Tensor(_) => "a tensor".to_owned(),
        }
    }
}

macro_rules! from_numbers {
    ($variant:ident: $($number:ty),*) => {$(
        impl From<$number> for Value {
            fn from(number: $number) -> Self {
                Self::$variant(number.into())
            }
        }
    )*};
}

from_numbers!(Bool: bool);
from_numbers!(Int: i8, u8, i16, u16, i32, u32, i64, u64);
from_numbers!(Float: f16, bf16, f32, f64);

impl<T: Element> From<&Buffer<T>> for Value {
    fn from(buffer: &Buffer<T>) -> Self {
        Self::Pointer(Pointer::of(buffer))
    }
}

macro_rules! from_resources {
    ($($resource:ident),*) => {$(
        impl From<&$resource> for Value {
            fn from(resource: &$resource) -> Self {
                Self::$resource(resource.clone())
            }
        }
    )*};
}

from_resources!(Texture, Sampler, Tensor);

impl From<usize> for Value {
    fn from(number: usize) -> Self {
        Self::Int(number as i128)
    }
}

impl From<isize> for Value {
    fn from(number: isize) -> Self {
        Self::Int(number as i128)
    }
}

impl<T: Into<Self>, const N: usize> From<[T; N]> for Value {
    fn from(items: [T; N]) -> Self {
        Vec::from(items).into()
    }
}

impl<T: Into<Self>> From<Vec<T>> for Value {
    fn from(items: Vec<T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }
}
