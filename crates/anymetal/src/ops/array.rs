//! Buffers with a shape and an element type, and the rules that all operations share.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use anymetal_reflect::Scalar;
use smallvec::SmallVec;

use crate::arguments::ElementType;
use crate::error::refuse;
use crate::{Argument, Buffer, Device, Element, Result};

/// A buffer seen as a row-major array of scalars. Clones share the memory.
#[derive(Clone, Debug)]
pub struct Array {
    bytes: Buffer,
    scalar: Scalar,
    shape: SmallVec<[usize; 2]>,
}

/// Prints a shape as `(2, 3)`.
pub(super) struct Shape<'a>(pub(super) &'a [usize]);

/// How an operation's result may share memory with its operands.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Aliasing {
    /// Each element may replace the one from which it is computed.
    InPlace,
    Never,
}

impl Array {
    /// The numbers in `buffer`, arranged in `shape`.
    pub fn new<T: Element>(buffer: &Buffer<T>, shape: &[usize]) -> Result<Self> {
        Self::from_bytes(&buffer.cast()?, &T::element_type(), shape)
    }

    /// The same for a type that is known only at run time.
    pub fn from_bytes(bytes: &Buffer, element: &ElementType, shape: &[usize]) -> Result<Self> {
        let &ElementType::Scalar(scalar) = element else {
            refuse!("operations take Metal's scalar types, not {element}");
        };
        let size = byte_count(scalar, shape);
        if size != bytes.len() {
            refuse!(
                "an array of {element} with shape {} takes {size} bytes, but the buffer has {}",
                Shape(shape),
                bytes.len()
            );
        }
        if size > 0 && !bytes.region.is_aligned(element.size()) {
            refuse!("the buffer is not aligned for {element}");
        }
        Ok(Self {
            bytes: bytes.clone(),
            scalar,
            shape: shape.into(),
        })
    }

    /// A new shared array of zeros.
    pub fn zeros(device: &Device, scalar: Scalar, shape: &[usize]) -> Result<Self> {
        Ok(Self {
            bytes: device.zeros(byte_count(scalar, shape))?,
            scalar,
            shape: shape.into(),
        })
    }

    /// The type of its elements.
    pub fn scalar(&self) -> Scalar {
        self.scalar
    }

    /// The length of each axis.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// Its memory.
    pub fn bytes(&self) -> &Buffer {
        &self.bytes
    }

    /// Its memory as elements of `T`, which must be their type.
    pub fn buffer<T: Element>(&self) -> Result<Buffer<T>> {
        let (held, wanted) = (self.element(), T::element_type());
        if held != wanted {
            refuse!("the array holds {held}, not {wanted}");
        }
        self.bytes.cast()
    }

    pub(super) fn device(&self) -> &Device {
        self.bytes.device()
    }

    pub(super) fn element(&self) -> ElementType {
        ElementType::Scalar(self.scalar)
    }

    pub(super) fn count(&self) -> usize {
        self.bytes.len() / self.scalar.size() as usize
    }

    pub(super) fn argument(&self) -> Argument<'static> {
        Argument::typed_buffer(&self.bytes, self.element(), None)
    }

    /// A run of its elements, with one axis.
    pub(super) fn part(&self, range: Range<usize>) -> Result<Self> {
        let size = self.scalar.size() as usize;
        Ok(Self {
            bytes: self.bytes.slice(range.start * size..range.end * size)?,
            scalar: self.scalar,
            shape: [range.len()][..].into(),
        })
    }

    /// Refuses to `verb` two arrays that differ in device or in type.
    pub(super) fn check_matches(&self, other: &Self, verb: &str) -> Result<()> {
        self.device().check_owns(other.device(), "second array")?;
        if self.scalar != other.scalar {
            let (first, second) = (self.element(), other.element());
            refuse!("cannot {verb} arrays of {first} and {second}; cast one of them");
        }
        Ok(())
    }

    /// Refuses to `verb` truth values.
    pub(super) fn check_holds_numbers(&self, verb: &str) -> Result<()> {
        if self.scalar == Scalar::Bool {
            refuse!("cannot {verb} arrays of bool; cast them to a number type");
        }
        Ok(())
    }

    fn is_clobbered_by(&self, out: &Self, aliasing: Aliasing) -> bool {
        let (read, written) = (&self.bytes.region, &out.bytes.region);
        let (read, written) = match (read.shared_addresses(), written.shared_addresses()) {
            (Some(read), Some(written)) => (read, written),
            _ if Arc::ptr_eq(&read.allocation, &written.allocation) => (
                read.offset..read.offset + read.length,
                written.offset..written.offset + written.length,
            ),
            _ => return false,
        };
        let is_in_place = aliasing == Aliasing::InPlace && read == written;
        crate::memory::overlap(&read, &written) && !is_in_place
    }
}

/// Calls `compute` with the array for a result of this type and shape: `out`, or a new array. If
/// writing `out` would clobber an operand, the result goes through a temporary array.
///
/// There is at least one operand. An empty result needs no computing.
pub(super) fn produce(
    operands: &[&Array],
    (scalar, shape): (Scalar, &[usize]),
    out: Option<&Array>,
    aliasing: Aliasing,
    compute: impl FnOnce(&Array) -> Result<()>,
) -> Result<Array> {
    let device = operands[0].device();
    let result = match out {
        None => Array::zeros(device, scalar, shape)?,
        Some(out) => {
            device.check_owns(out.device(), "output")?;
            if (out.scalar, out.shape()) != (scalar, shape) {
                refuse!(
                    "the result is {} with shape {}, but the output is {} with shape {}",
                    ElementType::Scalar(scalar),
                    Shape(shape),
                    out.element(),
                    Shape(out.shape())
                );
            }
            if operands
                .iter()
                .any(|one| one.is_clobbered_by(out, aliasing))
            {
                let temporary = produce(operands, (scalar, shape), None, aliasing, compute)?;
                super::elementwise::convert(&temporary, out)?;
                return Ok(out.clone());
            }
            out.clone()
        }
    };
    if result.count() > 0 {
        compute(&result)?;
    }
    Ok(result)
}

/// Saturates, since no buffer has that size.
fn byte_count(scalar: Scalar, shape: &[usize]) -> usize {
    let size = scalar.size() as usize;
    shape.iter().fold(size, |size, &n| size.saturating_mul(n))
}

impl fmt::Display for Shape<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lengths: Vec<_> = self.0.iter().map(usize::to_string).collect();
        let comma = if lengths.len() == 1 { "," } else { "" };
        write!(formatter, "({}{comma})", lengths.join(", "))
    }
}
