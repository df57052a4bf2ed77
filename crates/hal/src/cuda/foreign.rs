//! Finds out where another library's memory is.

use std::ptr;

use cudarc::driver::result::{ctx, device, stream};
use cudarc::driver::sys::{self, CUpointer_attribute as Attribute};

use super::context::Context;
use super::driver;
use crate::{Error, Result};

/// The number of the GPU that has `address`, once `stream` has done its work.
///
/// # Safety
///
/// The stream is live, or stands for a default stream.
pub(crate) unsafe fn locate(address: u64, stream: Option<usize>) -> Result<usize> {
    let _guard = driver::guard()?;
    let (mut memory_type, mut ordinal) = (0_u32, -1_i32);
    let mut attributes = [
        Attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
        Attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
    ];
    let mut answers = [(&raw mut memory_type).cast(), (&raw mut ordinal).cast()];
    // SAFETY: each attribute has 32 bits, and any address may be asked about.
    unsafe {
        sys::cuPointerGetAttributes(2, attributes.as_mut_ptr(), answers.as_mut_ptr(), address)
    }
    .result()?;
    // Memory that CUDA does not know has no type.
    let (1.., Ok(index)) = (memory_type, usize::try_from(ordinal)) else {
        return Err(Error::Argument(format!(
            "no GPU has memory at the address {address:#x}"
        )));
    };
    if let Some(handle) = stream {
        // A default stream is that of this thread's context, so one that it has must stay current.
        let _current = match ctx::get_current()? {
            Some(_) => None,
            None => Some(Context::of(device::get(ordinal)?)?.enter()?),
        };
        // SAFETY: by this function's contract.
        unsafe { stream::synchronize(ptr::with_exposed_provenance_mut(handle)) }?;
    }
    Ok(index)
}
