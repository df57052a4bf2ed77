//! Looks into DLPack's capsules. `anymetal._exchange` makes sense of what they say.
//!
//! A capsule is never consumed: whoever keeps it keeps the tensor's memory alive.

use std::ffi::c_void;
use std::slice;

use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::error::refuse;

const READ_ONLY: u64 = 1;

/// `DLTensor`.
#[repr(C)]
struct Tensor {
    data: *mut c_void,
    device: [i32; 2],
    rank: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

/// `DLManagedTensorVersioned`. The older `DLManagedTensor` starts with its tensor.
#[repr(C)]
struct Versioned {
    version: [u32; 2],
    _manager: [*mut c_void; 2],
    flags: u64,
    tensor: Tensor,
}

/// The tensor in a capsule, and its flags.
fn open(capsule: &Bound<'_, PyCapsule>) -> PyResult<(*mut Tensor, u64)> {
    if let Ok(pointer) = capsule.pointer_checked(Some(c"dltensor")) {
        return Ok((pointer.cast().as_ptr(), 0));
    }
    let whole: *mut Versioned = capsule
        .pointer_checked(Some(c"dltensor_versioned"))?
        .cast()
        .as_ptr();
    // SAFETY: by the capsule's name it starts with a version, which says whether the rest is known.
    unsafe {
        match (*whole).version {
            [1, _] => Ok((&raw mut (*whole).tensor, (*whole).flags)),
            [major, _] => refuse!("DLPack {major} is not supported"),
        }
    }
}

/// Kind of device, address, whether it is read-only, (code, bits, lanes), shape, and any strides in
/// elements.
type Description = (i32, usize, bool, (u8, u8, u16), Vec<i64>, Option<Vec<i64>>);

/// What a capsule's tensor is.
#[pyfunction]
pub(crate) fn _describe_tensor(capsule: &Bound<'_, PyCapsule>) -> PyResult<Description> {
    let (tensor, flags) = open(capsule)?;
    // SAFETY: the capsule keeps its tensor alive.
    let tensor = unsafe { &*tensor };
    let per_axis = |numbers: *const i64| {
        let rank = usize::try_from(tensor.rank)
            .ok()
            .filter(|_| !numbers.is_null())?;
        // SAFETY: DLPack has one number for each axis there.
        Some(unsafe { slice::from_raw_parts(numbers, rank) }.to_vec())
    };
    Ok((
        tensor.device[0],
        (tensor.data.expose_provenance()).wrapping_add(tensor.byte_offset as usize),
        flags & READ_ONLY != 0,
        (tensor.code, tensor.bits, tensor.lanes),
        per_axis(tensor.shape).unwrap_or_default(),
        per_axis(tensor.strides),
    ))
}

/// Gives a capsule that NumPy has just made a device and a type that NumPy does not know.
#[pyfunction]
pub(crate) fn _relabel_tensor(
    capsule: &Bound<'_, PyCapsule>,
    device: [i32; 2],
    code: Option<u8>,
) -> PyResult<()> {
    // SAFETY: the capsule keeps its tensor alive, and nobody else has seen it yet.
    let tensor = unsafe { &mut *open(capsule)?.0 };
    tensor.device = device;
    tensor.code = code.unwrap_or(tensor.code);
    Ok(())
}
