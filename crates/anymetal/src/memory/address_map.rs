//! Maps host addresses to buffers. If a view of a buffer is passed to a kernel as a host array, the
//! kernel then gets the buffer itself rather than a second copy.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use super::{Allocation, Region};
use crate::Device;

/// The start of an allocation's host memory, and a number that tells its registrations apart.
type Key = (usize, u64);
type Entries = BTreeMap<Key, (usize, Weak<Allocation>)>;

/// One device's allocations whose host memory is exposed.
#[derive(Default)]
pub(crate) struct AddressMap {
    entries: Mutex<Entries>,
    registrations: AtomicU64,
}

impl AddressMap {
    /// The part of an allocation that has exactly these bytes.
    pub(crate) fn find(&self, address: usize, length: usize) -> Option<Region> {
        let (offset, allocation) = {
            let entries = self.entries();
            let (&(start, _), (exposed, allocation)) =
                entries.range(..=(address, u64::MAX)).next_back()?;
            (address - start < *exposed).then(|| (address - start, allocation.upgrade()))?
        };
        Region::whole(allocation?).part(offset, length)
    }

    /// The allocations that have any of these bytes.
    pub(crate) fn overlapping(&self, addresses: &Range<usize>) -> Vec<Arc<Allocation>> {
        let entries = self.entries();
        let earlier = entries.range(..(addresses.end, 0));
        earlier
            .filter(|((start, _), (exposed, _))| addresses.start < start + exposed)
            .filter_map(|(_, (_, allocation))| allocation.upgrade())
            .collect()
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Keeps an allocation in its device's map.
pub(super) struct Registration {
    device: Device,
    key: Key,
}

impl Registration {
    pub(super) fn new(
        device: &Device,
        start: usize,
        length: usize,
        allocation: Weak<Allocation>,
    ) -> Self {
        let map = device.addresses();
        let key = (start, map.registrations.fetch_add(1, Ordering::Relaxed));
        map.entries().insert(key, (length, allocation));
        Self {
            device: device.clone(),
            key,
        }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.device.addresses().entries().remove(&self.key);
    }
}
