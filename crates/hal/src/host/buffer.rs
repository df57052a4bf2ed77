//! Host memory as a buffer. Kernels and views use the same bytes, so there is nothing to keep
//! coherent.

use std::ptr::{self, NonNull};

use super::Memory;
use crate::{Access, Buffer, Result};

impl Buffer for Memory {
    fn address(&self) -> u64 {
        self.start().as_ptr().expose_provenance() as u64
    }

    unsafe fn open_view(&self, access: Access) -> Result<NonNull<u8>> {
        if access == Access::ReadWrite {
            self.expose();
        }
        Ok(self.start())
    }

    unsafe fn lend(&self) -> Result<()> {
        self.expose();
        Ok(())
    }

    fn close_view(&self, _: Access) {}

    unsafe fn read(&self, offset: usize, destination: &mut [u8]) -> Result<()> {
        // SAFETY: the caller keeps the range in bounds and free of writers.
        unsafe {
            ptr::copy(
                self.start().as_ptr().add(offset),
                destination.as_mut_ptr(),
                destination.len(),
            )
        };
        Ok(())
    }

    unsafe fn write(&self, offset: usize, source: &[u8]) -> Result<()> {
        self.record_write(offset, source.len());
        // SAFETY: the caller keeps the range in bounds and free of other users.
        unsafe {
            ptr::copy(
                source.as_ptr(),
                self.start().as_ptr().add(offset),
                source.len(),
            )
        };
        Ok(())
    }
}
