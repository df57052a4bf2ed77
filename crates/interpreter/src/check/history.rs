//! The earlier accesses that a later one may race with, kept in shadow cells as in ThreadSanitizer.
//!
//! Each cell of memory has a fixed number of slots for accesses. Pages of cells are allocated when
//! first touched, their cells are as wide as the accesses allow, and each kind of slot is allocated
//! separately. A buffer that is only written thus costs one record for each element.

use rustc_hash::FxHashMap;

use super::happens_before::{AccessKind, AccessRecord, Epoch, HappensBefore, Qualifier};

const PAGE_BYTES: u64 = 1024;
const MAX_CELL_BYTES: u64 = 16;

/// The last write that is not atomic.
const WRITE: usize = 0;
/// The last lanes that raced with that write benignly, by storing the same value.
const REPEAT: usize = 1;
/// Two slots suffice: if several threads have read, a writer differs from at least one of two.
const READS: [usize; 2] = [2, 3];
const ATOMIC_WRITES: [usize; 2] = [4, 5];

/// An earlier access that races with the present one.
pub(super) struct Race {
    /// Only the lanes that race.
    pub earlier: AccessRecord,
    /// The first byte that both touch.
    pub address: u64,
}

/// The accesses to one kind of memory.
#[derive(Default)]
pub(super) struct AccessHistory {
    pages: FxHashMap<u64, Page>,
    /// The latest release that was made through the atomic at each address.
    releases: FxHashMap<u64, Epoch>,
}

impl AccessHistory {
    pub fn clear(&mut self) {
        self.pages.clear();
        self.releases.clear();
    }

    /// Models an atomic access: a read observes the last release through that address, and a write
    /// publishes one.
    pub fn synchronise(
        &mut self,
        happens_before: &mut HappensBefore,
        address: u64,
        reader: Option<u32>,
        writes: bool,
    ) {
        if let (Some(thread), Some(&release)) = (reader, self.releases.get(&address)) {
            happens_before.observe(thread, release);
        }
        if let Some(release) = happens_before.release().filter(|_| writes) {
            self.releases.insert(address, release);
        }
    }

    /// Adds an access, and gives a race that it is part of. For a write, `is_silent_store` tells
    /// whether the memory already holds the value.
    #[inline(always)]
    pub fn add(
        &mut self,
        happens_before: &HappensBefore,
        access: &AccessRecord,
        mut address: u64,
        size: u64,
        is_silent_store: &dyn Fn() -> bool,
    ) -> Option<Race> {
        let end = address + size;
        let width = (address | size | MAX_CELL_BYTES).trailing_zeros();
        let mut race = None;
        while address < end {
            let page = self
                .pages
                .entry(address / PAGE_BYTES)
                .or_insert_with(|| Page {
                    shift: width,
                    slots: Default::default(),
                });
            if width < page.shift {
                page.narrow(width);
            }
            let page_end = end.min((address / PAGE_BYTES + 1) * PAGE_BYTES);
            while address < page_end {
                let cell = ((address % PAGE_BYTES) >> page.shift) as usize;
                let conflict = match (access.kind, access.qualifier) {
                    (AccessKind::Read, _) => page.read(happens_before, cell, access),
                    (AccessKind::Write, Qualifier::Atomic) => {
                        page.update(happens_before, cell, access)
                    }
                    (AccessKind::Write, _) => {
                        page.write(happens_before, cell, access, is_silent_store)
                    }
                };
                if let (None, Some(earlier)) = (&race, conflict) {
                    race = Some(Race { earlier, address });
                }
                address += 1 << page.shift;
            }
        }
        race
    }
}

struct Page {
    /// The logarithm of the bytes in a cell.
    shift: u32,
    /// For each slot, a record for every cell, or none at all.
    slots: [Vec<AccessRecord>; 6],
}

impl Page {
    #[cold]
    fn narrow(&mut self, shift: u32) {
        let parts = 1 << (self.shift - shift);
        for slot in &mut self.slots {
            let mut split = Vec::with_capacity(slot.len() * parts);
            split.extend(
                slot.iter()
                    .flat_map(|&record| std::iter::repeat_n(record, parts)),
            );
            *slot = split;
        }
        self.shift = shift;
    }

    #[inline(always)]
    fn slot(&mut self, slot: usize, cell: usize) -> &mut AccessRecord {
        if self.slots[slot].is_empty() {
            self.slots[slot] = vec![AccessRecord::default(); (PAGE_BYTES >> self.shift) as usize];
        }
        &mut self.slots[slot][cell]
    }

    /// The lanes in a slot that race with `access`, if one of the two is a write.
    #[inline(always)]
    fn conflict(
        &self,
        happens_before: &HappensBefore,
        slot: usize,
        cell: usize,
        access: &AccessRecord,
    ) -> Option<AccessRecord> {
        let earlier = self.slots[slot].get(cell)?;
        let lanes = happens_before.unordered(earlier, access);
        let both_atomic = [earlier.qualifier, access.qualifier] == [Qualifier::Atomic; 2];
        (lanes != 0 && !both_atomic).then_some(AccessRecord { lanes, ..*earlier })
    }

    #[inline(always)]
    fn conflict_among(
        &self,
        happens_before: &HappensBefore,
        [first, second]: [usize; 2],
        cell: usize,
        access: &AccessRecord,
    ) -> Option<AccessRecord> {
        self.slots[first].first()?;
        let conflict = |slot| self.conflict(happens_before, slot, cell, access);
        conflict(first).or_else(|| conflict(second))
    }

    /// The last write, unless it or one of its repeats happens before `access`.
    #[inline(always)]
    fn conflicting_write(
        &self,
        happens_before: &HappensBefore,
        cell: usize,
        access: &AccessRecord,
    ) -> Option<AccessRecord> {
        let write = self.conflict(happens_before, WRITE, cell, access)?;
        let repeat = self.slots[REPEAT].get(cell);
        let follows_repeat =
            repeat.is_some_and(|repeat| happens_before.unordered(repeat, access) != repeat.lanes);
        (!follows_repeat).then_some(write)
    }

    #[inline(always)]
    fn read(
        &mut self,
        happens_before: &HappensBefore,
        cell: usize,
        access: &AccessRecord,
    ) -> Option<AccessRecord> {
        self.remember(happens_before, READS, cell, access);
        self.conflicting_write(happens_before, cell, access)
            .or_else(|| self.conflict_among(happens_before, ATOMIC_WRITES, cell, access))
    }

    fn update(
        &mut self,
        happens_before: &HappensBefore,
        cell: usize,
        access: &AccessRecord,
    ) -> Option<AccessRecord> {
        self.remember(happens_before, ATOMIC_WRITES, cell, access);
        self.conflict_among(happens_before, [WRITE, REPEAT], cell, access)
            .or_else(|| self.conflict_among(happens_before, READS, cell, access))
    }

    fn write(
        &mut self,
        happens_before: &HappensBefore,
        cell: usize,
        access: &AccessRecord,
        is_silent_store: &dyn Fn() -> bool,
    ) -> Option<AccessRecord> {
        let atomic = self.conflict_among(happens_before, ATOMIC_WRITES, cell, access);
        let write = self.conflict_among(happens_before, [WRITE, REPEAT], cell, access);
        if write.is_some() && is_silent_store() {
            merge(self.slot(REPEAT, cell), access);
            return atomic;
        }
        *self.slot(WRITE, cell) = *access;
        if let Some(repeat) = self.slots[REPEAT].get_mut(cell) {
            *repeat = AccessRecord::default();
        }
        write
            .or(atomic)
            .or_else(|| self.conflict_among(happens_before, READS, cell, access))
    }

    /// Records an access in one of two slots. The first keeps its record until an access subsumes
    /// it: one that happens after it, and races with whatever it would.
    #[inline(always)]
    fn remember(
        &mut self,
        happens_before: &HappensBefore,
        [first, second]: [usize; 2],
        cell: usize,
        access: &AccessRecord,
    ) {
        let kept = self.slot(first, cell);
        let is_as_strict =
            access.qualifier == Qualifier::Plain || access.qualifier == kept.qualifier;
        if kept.lanes == 0
            || kept.differs_only_in_lanes(access)
            || is_as_strict && happens_before.unordered(kept, access) == 0
        {
            merge(kept, access);
        } else {
            merge(self.slot(second, cell), access);
        }
    }
}

/// Adds an access's lanes to a record that is otherwise equal, or else replaces the record.
#[inline(always)]
fn merge(record: &mut AccessRecord, access: &AccessRecord) {
    if record.differs_only_in_lanes(access) {
        record.lanes |= access.lanes;
    } else {
        *record = *access;
    }
}
