//! A back end's buffer with its bookkeeping, and byte ranges of one.

use std::any::Any;
use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use anymetal_hal::{self as hal, Storage};

use super::address_map::Registration;
use crate::schedule::{Guarded, Hold, Intent, Usage};
use crate::{Device, Error, Result};

/// Whatever keeps some host memory valid.
pub(crate) type Owner = Arc<dyn Any + Send + Sync>;

pub(crate) struct Allocation {
    pub(crate) device: Device,
    pub(crate) backend: Arc<dyn hal::Buffer>,
    pub(crate) storage: Storage,
    pub(crate) usage: Guarded<Usage>,
    /// The bytes that users can reach.
    length: usize,
    /// Declared after the back end's buffer, which points into it.
    wrapped: Option<(Option<Registration>, Owner)>,
}

impl Allocation {
    pub(crate) fn is_wrapped(&self) -> bool {
        self.wrapped.is_some()
    }
}

/// Bytes within an allocation's length.
#[derive(Clone)]
pub(crate) struct Region {
    pub(crate) allocation: Arc<Allocation>,
    pub(crate) offset: usize,
    pub(crate) length: usize,
}

impl Region {
    /// Allocates zero bytes, padded to whole words because Metal copies and fills nothing less.
    pub(crate) fn zeroed(device: &Device, length: usize, storage: Storage) -> Result<Self> {
        let padded = length
            .max(1)
            .checked_next_multiple_of(4)
            .unwrap_or(usize::MAX);
        check_length(device, padded)?;
        Ok(Self::whole(Arc::new(Allocation {
            backend: device.backend()?.allocate(padded, storage)?,
            device: device.clone(),
            usage: Guarded::new(Usage::default()),
            storage,
            length,
            wrapped: None,
        })))
    }

    /// Allocates a texture of zeros.
    pub(super) fn texels(device: &Device, descriptor: &hal::TextureDescriptor) -> Result<Self> {
        check_length(device, descriptor.length())?;
        let hal::BufferRange {
            buffer,
            offset,
            length,
        } = device.backend()?.allocate_texture(descriptor)?;
        let allocation = Arc::new(Allocation {
            backend: buffer,
            device: device.clone(),
            usage: Guarded::new(Usage::default()),
            storage: Storage::Shared,
            length: offset + length,
            wrapped: None,
        });
        Ok(Self {
            allocation,
            offset,
            length,
        })
    }

    pub(crate) fn with_contents(
        device: &Device,
        contents: &[u8],
        storage: Storage,
    ) -> Result<Self> {
        let region = Self::zeroed(device, contents.len(), storage)?;
        if !contents.is_empty() {
            // SAFETY: the buffer is this long, and nobody else has it yet.
            unsafe { region.allocation.backend.write(0, contents)? };
        }
        Ok(region)
    }

    /// # Safety
    ///
    /// As for [`Device::wrap_raw`].
    pub(crate) unsafe fn wrap(
        device: &Device,
        start: *mut u8,
        length: usize,
        owner: Owner,
    ) -> Result<Self> {
        if length == 0 {
            return Self::zeroed(device, 0, Storage::Shared);
        }
        // Two buffers over the same memory would each get a copy on some devices.
        if let Some(region) = device.addresses().find(start.addr(), length) {
            return Ok(region);
        }
        // SAFETY: the allocation keeps the owner, and work keeps the allocation.
        let backend = unsafe { Self::wrap_backend(device, start, length)? };
        Ok(Self::whole(Arc::new_cyclic(|allocation| Allocation {
            device: device.clone(),
            backend,
            storage: Storage::Shared,
            usage: Guarded::new(Usage::default()),
            length,
            wrapped: Some((
                Some(Registration::new(
                    device,
                    start.addr(),
                    length,
                    allocation.clone(),
                )),
                owner,
            )),
        })))
    }

    /// # Safety
    ///
    /// The bytes are the device's, and stay valid until `owner` is dropped.
    pub(crate) unsafe fn borrow(
        device: &Device,
        address: u64,
        length: usize,
        owner: Owner,
    ) -> Result<Self> {
        if length == 0 {
            return Self::zeroed(device, 0, Storage::Shared);
        }
        Ok(Self::whole(Arc::new(Allocation {
            // SAFETY: the allocation keeps the owner, and work keeps the allocation.
            backend: unsafe { device.backend()?.borrow(address, length)? },
            device: device.clone(),
            storage: Storage::Shared,
            usage: Guarded::new(Usage::default()),
            length,
            wrapped: Some((None, owner)),
        })))
    }

    /// Waits for the work that uses these bytes, and lets other libraries use them on the device.
    pub(crate) fn lend(&self) -> Result<()> {
        self.allocation.device.backend()?;
        let _hold = Hold::take(&self.allocation.usage, Intent::Modify)?;
        // SAFETY: the hold keeps everyone else away.
        Ok(unsafe { self.allocation.backend.lend() }?)
    }

    /// # Safety
    ///
    /// As for [`hal::Device::wrap`].
    pub(crate) unsafe fn wrap_backend(
        device: &Device,
        start: *mut u8,
        length: usize,
    ) -> Result<Arc<dyn hal::Buffer>> {
        check_length(device, length)?;
        let start =
            NonNull::new(start).ok_or_else(|| Error::argument("the memory's address is null"))?;
        // SAFETY: the caller's promise is the same.
        Ok(unsafe { device.backend()?.wrap(start, length)? })
    }

    pub(crate) fn whole(allocation: Arc<Allocation>) -> Self {
        Self {
            offset: 0,
            length: allocation.length,
            allocation,
        }
    }

    /// The bytes from `offset` for `length`, if they lie within this region.
    pub(crate) fn part(&self, offset: usize, length: usize) -> Option<Self> {
        (offset.checked_add(length)? <= self.length).then(|| Self {
            allocation: Arc::clone(&self.allocation),
            offset: self.offset + offset,
            length,
        })
    }

    /// The length with the allocation's padding, if the region reaches it.
    pub(crate) fn padded_length(&self) -> usize {
        let end = self.offset + self.length;
        let has_padding = end == self.allocation.length && !self.allocation.is_wrapped();
        if has_padding {
            end.next_multiple_of(4) - self.offset
        } else {
            self.length
        }
    }

    pub(crate) fn is_aligned(&self, alignment: usize) -> bool {
        self.addresses().start.is_multiple_of(alignment as u64)
    }

    /// Where the device sees these bytes.
    pub(crate) fn addresses(&self) -> Range<u64> {
        let start = self.allocation.backend.address() + self.offset as u64;
        start..start + self.length as u64
    }

    pub(crate) fn range(&self) -> hal::BufferRange {
        hal::BufferRange {
            buffer: Arc::clone(&self.allocation.backend),
            // An empty range at the very end would be out of bounds for Metal.
            offset: if self.length == 0 { 0 } else { self.offset },
            length: self.length,
        }
    }

    /// Waits until the host may touch these bytes.
    pub(super) fn hold(&self, intent: Intent) -> Result<Hold<'_>> {
        if self.allocation.storage == Storage::Private {
            return Err(Error::argument(
                "the host cannot reach a buffer with private storage; copy to or from a shared buffer with a blit",
            ));
        }
        self.allocation.device.backend()?;
        Hold::take(&self.allocation.usage, intent)
    }
}

fn check_length(device: &Device, length: usize) -> Result<()> {
    let limit = device.limits().max_buffer_length;
    if length > limit {
        let id = device.id();
        return Err(Error::device(format!(
            "a buffer of {length} bytes is too large: the device `{id}` allows {limit}"
        )));
    }
    Ok(())
}
