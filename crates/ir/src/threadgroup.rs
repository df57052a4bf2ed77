//! Where the variables of a threadgroup lie in its memory.

use std::cmp::Reverse;

use crate::{Global, GlobalData, SecondaryMap};

/// The total size is rounded up to a multiple of this, as on Apple's GPUs.
const GRANULE: u64 = 16;

/// The offsets of some threadgroup variables.
#[derive(Clone, Debug, Default)]
pub struct ThreadgroupLayout {
    /// Where each starts.
    pub offsets: SecondaryMap<Global, u64>,
    /// Their total size, as it counts against a device's limit.
    pub bytes: u64,
}

impl ThreadgroupLayout {
    /// The limit for one threadgroup, including the memory that the host sizes at dispatch.
    pub const MAX_BYTES: u64 = 32 << 10;

    /// Puts the most aligned first, so that no padding takes a kernel over the limit.
    pub fn new<'a>(variables: impl Iterator<Item = (Global, &'a GlobalData)>) -> Self {
        let alignment = |data: &GlobalData| {
            u64::from(data.align).max(1 << (data.size | GRANULE).trailing_zeros())
        };
        let mut variables: Vec<_> = variables.collect();
        variables.sort_by_key(|(_, data)| Reverse(alignment(data)));
        let mut layout = Self::default();
        for (global, data) in variables {
            layout.offsets[global] = layout.bytes.next_multiple_of(alignment(data));
            layout.bytes = layout.offsets[global] + data.size;
        }
        layout.bytes = layout.bytes.next_multiple_of(GRANULE);
        layout
    }
}
