//! The hooks of a checked run: propagates shadows through each step, and calls the other checks.

use std::ops::ControlFlow;

use anymetal_ir::{BinaryOp, Misuse, Op, Trap, Type};
use smallvec::SmallVec;

use super::access::Tracking;
use super::definedness::{Cause, RegisterShadow, Source, Undef};
use super::happens_before::{HappensBefore, MemoryFlags};
use super::history::AccessHistory;
use super::messages::{Messages, Use};
use super::non_finite::Search;
use super::overlaps::Overlaps;
use super::report::{Findings, Key, Remark};
use super::select_branches::{SelectResults, select_results};
use super::shadow_memory::MemoryShadow;
use super::{Check, Checker};
use crate::hooks::{Context, Hooks, Pause};
use crate::lanes::{Mask, WIDTH};
use crate::launch::Threadgroup;
use crate::memory::Memory;
use crate::program::{Instruction, Mark, Placement, Register, Step, StepIndex, Transfer};
use crate::schedule::LaneGroup;
use crate::{Launch, WrittenRange};

/// A SIMD-group that has made this many atomic or volatile reads may be spinning until another one
/// writes, so it yields.
const POLLS_BEFORE_YIELD: u32 = 1 << 16;

/// The state of a checked run.
pub(super) struct Sanitizer<'a> {
    pub checker: &'a Checker,
    launch: &'a Launch<'a>,
    memory: &'a Memory<'a>,
    /// One for each object.
    pub tracking: Vec<Tracking>,
    /// For each object, its record if it is a buffer that may have unwritten bytes.
    pub written: Vec<Option<WrittenRange<'a>>>,
    /// The shadow memory of all threadgroup objects, end to end.
    pub threadgroup_shadow: MemoryShadow,
    threadgroup_bytes: usize,
    pub threadgroup_history: AccessHistory,
    pub device_history: AccessHistory,
    pub happens_before: HappensBefore,
    /// The flags that any thread has given the barrier at which it waits.
    barrier_flags: MemoryFlags,
    pub overlaps: Overlaps,
    /// Those that have found nothing yet.
    pub searches: Vec<Search>,
    pub findings: Findings,
}

/// What the checker knows about one SIMD-group.
pub(super) struct Shadow {
    pub registers: RegisterShadow,
    pub private: Vec<MemoryShadow>,
    /// The lanes that have branched on an undefined value inside the library. A function such as
    /// `clamp` branches where hardware would select, so that is no finding. It makes the function's
    /// result undefined instead.
    implicit_flow: Mask,
    /// For each of those, the call depth of that function, and the shadow of the condition.
    implicit_flow_sources: [(usize, Undef); WIDTH],
    /// The lanes that are inside a [select-like branch](super::select_branches) on an undefined
    /// condition, until their next jump.
    pending_selects: Vec<(usize, Undef, SelectResults)>,
    pub polls: u32,
    /// The flags of the next barrier. The library's own barriers state none, and order everything.
    barrier_flags: Option<MemoryFlags>,
}

impl<'a> Sanitizer<'a> {
    pub fn new(
        checker: &'a Checker,
        launch: &'a Launch<'a>,
        memory: &'a Memory<'a>,
        written: &[Option<WrittenRange<'a>>],
    ) -> Self {
        let written = checker.program.objects.iter().map(|it| match it.placement {
            Placement::Binding(binding) => *written.get(binding)?,
            _ => None,
        });
        let (tracking, threadgroup_bytes) = Tracking::all(&checker.program, launch, memory);
        Self {
            checker,
            launch,
            memory,
            tracking,
            written: written.collect(),
            threadgroup_shadow: MemoryShadow::new(threadgroup_bytes as u64),
            threadgroup_bytes,
            threadgroup_history: AccessHistory::default(),
            device_history: AccessHistory::default(),
            happens_before: HappensBefore::default(),
            barrier_flags: MemoryFlags::NONE,
            overlaps: match checker.checks.has(Check::Overlaps) {
                true => Overlaps::new(&checker.program, memory),
                false => Overlaps::default(),
            },
            searches: Search::all(checker.checks),
            findings: Findings::new(checker.checks),
        }
    }

    #[inline]
    pub fn site(&self, context: Context) -> StepIndex {
        self.checker
            .program
            .site(context.lane_group.calls(), context.index)
    }

    /// Adds a finding between two sites, or at one given twice. `remarks` is called only if it is
    /// new.
    pub fn report(
        &mut self,
        check: Check,
        sites: [StepIndex; 2],
        object: Option<usize>,
        remarks: impl FnOnce(Messages) -> Vec<Remark>,
    ) {
        let mut lines = sites.map(|site| {
            let location = self.checker.program.locations[site as usize]?;
            Some((location.file, location.line))
        });
        lines.sort_unstable();
        let key = Key {
            check,
            lines,
            object,
        };
        let messages = Messages {
            checker: self.checker,
            launch: self.launch,
            memory: self.memory,
            group: self.happens_before.group(),
        };
        self.findings.add(key, || remarks(messages));
    }

    #[cold]
    pub fn report_use(&mut self, context: Context, lane: usize, undef: Undef, usage: Use) {
        let cause = undef.cause;
        let (check, object) = match cause.source {
            Source::Lane(_) => (Check::Shuffles, None),
            Source::Scalar(_) => (Check::Uninitialised, None),
            Source::Memory { object, .. } => (Check::Uninitialised, Some(object as usize)),
        };
        self.report(check, [cause.site; 2], object, |messages| {
            messages.undefined(context, lane, cause, usage)
        });
    }

    #[cold]
    fn report_trap(&mut self, context: Context, trap: Trap) {
        let check = match trap {
            Trap::Misuse(Misuse::Assertion) => Check::Assertions,
            _ => Check::Writes,
        };
        self.report(check, [self.site(context); 2], None, |messages| {
            messages.trap(context, trap)
        });
    }

    #[inline]
    fn copy(&self, shadow: &mut Shadow, context: Context, to: Register, from: Register) {
        let undefined_lanes = shadow.registers.undefined(from, context.lane_group.lanes);
        shadow.registers.clear(to, context.lane_group.lanes);
        for lane in undefined_lanes {
            let mut undef = shadow.registers.get(from, lane);
            if undef.cause.site == Cause::UNREAD {
                (undef.cause.site, undef.cause.thread) = (self.site(context), context.thread(lane));
            }
            shadow.registers.add(to, lane, undef);
        }
    }

    #[inline]
    fn compute(&mut self, shadow: &mut Shadow, context: Context, instruction: &Instruction) {
        let (lanes, registers) = (context.lane_group.lanes, &context.threads.registers);
        let operands = instruction.operands().iter();
        let mut undefined_lanes = operands.fold(0, |bits, &operand| {
            bits | shadow.registers.undefined(operand, lanes).0
        });
        match instruction.op {
            Op::Binary(BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem) => {
                self.divide(shadow, context, instruction.args[1]);
            }
            op if op.is_simd() => {
                self.happens_before.exchange(context.threads.first, lanes);
                if undefined_lanes != 0 {
                    undefined_lanes = lanes.0;
                }
                if op == Op::Shuffle && lanes.0 != u32::MAX {
                    return self.shuffle(shadow, context, instruction);
                }
            }
            _ => {}
        }
        for lane in Mask(undefined_lanes) {
            let undef = shadow.registers.result(instruction, registers, lanes, lane);
            shadow.registers.add(instruction.result, lane, undef);
        }
    }

    fn shuffle(&self, shadow: &mut Shadow, context: Context, instruction: &Instruction) {
        let (lanes, registers) = (context.lane_group.lanes, &context.threads.registers);
        let lane_index = instruction.args[1];
        for lane in lanes {
            let source = registers[lane_index][lane] as usize % WIDTH;
            let undef =
                if lanes.contains(source) || shadow.registers.get(lane_index, lane).is_some() {
                    shadow.registers.result(instruction, registers, lanes, lane)
                } else {
                    let cause = Cause {
                        source: Source::Lane(source as u8),
                        site: self.site(context),
                        thread: context.thread(lane),
                    };
                    // Marks it as computed, since it cannot be padding.
                    Undef::new(1, cause).propagated_to(instruction.ty.mask())
                };
            shadow.registers.add(instruction.result, lane, undef);
        }
    }

    fn divide(&mut self, shadow: &Shadow, context: Context, divisor: Register) {
        let mut defined = shadow.registers.defined(divisor, context.lane_group.lanes);
        if let Some(lane) = defined.find(|&lane| context.threads.registers[divisor][lane] == 0) {
            self.report(Check::Division, [self.site(context); 2], None, |messages| {
                messages.division(context, lane)
            });
        }
    }

    fn branch(
        &mut self,
        shadow: &mut Shadow,
        context: Context,
        condition: Register,
        sides: &[Transfer; 2],
    ) {
        for lane in shadow
            .registers
            .undefined(condition, context.lane_group.lanes)
        {
            let undef = shadow.registers.get(condition, lane);
            if self.checker.program.is_user_code(context.index) {
                match select_results(&self.checker.program.steps, sides) {
                    Some(results) => shadow.pending_selects.push((lane, undef, results)),
                    None => self.report_use(context, lane, undef, Use::Branch),
                }
            } else if !shadow.implicit_flow.contains(lane) {
                shadow.implicit_flow.0 |= 1 << lane;
                shadow.implicit_flow_sources[lane] = (context.lane_group.calls().len(), undef);
            }
        }
    }

    fn mark(&mut self, shadow: &mut Shadow, context: Context, mark: &Mark) {
        let lanes = context.lane_group.lanes;
        match *mark {
            Mark::Fence => self.happens_before.fence(context.threads.first, lanes),
            Mark::SimdBarrier => {
                let (flags, site) = (shadow.take_barrier_flags(), self.site(context));
                (self.happens_before).simd_barrier(context.threads.first, lanes, flags, site);
            }
            Mark::BarrierFlags(register) => {
                let bits = context.threads.registers[register][lanes.0.trailing_zeros() as usize];
                let is_checked = self.checker.checks.has(Check::Flags);
                shadow.barrier_flags = is_checked.then(|| MemoryFlags::from_bits(bits));
            }
            Mark::Assigned(..) => {}
            Mark::ScalarLifetimeStart(ty, register, _) => {
                let undef = Undef::new(ty.mask(), Cause::unread(context.index));
                lanes.for_each(|lane| shadow.registers.add(register, lane, undef));
            }
            Mark::ObjectLifetimeStart(object) => {
                if let Tracking::Private(start) = self.tracking[object] {
                    let end = start + self.memory.regions[object].size as usize;
                    lanes.for_each(|lane| shadow.private[lane].mark_unwritten(start..end));
                }
            }
        }
    }
}

impl Shadow {
    fn take_barrier_flags(&mut self) -> MemoryFlags {
        self.barrier_flags.take().unwrap_or(MemoryFlags::ALL)
    }

    /// Passes the shadows of the arguments of a jump or call.
    #[inline]
    fn pass_arguments(&mut self, transfer: &Transfer, lanes: Mask) {
        let mut passed = SmallVec::<[(Register, usize, Undef); 2]>::new();
        for &(to, from) in &transfer.moves {
            let undefined_lanes = self.registers.undefined(from, lanes);
            passed.extend(undefined_lanes.map(|lane| (to, lane, self.registers.get(from, lane))));
        }
        for &(to, _) in &transfer.moves {
            self.registers.clear(to, lanes);
        }
        for (to, lane, undef) in passed {
            self.registers.add(to, lane, undef);
        }
    }

    /// Propagates the shadow of a select-like branch's condition to its results.
    #[cold]
    fn finish_selects(&mut self, lanes: Mask) {
        let ended = self
            .pending_selects
            .extract_if(.., |select| lanes.contains(select.0));
        for (lane, undef, results) in ended {
            for (register, bits) in results {
                self.registers
                    .add(register, lane, undef.propagated_to(bits));
            }
        }
    }

    #[inline]
    fn leave(&mut self, lane_group: &LaneGroup, ty: Type, result: Register) {
        for lane in Mask(self.implicit_flow.0 & lane_group.lanes.0) {
            let (depth, undef) = self.implicit_flow_sources[lane];
            if depth == lane_group.calls().len() {
                self.implicit_flow.0 &= !(1 << lane);
                self.registers
                    .add(result, lane, undef.propagated_to(ty.mask()));
            }
        }
    }
}

impl Hooks for Sanitizer<'_> {
    type Shadow = Shadow;

    fn shadow(group: &Threadgroup) -> Shadow {
        let program = group.program;
        let private = |_| MemoryShadow::new(program.private_size);
        Shadow {
            registers: RegisterShadow::new(program.variable_registers + program.constants.len()),
            private: (0..WIDTH).map(private).collect(),
            implicit_flow: Mask(0),
            implicit_flow_sources: [(0, Undef::NONE); WIDTH],
            pending_selects: Vec::new(),
            polls: 0,
            barrier_flags: None,
        }
    }

    fn start(shadow: &mut Shadow, group: &Threadgroup) {
        shadow.polls = 0;
        for global in &group.program.objects[..group.program.global_count] {
            if let Placement::Private(start) = global.placement {
                for undefs in &mut shadow.private {
                    undefs.mark_defined(start as usize..(start + global.size) as usize);
                }
            }
        }
    }

    fn start_threadgroup(&mut self, group: &Threadgroup) {
        self.happens_before.start_threadgroup(group.thread_count());
        self.threadgroup_history.clear();
        self.threadgroup_shadow
            .mark_unwritten(0..self.threadgroup_bytes);
    }

    #[inline]
    fn should_pause(&mut self, shadow: &mut Shadow) -> ControlFlow<Pause> {
        if self.findings.should_stop() {
            ControlFlow::Break(Pause::Stop)
        } else if shadow.polls >= POLLS_BEFORE_YIELD {
            shadow.polls = 0;
            ControlFlow::Break(Pause::Yield)
        } else {
            ControlFlow::Continue(())
        }
    }

    #[inline(always)]
    fn before(&mut self, shadow: &mut Shadow, context: Context, step: &Step) {
        let lanes = context.lane_group.lanes;
        match step {
            Step::Run(instruction) if instruction.gives_value() => {
                shadow.registers.clear(instruction.result, lanes);
                if !instruction.op.is_access() {
                    self.compute(shadow, context, instruction);
                }
            }
            Step::Run(_) => {}
            Step::Barrier => {
                self.barrier_flags = self.barrier_flags.or(shadow.take_barrier_flags())
            }
            &Step::Move { to, from, .. } => self.copy(shadow, context, to, from),
            Step::Jump(transfer) | Step::Call(transfer) => {
                shadow.pass_arguments(transfer, lanes);
                if !shadow.pending_selects.is_empty() {
                    shadow.finish_selects(lanes);
                }
            }
            Step::Branch(condition, transfers) => {
                self.branch(shadow, context, *condition, transfers);
                if transfers.iter().any(|transfer| !transfer.moves.is_empty()) {
                    let sides = lanes.split(&context.threads.registers[*condition]);
                    for (transfer, lanes) in transfers.iter().zip(sides) {
                        shadow.pass_arguments(transfer, lanes);
                    }
                }
            }
            &Step::Return(ty, result) => shadow.leave(context.lane_group, ty, result),
            &Step::Trap(trap) => self.report_trap(context, trap),
            Step::Mark(mark) => self.mark(shadow, context, mark),
        }
        if !self.searches.is_empty() {
            self.search_before(shadow, context, step);
        }
    }

    #[inline(always)]
    fn access(
        &mut self,
        shadow: &mut Shadow,
        context: Context,
        instruction: &Instruction,
        lane: usize,
    ) {
        self.check_access(shadow, context, instruction, lane);
    }

    #[inline(always)]
    fn after(&mut self, shadow: &mut Shadow, context: Context, instruction: &Instruction) {
        if !self.searches.is_empty() {
            self.search_after(shadow, context, instruction);
        }
    }

    fn barrier<'s>(&mut self, mut waiting: impl Iterator<Item = (u32, &'s LaneGroup)>) {
        let place =
            |lane_group: &'s LaneGroup| (lane_group.calls(), lane_group.step().unwrap_or(1) - 1);
        let Some(one) = waiting.next() else { return };
        let (calls, step) = place(one.1);
        let site = self.checker.program.site(calls, step);
        (self.happens_before).barrier(std::mem::take(&mut self.barrier_flags), site);
        if let Some(other) = waiting.find(|other| place(other.1) != place(one.1)) {
            let sides = [one, other].map(|(first_thread, lane_group)| {
                let (calls, step) = place(lane_group);
                (
                    first_thread + lane_group.lanes.0.trailing_zeros(),
                    calls,
                    step,
                )
            });
            let sites = sides.map(|(_, calls, step)| self.checker.program.site(calls, step));
            self.report(Check::Barriers, sites, None, |messages| {
                messages.barriers(sides)
            });
        }
    }
}
