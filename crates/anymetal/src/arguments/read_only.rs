//! Notices a kernel that casts `const` away and writes to what was only lent for reading. It gets a
//! copy, so the write would otherwise be lost without a word.

use anymetal_hal::{self as hal, InlineBytes};

use crate::kernel::Slot;
use crate::memory::Region;

/// The copy of a value that its kernel's code may write.
pub(crate) struct ValueCopy {
    pub(super) region: Region,
    pub(super) original: InlineBytes,
    pub(super) complaint: String,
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
            return Err(hal::Error::Kernel(self.complaint.clone()));
        }
        Ok(())
    }
}

/// What to say if the argument for `slot` is changed.
pub(super) fn complaint(slot: Slot<'_>) -> String {
    format!(
        "kernel `{}` cast `const` away and wrote to `{}`, whose argument is read-only; the write had \
         no effect",
        slot.pipeline.name(),
        slot.parameter.name
    )
}
