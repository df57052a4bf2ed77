//! A model of what a GPU's memory system does for the accesses of one SIMD-group.
//!
//! Device memory moves in sectors of 32 bytes. Threadgroup memory has 32 banks of four bytes, each
//! of which serves one word in a pass.

use smallvec::SmallVec;

use crate::lanes::{Lanes, Mask, WIDTH};

const SECTOR_BYTES: u64 = 32;
const BANK_BYTES: u64 = 4;
const BANKS: usize = 32;
/// The most that a lane moves with one instruction.
pub(crate) const MAX_BYTES: u64 = 16;

/// One access of `size` bytes by each of some lanes.
#[derive(Clone, PartialEq)]
pub(crate) struct Request {
    pub lanes: Mask,
    pub addresses: Lanes,
    pub size: u64,
    pub is_write: bool,
    pub is_threadgroup: bool,
}

impl Request {
    /// Whether `other` is of the same kind, and `distance` bytes further on in every lane.
    fn is_behind(&self, other: &Self, distance: u64) -> bool {
        let mut lanes = self.lanes;
        (self.lanes, self.is_write, self.is_threadgroup)
            == (other.lanes, other.is_write, other.is_threadgroup)
            && lanes.all(|it| other.addresses[it].wrapping_sub(self.addresses[it]) == distance)
    }

    fn distance_to(&self, other: &Self) -> u64 {
        let lane = self.lanes.0.trailing_zeros() as usize;
        other.addresses[lane].wrapping_sub(self.addresses[lane])
    }

    /// Whether a compiler would drop `other`, since this has its bytes.
    pub fn covers(&self, other: &Self) -> bool {
        let distance = self.distance_to(other);
        distance.saturating_add(other.size) <= self.size && self.is_behind(other, distance)
    }

    /// The one aligned access that a compiler would make of this and its neighbour.
    pub fn joined(&self, other: &Self) -> Option<Self> {
        let (low, high) = match self.distance_to(other) == self.size {
            true => (self, other),
            false => (other, self),
        };
        let (size, mut lanes) = (2 * low.size, low.lanes);
        let fits = low.size == high.size && size <= MAX_BYTES && low.is_behind(high, low.size);
        (fits && lanes.all(|lane| low.addresses[lane].is_multiple_of(size))).then(|| Self {
            size,
            ..low.clone()
        })
    }

    pub fn bytes(&self) -> u64 {
        u64::from(self.lanes.0.count_ones()) * self.size
    }

    /// The different units of `unit` bytes that these lanes touch.
    fn units(&self, lanes: Mask, unit: u64) -> SmallVec<[u64; 2 * WIDTH]> {
        let of_lane = |lane: usize| {
            let start = self.addresses[lane];
            start / unit..=(start + self.size - 1) / unit
        };
        let mut units: SmallVec<_> = lanes.flat_map(of_lane).collect();
        units.sort_unstable();
        units.dedup();
        units
    }

    /// The sectors that it touches, and the fewest that could hold its bytes.
    pub fn sectors(&self) -> (u64, u64) {
        let mut starts: SmallVec<[u64; WIDTH]> = self.lanes.map(|it| self.addresses[it]).collect();
        starts.sort_unstable();
        starts.dedup();
        let bytes = starts.len() as u64 * self.size;
        let touched = self.units(self.lanes, SECTOR_BYTES).len() as u64;
        (touched, bytes.div_ceil(SECTOR_BYTES).min(touched))
    }

    /// The passes through the banks that it takes, and the fewest that it could.
    ///
    /// A pass moves one word from each bank, so wider accesses are served for half or a quarter of
    /// the lanes at a time, and only those lanes can conflict.
    pub fn passes(&self) -> (u64, u64) {
        let at_once = WIDTH / self.size.div_ceil(BANK_BYTES) as usize;
        let (mut passes, mut fewest) = (0, 0);
        for first in (0..WIDTH).step_by(at_once) {
            let lanes = Mask(self.lanes.0 & Mask::first(at_once as u32).0 << first);
            let mut words = [0; BANKS];
            for word in self.units(lanes, BANK_BYTES) {
                words[word as usize % BANKS] += 1;
            }
            passes += words.into_iter().max().unwrap_or(0);
            fewest += u64::from(!lanes.is_empty());
        }
        (passes, fewest)
    }
}
