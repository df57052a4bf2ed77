//! Reads and patches DLPack's capsules for `anymetal._exchange`.
//!
//! A capsule is never consumed: whoever keeps it keeps the tensor's memory alive. So only
//! `dlpark`'s struct definitions are used, and none of its owning types.

use std::slice;

use dlpark::DlpackFlags;
use dlpark::ffi::{DLManagedTensorVersioned, DLTensor};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::error::refuse;

/// The tensor in a capsule, and its flags.
fn open(capsule: &Bound<'_, PyCapsule>) -> PyResult<(*mut DLTensor, DlpackFlags)> {
    if let Ok(pointer) = capsule.pointer_checked(Some(c"dltensor")) {
        // The unversioned `DLManagedTensor` starts with its tensor.
        return Ok((pointer.cast().as_ptr(), DlpackFlags::empty()));
    }
    let whole: *mut DLManagedTensorVersioned = capsule
        .pointer_checked(Some(c"dltensor_versioned"))?
        .cast()
        .as_ptr();
    // SAFETY: by the capsule's name it starts with a version, which says whether the rest is known.
    unsafe {
        match (*whole).version.major {
            1 => Ok((&raw mut (*whole).dl_tensor, (*whole).flags)),
            major => refuse!("DLPack {major} is not supported"),
        }
    }
}

/// Kind of device, address, whether it is read-only, (code, bits, lanes), shape, and any strides in
/// elements.
type Description = (u32, usize, bool, (u8, u8, u16), Vec<i64>, Option<Vec<i64>>);

/// What a capsule's tensor is.
#[pyfunction]
pub(crate) fn _describe_tensor(capsule: &Bound<'_, PyCapsule>) -> PyResult<Description> {
    let (tensor, flags) = open(capsule)?;
    // SAFETY: the capsule keeps its tensor alive.
    let tensor = unsafe { &*tensor };
    let per_axis = |numbers: *const i64| {
        let rank = usize::try_from(tensor.ndim)
            .ok()
            .filter(|_| !numbers.is_null())?;
        // SAFETY: DLPack has one number for each axis there.
        Some(unsafe { slice::from_raw_parts(numbers, rank) }.to_vec())
    };
    Ok((
        tensor.device.device_type.0,
        (tensor.data.expose_provenance()).wrapping_add(tensor.byte_offset as usize),
        flags.contains(DlpackFlags::READ_ONLY),
        (tensor.dtype.code.0, tensor.dtype.bits, tensor.dtype.lanes),
        per_axis(tensor.shape).unwrap_or_default(),
        per_axis(tensor.strides),
    ))
}

/// Gives a capsule that NumPy has just made a device and a type that NumPy does not know.
#[pyfunction]
pub(crate) fn _relabel_tensor(
    capsule: &Bound<'_, PyCapsule>,
    device: (u32, i32),
    code: Option<u8>,
) -> PyResult<()> {
    // SAFETY: the capsule keeps its tensor alive, and nobody else has seen it yet.
    let tensor = unsafe { &mut *open(capsule)?.0 };
    (tensor.device.device_type.0, tensor.device.device_id) = device;
    tensor.dtype.code.0 = code.unwrap_or(tensor.dtype.code.0);
    Ok(())
}
