//! The accesses that a later one may race with.
//!
//! Memory is divided into cells, each of which remembers a fixed number of accesses. Pages of cells
//! are made when first touched, their cells are as wide as the accesses allow, and each kind of
//! slot is allocated apart. A buffer that is only written thus costs one record for each element.

use rustc_hash::FxHashMap;

use super::order::{Action, Manner, Moment, Order, Record};

const PAGE: u64 = 1024;
const WIDEST_CELL: u64 = 16;

/// The last write that is not atomic.
const WRITE: usize = 0;
/// The last lanes that raced with that write, but harmlessly, by writing the same value.
const REPEAT: usize = 1;
/// Two slots are enough to hold two threads if there are two, and a write is by at most one of
/// them.
const READS: [usize; 2] = [2, 3];
const ATOMIC_WRITES: [usize; 2] = [4, 5];

/// An earlier access that races with the present one.
pub(super) struct Race {
    /// Only the lanes that race.
    pub earlier: Record,
    /// The first byte that both touch.
    pub address: u64,
}

/// The accesses to one kind of memory.
#[derive(Default)]
pub(super) struct History {
    pages: FxHashMap<u64, Page>,
    /// The latest release that was made through the atomic at each address.
    releases: FxHashMap<u64, Moment>,
}

impl History {
    pub fn clear(&mut self) {
        self.pages.clear();
        self.releases.clear();
    }

    /// Passes releases through an atomic that a thread reads, writes or both.
    pub fn synchronise(
        &mut self,
        order: &mut Order,
        address: u64,
        reader: Option<u32>,
        writes: bool,
    ) {
        if let (Some(thread), Some(&release)) = (reader, self.releases.get(&address)) {
            order.observe(thread, release);
        }
        if let Some(release) = order.release().filter(|_| writes) {
            self.releases.insert(address, release);
        }
    }

    /// Adds an access, and gives a race that it is part of. For a write, `changes_nothing` tells
    /// whether the memory already holds the value.
    #[inline(always)]
    pub fn add(
        &mut self,
        order: &Order,
        access: &Record,
        mut address: u64,
        size: u64,
        changes_nothing: &dyn Fn() -> bool,
    ) -> Option<Race> {
        let end = address + size;
        let width = (address | size | WIDEST_CELL).trailing_zeros();
        let mut race = None;
        while address < end {
            let page = self.pages.entry(address / PAGE).or_insert_with(|| Page {
                shift: width,
                slots: Default::default(),
            });
            if width < page.shift {
                page.narrow(width);
            }
            let page_end = end.min((address / PAGE + 1) * PAGE);
            while address < page_end {
                let cell = ((address % PAGE) >> page.shift) as usize;
                let rival = match (access.action, access.manner) {
                    (Action::Read, _) => page.read(order, cell, access),
                    (Action::Write, Manner::Atomic) => page.update(order, cell, access),
                    (Action::Write, _) => page.write(order, cell, access, changes_nothing),
                };
                if let (None, Some(earlier)) = (&race, rival) {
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
    slots: [Vec<Record>; 6],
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
    fn slot(&mut self, slot: usize, cell: usize) -> &mut Record {
        if self.slots[slot].is_empty() {
            self.slots[slot] = vec![Record::default(); (PAGE >> self.shift) as usize];
        }
        &mut self.slots[slot][cell]
    }

    /// The lanes in a slot that race with `access`, if one of the two is a write.
    #[inline(always)]
    fn rival(&self, order: &Order, slot: usize, cell: usize, access: &Record) -> Option<Record> {
        let earlier = self.slots[slot].get(cell)?;
        let lanes = order.unordered(earlier, access);
        let both_atomic = [earlier.manner, access.manner] == [Manner::Atomic; 2];
        (lanes != 0 && !both_atomic).then_some(Record { lanes, ..*earlier })
    }

    #[inline(always)]
    fn rival_among(
        &self,
        order: &Order,
        [first, second]: [usize; 2],
        cell: usize,
        access: &Record,
    ) -> Option<Record> {
        self.slots[first].first()?;
        let rival = |slot| self.rival(order, slot, cell, access);
        rival(first).or_else(|| rival(second))
    }

    /// The last write, unless `access` follows it or any of its repeats.
    #[inline(always)]
    fn unfinished_write(&self, order: &Order, cell: usize, access: &Record) -> Option<Record> {
        let write = self.rival(order, WRITE, cell, access)?;
        let repeat = self.slots[REPEAT].get(cell);
        let follows_repeat =
            repeat.is_some_and(|repeat| order.unordered(repeat, access) != repeat.lanes);
        (!follows_repeat).then_some(write)
    }

    #[inline(always)]
    fn read(&mut self, order: &Order, cell: usize, access: &Record) -> Option<Record> {
        self.remember(order, READS, cell, access);
        self.unfinished_write(order, cell, access)
            .or_else(|| self.rival_among(order, ATOMIC_WRITES, cell, access))
    }

    fn update(&mut self, order: &Order, cell: usize, access: &Record) -> Option<Record> {
        self.remember(order, ATOMIC_WRITES, cell, access);
        self.rival_among(order, [WRITE, REPEAT], cell, access)
            .or_else(|| self.rival_among(order, READS, cell, access))
    }

    fn write(
        &mut self,
        order: &Order,
        cell: usize,
        access: &Record,
        changes_nothing: &dyn Fn() -> bool,
    ) -> Option<Record> {
        let atomic = self.rival_among(order, ATOMIC_WRITES, cell, access);
        let write = self.rival_among(order, [WRITE, REPEAT], cell, access);
        if write.is_some() && changes_nothing() {
            merge(self.slot(REPEAT, cell), access);
            return atomic;
        }
        *self.slot(WRITE, cell) = *access;
        if let Some(repeat) = self.slots[REPEAT].get_mut(cell) {
            *repeat = Record::default();
        }
        write
            .or(atomic)
            .or_else(|| self.rival_among(order, READS, cell, access))
    }

    /// The first slot keeps its record until an access comes that makes it needless: one that
    /// follows it, and races with whatever it would.
    #[inline(always)]
    fn remember(
        &mut self,
        order: &Order,
        [first, second]: [usize; 2],
        cell: usize,
        access: &Record,
    ) {
        let kept = self.slot(first, cell);
        let is_as_strict = access.manner == Manner::Plain || access.manner == kept.manner;
        if kept.lanes == 0
            || kept.is_like(access)
            || is_as_strict && order.unordered(kept, access) == 0
        {
            merge(kept, access);
        } else {
            merge(self.slot(second, cell), access);
        }
    }
}

/// Adds an access to a record of its like, or else replaces the record.
#[inline(always)]
fn merge(record: &mut Record, access: &Record) {
    if record.is_like(access) {
        record.lanes |= access.lanes;
    } else {
        *record = *access;
    }
}
