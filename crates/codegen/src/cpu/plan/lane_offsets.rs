//! Proves how far apart the addresses of a part's lanes are, where that follows from their threads'
//! indices alone, as it does for a tile in threadgroup memory or a block of quantised weights.

use anymetal_ir::{Function, Op, Value};

use super::values::ValuePlan;
use crate::analysis::{Address, ThreadValues};

/// Keeps sums of distances far from wrapping.
const MAX_DISTANCE: u64 = 1 << 30;

/// Distances between addresses that are the same in every chunk.
#[derive(Debug)]
pub struct LaneOffsets {
    /// For each lane of a chunk, active or not, the bytes from its part's first lane.
    pub of_lanes: Vec<i64>,
    /// For each part, the bytes from the chunk's first lane to its own first, if they are known.
    pub of_parts: Option<Vec<i64>>,
}

pub(super) fn lane_offsets(
    function: &Function,
    values: &ValuePlan,
    threads: &mut ThreadValues,
    access: Value,
) -> Option<LaneOffsets> {
    let lanes = values.lanes();
    let Address { base, offset } = Address::of(function, function[access].args[0]);
    if !matches!(function[base].op, Op::Global(_)) {
        return None;
    }
    let mut within = |span: u32, is_shared: &dyn Fn(Value) -> bool| {
        let varying = offset.terms.iter().filter(|term| !is_shared(term.value));
        let mut offsets = threads.of_terms(function, varying.copied())?;
        for together in offsets.chunks_mut(span as usize) {
            let first = together[0];
            together
                .iter_mut()
                .for_each(|it| *it = it.wrapping_sub(first));
        }
        let mut chunks = offsets.chunks(lanes.count() as usize);
        let first = chunks.next()?;
        let is_near = first.iter().all(|it| it.unsigned_abs() < MAX_DISTANCE);
        (is_near && chunks.all(|other| other == first)).then(|| first.to_vec())
    };
    Some(LaneOffsets {
        of_lanes: within(lanes.width, &|value| values.is_uniform(value))?,
        of_parts: within(lanes.count(), &|value| values.is_chunk_uniform(value))
            .map(|all| all.into_iter().step_by(lanes.width as usize).collect()),
    })
}
