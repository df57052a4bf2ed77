//! One value for each lane of a SIMD-group, and sets of lanes.

use anymetal_ir::SIMD_WIDTH;

pub(crate) const WIDTH: usize = SIMD_WIDTH as usize;

/// The bits of one value in every lane.
pub(crate) type Lanes = [u64; WIDTH];

/// A set of lanes. It iterates over them, lowest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Mask(pub u32);

impl Mask {
    /// The lowest `count` lanes, at least one.
    pub fn first(count: u32) -> Self {
        Self(u32::MAX >> SIMD_WIDTH.saturating_sub(count))
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn contains(self, lane: usize) -> bool {
        self.0 >> lane & 1 != 0
    }

    pub fn filtered(self, holds: impl Fn(usize) -> bool) -> Self {
        Self(self.fold(0, |bits, lane| bits | u32::from(holds(lane)) << lane))
    }

    /// The lanes where a truth value holds, and the rest.
    pub fn split(self, condition: &Lanes) -> [Self; 2] {
        let bit = |lane: usize| (condition[lane] as u32 & 1) << lane;
        let holds = (0..WIDTH).fold(0, |bits, lane| bits | bit(lane));
        [Self(self.0 & holds), Self(self.0 & !holds)]
    }

    /// Calls `value` for each of these lanes. The others are zero.
    #[inline(always)]
    pub fn compute(self, mut value: impl FnMut(usize) -> u64) -> Lanes {
        let mut lanes = [0; WIDTH];
        if self.0 == u32::MAX {
            (0..WIDTH).for_each(|lane| lanes[lane] = value(lane));
        } else {
            self.for_each(|lane| lanes[lane] = value(lane));
        }
        lanes
    }

    /// Copies these lanes and leaves the others alone.
    #[inline]
    pub fn assign(self, destination: &mut Lanes, source: &Lanes) {
        if self.0 == u32::MAX {
            *destination = *source;
        } else {
            self.for_each(|lane| destination[lane] = source[lane]);
        }
    }
}

impl Iterator for Mask {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        let lane = (self.0 != 0).then(|| self.0.trailing_zeros() as usize)?;
        self.0 &= self.0 - 1;
        Some(lane)
    }
}
