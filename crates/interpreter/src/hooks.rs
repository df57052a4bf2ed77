//! The instrumentation points of the interpreter, on which the checker is built.

use std::ops::ControlFlow;

use anymetal_ir::Type;

use crate::accessor::{Accessor, Target};
use crate::launch::Threadgroup;
use crate::program::{Instruction, Register, Step, StepIndex};
use crate::schedule::LaneGroup;
use crate::threads::Threads;

/// What a hook can see: the active lanes of a SIMD-group at one step.
#[derive(Clone, Copy)]
pub(crate) struct Context<'a> {
    pub group: &'a Threadgroup<'a>,
    pub threads: &'a Threads,
    pub lane_group: &'a LaneGroup,
    pub index: StepIndex,
}

impl<'a> Context<'a> {
    #[inline(always)]
    pub fn new(
        group: &'a Threadgroup<'a>,
        threads: &'a Threads,
        lane_group: &'a LaneGroup,
        index: StepIndex,
    ) -> Self {
        Self {
            group,
            threads,
            lane_group,
            index,
        }
    }

    /// A lane's index in its threadgroup.
    #[inline]
    pub fn thread(self, lane: usize) -> u32 {
        self.threads.first + lane as u32
    }

    /// Where a lane's pointer in this register leads, for an access of `size` bytes.
    #[inline(always)]
    pub fn resolve(self, pointer: Register, lane: usize, size: u64) -> Target<'a> {
        let accessor = Accessor {
            memory: self.group.memory,
            private: &self.threads.private[lane],
            location: None,
        };
        accessor.resolve(self.threads.get(pointer, Type::Ptr, lane), size)
    }
}

/// Why a runnable SIMD-group is suspended.
pub(crate) enum Pause {
    /// The other SIMD-groups of its threadgroup run first.
    Yield,
    /// The whole run is over.
    Stop,
}

/// Callbacks that see every step and can change no value. The executor is monomorphised for each
/// implementation, so [`NoHooks`] costs nothing.
pub(crate) trait Hooks {
    /// What it keeps for each SIMD-group.
    type Shadow;

    fn shadow(group: &Threadgroup) -> Self::Shadow;

    /// Called when new threads start. Their shadow may be reused from threads that have ended.
    fn start(_: &mut Self::Shadow, _: &Threadgroup) {}

    fn start_threadgroup(&mut self, _: &Threadgroup) {}

    /// Asked at each jump, call and return.
    #[inline(always)]
    fn should_pause(&mut self, _: &mut Self::Shadow) -> ControlFlow<Pause> {
        ControlFlow::Continue(())
    }

    #[inline(always)]
    fn before(&mut self, _: &mut Self::Shadow, _: Context, _: &Step) {}

    /// One lane is about to do its part of an operation on memory. Lower lanes have done theirs.
    #[inline(always)]
    fn access(&mut self, _: &mut Self::Shadow, _: Context, _: &Instruction, _lane: usize) {}

    #[inline(always)]
    fn after(&mut self, _: &mut Self::Shadow, _: Context, _: &Instruction) {}

    /// Called when all live threads wait at barriers, before they are released. Each lane group
    /// comes with the first thread of its SIMD-group.
    fn barrier<'s>(&mut self, _: impl Iterator<Item = (u32, &'s LaneGroup)>) {}
}

/// The hooks of an unchecked run.
pub(crate) struct NoHooks;

impl Hooks for NoHooks {
    type Shadow = ();

    fn shadow(_: &Threadgroup) {}
}
