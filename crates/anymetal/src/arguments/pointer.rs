//! A buffer with the type of its elements, as a parameter or a pointer inside one takes it.

use std::fmt;
use std::sync::Arc;

use anymetal_reflect::{DataType, TensorType};
use smallvec::SmallVec;

use super::{Element, ElementType};
use crate::memory::{Region, TensorShape};
use crate::{Buffer, Tensor};

/// A buffer as the [`Value`](crate::Value) of a pointer.
#[derive(Clone)]
pub struct Pointer {
    pub(crate) region: Region,
    pub(super) element: ElementType,
    last_axis: Option<usize>,
    /// Its axes, outermost first, if a binding gave them.
    pub(super) shape: SmallVec<[usize; 3]>,
}

impl Pointer {
    pub(super) fn new<T>(
        buffer: &Buffer<T>,
        element: ElementType,
        last_axis: Option<usize>,
    ) -> Self {
        Self {
            region: buffer.region.clone(),
            element,
            last_axis,
            shape: SmallVec::new(),
        }
    }

    /// A buffer of bytes that stands for an array of `element` with these axes, outermost first.
    /// It suits a pointer, and a tensor with the same extents in reverse.
    pub fn shaped(buffer: &Buffer, element: ElementType, shape: &[usize]) -> Self {
        Self {
            shape: shape.into(),
            ..Self::new(buffer, element, shape.last().copied())
        }
    }

    /// Its array as a tensor of this type.
    pub(crate) fn as_tensor(&self, wanted: &TensorType) -> Result<Tensor, String> {
        self.check_elements(&DataType::scalar(wanted.element))?;
        TensorShape::of_array(wanted, &self.shape, self.region.length)
            .and_then(|shape| Tensor::new(&self.region, shape))
            .map_err(|error| error.to_string())
    }

    pub(super) fn of<T: Element>(buffer: &Buffer<T>) -> Self {
        Self::new(buffer, T::element_type(), T::LAST_AXIS)
    }

    /// Checks that its elements suit a pointer to `target`.
    pub(super) fn check_elements(&self, target: &DataType) -> Result<(), String> {
        self.element
            .check(target, self.last_axis, self.region.length)
    }

    /// Its address, if it suits a pointer to `target`.
    pub(super) fn address(&self, target: Option<&DataType>) -> Result<u64, String> {
        if let Some(target) = target {
            self.check_elements(target)?;
            check_aligned(&self.region, target.alignment as usize)?;
        }
        Ok(self.region.addresses().start)
    }
}

pub(super) fn check_aligned(region: &Region, alignment: usize) -> Result<(), String> {
    if !region.is_aligned(alignment) {
        let offset = region.offset;
        return Err(format!(
            "the buffer is misaligned: it starts at offset {offset}, but must be aligned to {alignment} bytes"
        ));
    }
    Ok(())
}

impl PartialEq for Pointer {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.region.allocation, &other.region.allocation)
            && self.region.addresses() == other.region.addresses()
    }
}

impl fmt::Debug for Pointer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Pointer({:#x?})", self.region.addresses())
    }
}
