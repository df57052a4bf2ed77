//! Detects a kernel that casts `const` away and writes to a read-only argument. The kernel has only
//! a copy, so the write would otherwise be lost silently.

use anymetal_hal::{self as hal, InlineBytes};

use crate::kernel::Slot;
use crate::memory::Region;

/// The copy of a value that its kernel's code may write.
pub(crate) struct ValueCopy {
    pub(super) region: Region,
    pub(super) original: InlineBytes,
    pub(super) read_only_error: String,
}

impl ValueCopy {
    /// # Safety
    ///
    /// Its dispatch is finished.
    pub(crate) unsafe fn check(&self) -> hal::Result<()> {
        let mut now = self.original.clone();
        // SAFETY: the buffer has this length, and nothing writes it any more.
        unsafe { self.region.allocation.backend.read(0, &mut now)? };
        if now != self.original {
            return Err(hal::Error::Kernel(self.read_only_error.clone()));
        }
        Ok(())
    }
}

/// The error message for a kernel that modifies the argument of `slot`.
pub(super) fn read_only_error(slot: Slot<'_>) -> String {
    format!(
        "kernel `{}` cast `const` away and wrote to `{}` ({}), whose argument is read-only; the \
         write had no effect",
        slot.pipeline.name(),
        slot.parameter.name,
        slot.parameter.type_name
    )
}
