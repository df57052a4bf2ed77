//! Ownership of Metal's objects.

use std::mem::ManuallyDrop;
use std::ops::Deref;

use objc2::Message;
use objc2::rc::{Retained, autoreleasepool};
use objc2::runtime::ProtocolObject;

use crate::{Error, Result};

/// An object with the protocol `P` that any thread may hold, and that is released inside a pool.
pub(super) struct Object<P: ?Sized>(ManuallyDrop<Retained<ProtocolObject<P>>>);

// SAFETY: devices, queues, libraries and pipelines are documented as thread-safe. Buffers are only
// asked for their contents and bound, and a command buffer is used by one thread at a time.
unsafe impl<P: ?Sized> Send for Object<P> {}
// SAFETY: as above.
unsafe impl<P: ?Sized> Sync for Object<P> {}

impl<P: ?Sized> From<Retained<ProtocolObject<P>>> for Object<P> {
    fn from(object: Retained<ProtocolObject<P>>) -> Self {
        Self(ManuallyDrop::new(object))
    }
}

impl<P: ?Sized> Clone for Object<P> {
    fn clone(&self) -> Self {
        self.retain().into()
    }
}

impl<P: ?Sized> Deref for Object<P> {
    type Target = ProtocolObject<P>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<P: ?Sized> Drop for Object<P> {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        autoreleasepool(|_| unsafe { ManuallyDrop::drop(&mut self.0) });
    }
}

/// Takes what Metal made, or reports that it gave nil for `what`.
pub(super) fn created<P: ?Sized>(
    object: Option<Retained<ProtocolObject<P>>>,
    what: &str,
) -> Result<Object<P>> {
    object
        .map(Object::from)
        .ok_or_else(|| Error::Device(format!("Metal could not create {what}")))
}
