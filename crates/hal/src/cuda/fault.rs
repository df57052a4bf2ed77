//! Where a batch records its first dropped write.
//!
//! Each batch in flight has a record in pinned host memory that the GPU writes directly, so
//! checking for a fault needs no copy. Threads elect the one that writes it with an atomic on a
//! word of device memory, which is far faster than atomics on host memory.

use std::ptr;

use anymetal_codegen::Fault;
use anymetal_codegen::ptx::Launch;
use cudarc::driver::{result, sys};

use super::context::{Context, Current, Handle};
use super::memory::DeviceMemory;
use crate::Result;

const RECORDS_PER_BLOCK: usize = 128;

/// The records of one queue.
pub(super) struct FaultRecords {
    claim: DeviceMemory,
    last_ticket: u64,
    blocks: Vec<Block>,
    free: Vec<Handle<*mut Fault>>,
}

/// The record of one batch, valid for as long as its [`FaultRecords`].
pub(super) struct FaultRecord {
    fault: Handle<*mut Fault>,
    claim: u64,
    ticket: u64,
}

/// Pinned host memory, which has the same address on the device.
struct Block {
    context: &'static Context,
    start: Handle<*mut Fault>,
}

impl FaultRecords {
    pub fn new(current: &Current) -> Result<Self> {
        Ok(Self {
            claim: DeviceMemory::zeroed(current, size_of::<u64>())?,
            last_ticket: 0,
            blocks: Vec::new(),
            free: Vec::new(),
        })
    }

    /// An empty record.
    pub fn take(&mut self, current: &Current) -> Result<FaultRecord> {
        let fault = match self.free.pop() {
            Some(fault) => fault,
            None => self.grow(current)?,
        };
        // SAFETY: the record is in one of our blocks, and no batch has it.
        unsafe { fault.0.write(Fault::default()) };
        self.last_ticket += 1;
        Ok(FaultRecord {
            fault,
            claim: self.claim.address,
            ticket: self.last_ticket,
        })
    }

    /// Recycles the record of a finished batch. Gives its fault, if any, with the position of the
    /// command that caused it.
    pub fn release(&mut self, record: FaultRecord) -> Option<(usize, Fault)> {
        self.free.push(record.fault);
        // SAFETY: the record is in one of our blocks, and the GPU has done with it.
        let fault = unsafe { ptr::read_volatile(record.fault.0) };
        Some((fault.claimed.checked_sub(1)? as usize, fault))
    }

    /// Adds a block, and keeps its first record off the free list for the caller.
    fn grow(&mut self, current: &Current) -> Result<Handle<*mut Fault>> {
        let bytes = RECORDS_PER_BLOCK * size_of::<Fault>();
        // SAFETY: the memory is written before it is read.
        let start = unsafe { result::malloc_host(bytes, sys::CU_MEMHOSTALLOC_DEVICEMAP) }?;
        let start = Handle(start.cast::<Fault>());
        self.blocks.push(Block {
            context: current.context,
            start,
        });
        let others = (1..RECORDS_PER_BLOCK).map(|index| Handle(start.0.wrapping_add(index)));
        self.free.extend(others);
        Ok(start)
    }
}

impl FaultRecord {
    /// A launch that reports to this record as the command at `position`, and is otherwise blank.
    pub fn launch(&self, position: usize) -> Launch {
        Launch {
            tag: position as u32 + 1,
            fault: self.fault.0.expose_provenance() as u64,
            claim: self.claim,
            ticket: self.ticket,
            ..Launch::default()
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: `grow` allocated it, and its queue has no batch running.
        let free = |_: &_| unsafe { result::free_host(self.start.0.cast()) };
        self.context.release(free);
    }
}
