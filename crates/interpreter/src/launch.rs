//! Runs a grid, one threadgroup after another.

use std::array;
use std::cell::Cell;

use anymetal_ir::{Position, Query, SIMD_WIDTH};

use crate::execute::SimdGroup;
use crate::memory::{Fault, Memory, Missed};
use crate::program::Program;

/// What a launch supplies for one binding.
#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    /// Memory that the whole grid shares. Buffers may overlap.
    Buffer {
        /// The contents. The kernel sees their real address.
        bytes: &'a [Cell<u8>],
        /// If not, every write is dropped.
        writable: bool,
    },
    /// This many bytes of threadgroup memory.
    Threadgroup(u64),
}

/// One run of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Launch<'a> {
    /// The number of threads on each axis.
    pub grid_size: [u32; 3],
    /// The size of a threadgroup, before those at the grid's edge shrink. No axis is zero.
    pub group_size: [u32; 3],
    /// One argument for each of the kernel's bindings, in their order.
    pub arguments: &'a [Argument<'a>],
}

/// A write outside the object that its pointer came from, or a misaligned atomic.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DroppedWrite {
    /// The object's name in the source. None if the pointer leads to no object. A guard that a
    /// pass made knows only a number, which is given as `#3`.
    pub object: Option<String>,
    /// The write's distance in bytes from the start of the object, or else its address.
    pub offset: i64,
    /// The object's size in bytes.
    pub size: u64,
    /// Where the write stands.
    pub position: Option<Position>,
}

impl Program {
    /// Runs every thread to its end, and gives the first write that was dropped.
    #[must_use]
    pub fn run(&self, launch: &Launch) -> Option<DroppedWrite> {
        let memory = Memory::new(self, launch.arguments);
        let count = array::from_fn(|axis| launch.grid_size[axis].div_ceil(launch.group_size[axis]));
        let mut spare = Vec::new();
        for z in 0..count[2] {
            for y in 0..count[1] {
                for x in 0..count[0] {
                    Threadgroup::new(self, launch, &memory, count, [x, y, z]).run(&mut spare);
                }
            }
        }
        memory.first_fault.get().map(|fault| self.describe(fault))
    }

    fn describe(&self, fault: &Fault) -> DroppedWrite {
        let object = match fault.missed {
            Missed::Object(origin) => self
                .objects
                .get(origin.0 as usize)
                .map(|object| object.name.clone()),
            Missed::Numbered(number) => Some(format!("#{number}")),
        };
        DroppedWrite {
            object,
            offset: fault.offset as i64,
            size: fault.size,
            position: fault.location.map(|location| Position {
                file: self.files[location.file].clone(),
                line: location.line,
                column: location.column,
            }),
        }
    }
}

/// What the SIMD-groups of one threadgroup share.
pub(crate) struct Threadgroup<'a> {
    pub program: &'a Program,
    pub memory: &'a Memory<'a>,
    launch: &'a Launch<'a>,
    count: [u32; 3],
    id: [u32; 3],
    size: [u32; 3],
}

impl<'a> Threadgroup<'a> {
    fn new(
        program: &'a Program,
        launch: &'a Launch<'a>,
        memory: &'a Memory<'a>,
        count: [u32; 3],
        id: [u32; 3],
    ) -> Self {
        let size = array::from_fn(|axis| {
            let whole = launch.group_size[axis];
            whole.min(launch.grid_size[axis] - id[axis] * whole)
        });
        Self {
            program,
            memory,
            launch,
            count,
            id,
            size,
        }
    }

    pub fn thread_count(&self) -> u32 {
        self.size.iter().product()
    }

    /// SIMD-groups that have ended go to `spare`, whose storage later ones reuse.
    fn run(&self, spare: &mut Vec<SimdGroup>) {
        let mut waiting = Vec::new();
        for first_thread in (0..self.thread_count()).step_by(SIMD_WIDTH as usize) {
            let mut simd_group = spare.pop().unwrap_or_else(|| SimdGroup::new(self));
            simd_group.start(self, first_thread);
            self.advance(simd_group, &mut waiting, spare);
        }
        while !waiting.is_empty() {
            for simd_group in std::mem::take(&mut waiting) {
                self.advance(simd_group, &mut waiting, spare);
            }
        }
    }

    fn advance(
        &self,
        mut group: SimdGroup,
        waiting: &mut Vec<SimdGroup>,
        spare: &mut Vec<SimdGroup>,
    ) {
        group.run_to_barrier(self);
        if group.has_ended() { spare } else { waiting }.push(group);
    }

    /// The answer for the thread with this linear index.
    pub fn query(&self, query: Query, thread: u32) -> u64 {
        let answer = match query {
            Query::LocalId(axis) => {
                let stride: u32 = self.size[..axis as usize].iter().product();
                thread / stride % self.size[axis as usize]
            }
            Query::GroupId(axis) => self.id[axis as usize],
            Query::GroupSize(axis) => self.size[axis as usize],
            Query::DispatchGroupSize(axis) => self.launch.group_size[axis as usize],
            Query::GroupCount(axis) => self.count[axis as usize],
            Query::GridSize(axis) => self.launch.grid_size[axis as usize],
            Query::LocalIndex => thread,
            Query::SimdLane => thread % SIMD_WIDTH,
            Query::SimdIndex => thread / SIMD_WIDTH,
            Query::BindingSize(binding) => {
                return match self.launch.arguments[binding as usize] {
                    Argument::Buffer { bytes, .. } => bytes.len() as u64,
                    Argument::Threadgroup(size) => size,
                };
            }
        };
        answer.into()
    }
}
