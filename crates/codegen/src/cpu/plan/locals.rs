//! Lays out the locals that stay in memory. Each lane has its own copy in the chunk's frame.
//!
//! Where every use of a local is a direct load or store, the copies of a part are interleaved, so
//! that a uniform index is a contiguous vector. With four lanes, `float a[2]` lies as two rows:
//!
//! ```text
//! row 0:  lane 0's a[0]   lane 1's a[0]   lane 2's a[0]   lane 3's a[0]
//! row 1:  lane 0's a[1]   lane 1's a[1]   lane 2's a[1]   lane 3's a[1]
//! ```

use std::collections::BTreeMap;

use anymetal_ir::{Function, Local, Op, Type, Value};

use super::values::ValuePlan;
use crate::analysis::{Address, Sum};
use crate::cpu::abi::SCRATCH_ALIGN;

/// A frame starts with the point at which its chunk resumes.
const FRAME_HEADER_BYTES: u64 = 4;
const MAX_GRANULE: u64 = 8;
/// With more rows, selecting among them all is slower than a gather.
const MAX_SELECTED_ROWS: u64 = 12;

/// Where the copies of a local lie in a chunk's frame.
#[derive(Clone, Copy, Debug)]
pub struct LocalLayout {
    pub offset: u64,
    /// The bytes of one copy.
    pub size: u64,
    /// If the copies are interleaved, the bytes that each lane has in a row.
    pub granule: Option<u64>,
}

/// How an access finds each lane's row of an interleaved local.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Indexing {
    /// All the lanes use the same row.
    Uniform,
    /// The local is small, so every row is read and each lane selects its own.
    Select,
    /// A gather or scatter.
    Gather,
}

impl Indexing {
    pub(super) fn of(values: &ValuePlan, offset: Option<Value>, size: u64, granule: u64) -> Self {
        match offset {
            _ if offset.is_none_or(|offset| values.is_uniform(offset)) => Self::Uniform,
            _ if size <= MAX_SELECTED_ROWS * granule => Self::Select,
            _ => Self::Gather,
        }
    }
}

/// The layout of every local in use.
pub struct Locals {
    layouts: BTreeMap<Local, LocalLayout>,
    end: u64,
}

impl Locals {
    pub(super) fn new(function: &Function, values: &ValuePlan) -> Self {
        let (mut layouts, mut end) = (BTreeMap::new(), FRAME_HEADER_BYTES);
        for (local, granule) in granules(function, values) {
            let align = u64::from(function[local].align).clamp(8, SCRATCH_ALIGN as u64);
            let size = function[local].size.max(1).next_multiple_of(align);
            let offset = end.next_multiple_of(align.max(64));
            end = offset + size * u64::from(values.lanes().count());
            let granule = granule.filter(|_| values.lanes().width > 1);
            layouts.insert(
                local,
                LocalLayout {
                    offset,
                    size,
                    granule,
                },
            );
        }
        Self { layouts, end }
    }

    pub fn layout(&self, local: Local) -> LocalLayout {
        self.layouts[&local]
    }

    /// The bytes of a frame that its header and the locals take. Spill slots come after them.
    pub fn frame_bytes(&self) -> u64 {
        self.end
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (Local, LocalLayout)> {
        self.layouts.iter().map(|(&local, &layout)| (local, layout))
    }
}

/// The largest granule that suits all the uses of each local, or `None` if its address is used as
/// a value and so must be a real one.
fn granules(function: &Function, values: &ValuePlan) -> BTreeMap<Local, Option<u64>> {
    let mut granules = BTreeMap::new();
    let mut limit = |pointer: Value, granule: &dyn Fn() -> Option<u64>| {
        if function[pointer].ty == Type::Ptr
            && let Op::Local(local) = function[Address::of(function, pointer).base].op
        {
            let known = granules.entry(local).or_insert(Some(MAX_GRANULE));
            *known = granule().min(*known);
        }
    };
    for &block in &function.layout {
        for &value in &function[block].insts {
            for (position, &arg) in function[value].args.iter().enumerate() {
                limit(arg, &|| match (function[value].op, position) {
                    (Op::Offset, 0) => function[arg].op.is_constant().then_some(MAX_GRANULE),
                    (Op::Load(_) | Op::Store(_), 0) => Some(granule_for(function, values, value)),
                    _ => None,
                });
            }
        }
        for value in function[block].terminator.operands() {
            limit(value, &|| None);
        }
    }
    granules
}

/// The largest granule that divides both an access's size and its offset.
fn granule_for(function: &Function, values: &ValuePlan, access: Value) -> u64 {
    let pointer = &function[function[access].args[0]];
    let zeros = pointer.args.get(1).map_or(64, |&offset| {
        let from_terms = Sum::of(function, offset).trailing_zeros(function);
        from_terms.max(values.shape(offset).trailing_zeros())
    });
    let alignment = 1 << zeros.min(MAX_GRANULE.ilog2());
    function.accessed_type(access).bytes().min(alignment)
}
