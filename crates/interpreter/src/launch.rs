//! Runs a grid, one threadgroup after another.

use std::array;
use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};

use anymetal_ir::{Position, Query, SIMD_WIDTH};

use crate::execute::SimdGroup;
use crate::hooks::{Hooks, NoHooks, Pause};
use crate::memory::{FaultObject, FaultRecord, Memory};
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
    /// The cancellation flag. Once it is set, the run ends at the next jump.
    pub stop: &'a AtomicBool,
}

impl Launch<'_> {
    pub(crate) fn group_count(&self) -> [u32; 3] {
        array::from_fn(|axis| self.grid_size[axis].div_ceil(self.group_size[axis]))
    }

    /// The size of one threadgroup, which is smaller at the grid's edge.
    pub(crate) fn size_of_group(&self, id: [u32; 3]) -> [u32; 3] {
        array::from_fn(|axis| {
            let whole = self.group_size[axis];
            whole.min(self.grid_size[axis] - id[axis] * whole)
        })
    }
}

/// An operation that a thread attempted and the interpreter skipped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A write.
    DroppedWrite(DroppedWrite),
    /// A call, with the trap's [message](anymetal_ir::Trap::message).
    Trap(String),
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
    /// The position of the write.
    pub position: Option<Position>,
}

impl Program {
    /// Runs every thread to its end, and gives the first fault.
    #[must_use]
    pub fn run(&self, launch: &Launch) -> Option<Fault> {
        let memory = Memory::new(self, launch.arguments);
        let _ = self.run_with_hooks(launch, &memory, &mut NoHooks);
        self.first_fault(&memory)
    }

    pub(crate) fn first_fault(&self, memory: &Memory) -> Option<Fault> {
        memory.first_fault.get().map(|&fault| self.describe(fault))
    }

    /// Breaks if the launch is cancelled or the hooks stop the run.
    pub(crate) fn run_with_hooks<H: Hooks>(
        &self,
        launch: &Launch,
        memory: &Memory,
        hooks: &mut H,
    ) -> ControlFlow<()> {
        let count = launch.group_count();
        let mut spare = Vec::new();
        for z in 0..count[2] {
            for y in 0..count[1] {
                for x in 0..count[0] {
                    Threadgroup::new(self, launch, memory, [x, y, z]).run(&mut spare, hooks)?;
                }
            }
        }
        ControlFlow::Continue(())
    }

    fn describe(&self, fault: FaultRecord) -> Fault {
        match fault {
            FaultRecord::Trap(trap) => Fault::Trap(trap.message(&self.files)),
            FaultRecord::DroppedWrite {
                object,
                offset,
                size,
                location,
            } => Fault::DroppedWrite(DroppedWrite {
                object: self.name_of(object),
                offset: offset as i64,
                size,
                position: location.map(|location| self.position(location)),
            }),
        }
    }

    fn name_of(&self, object: FaultObject) -> Option<String> {
        match object {
            FaultObject::Object(origin) => Some(self.objects.get(origin.0 as usize)?.name.clone()),
            FaultObject::Numbered(number) => Some(format!("#{number}")),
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
    pub fn new(
        program: &'a Program,
        launch: &'a Launch<'a>,
        memory: &'a Memory<'a>,
        id: [u32; 3],
    ) -> Self {
        Self {
            program,
            memory,
            launch,
            count: launch.group_count(),
            id,
            size: launch.size_of_group(id),
        }
    }

    pub fn thread_count(&self) -> u32 {
        self.size.iter().product()
    }

    pub fn is_cancelled(&self) -> bool {
        self.launch.stop.load(Ordering::Relaxed)
    }

    /// SIMD-groups that have ended go to `spare`, whose storage later ones reuse.
    pub fn run<H: Hooks>(&self, spare: &mut Vec<SimdGroup<H>>, hooks: &mut H) -> ControlFlow<()> {
        hooks.start_threadgroup(self);
        let mut unstarted = (0..self.thread_count()).step_by(SIMD_WIDTH as usize);
        let mut ready = VecDeque::new();
        let mut waiting = Vec::<SimdGroup<H>>::new();
        loop {
            let mut simd_group = if let Some(first_thread) = unstarted.next() {
                let mut fresh = spare.pop().unwrap_or_else(|| SimdGroup::new(self));
                fresh.start(self, first_thread);
                fresh
            } else if let Some(next) = ready.pop_front() {
                next
            } else if waiting.is_empty() {
                return ControlFlow::Continue(());
            } else {
                hooks.barrier(waiting.iter().flat_map(SimdGroup::waiting));
                waiting.iter_mut().for_each(SimdGroup::release_barrier);
                ready.extend(waiting.drain(..));
                continue;
            };
            match simd_group.run(self, hooks) {
                ControlFlow::Break(Pause::Stop) => return ControlFlow::Break(()),
                ControlFlow::Break(Pause::Yield) => ready.push_back(simd_group),
                ControlFlow::Continue(()) if simd_group.has_ended() => spare.push(simd_group),
                ControlFlow::Continue(()) => waiting.push(simd_group),
            }
        }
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
