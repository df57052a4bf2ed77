//! Follows the control flow and the values of a checked run.

use std::ops::ControlFlow;

use anymetal_ir::{BinaryOp, Op, Trap, Type};
use smallvec::SmallVec;

use super::access::Area;
use super::choice::{Chosen, chosen};
use super::doubt::{Cause, Doubt, MemoryDoubts, RegisterDoubts, Source};
use super::history::History;
use super::nan::NanSearch;
use super::order::Order;
use super::report::{Findings, Key, Remark};
use super::words::{Use, Words};
use super::{Check, Checker};
use crate::Launch;
use crate::lanes::{Mask, WIDTH};
use crate::launch::Threadgroup;
use crate::memory::Memory;
use crate::program::{Home, Instruction, Mark, Register, Step, StepIndex, Transfer};
use crate::schedule::Strand;
use crate::watch::{Pause, Scene, Watcher};

/// A SIMD-group that has made this many atomic or volatile reads may be waiting for another.
const POLLS_IN_A_TURN: u32 = 1 << 16;

/// The state of a checked run.
pub(super) struct Inspector<'a> {
    pub checker: &'a Checker,
    launch: &'a Launch<'a>,
    memory: &'a Memory<'a>,
    /// One for each object.
    pub areas: Vec<Area>,
    /// The doubts about all threadgroup objects, end to end.
    pub threadgroup_doubts: MemoryDoubts,
    threadgroup_bytes: usize,
    pub threadgroup_history: History,
    pub device_history: History,
    pub order: Order,
    pub nans: Option<NanSearch>,
    pub findings: Findings,
}

/// What the checker knows about one SIMD-group.
pub(super) struct Shadow {
    pub registers: RegisterDoubts,
    pub private: Vec<MemoryDoubts>,
    /// The library branches on its arguments, as in `clamp`, where hardware would select. That is
    /// no use of a value, but the function's result is then in doubt. These lanes have done so, in
    /// the function at this depth of calls.
    misled: Mask,
    misled_by: [(usize, Doubt); WIDTH],
    /// The lanes that are within a choice whose condition is in doubt, until their next jump.
    choosing: Vec<(usize, Doubt, Chosen)>,
    pub polls: u32,
}

impl<'a> Inspector<'a> {
    pub fn new(checker: &'a Checker, launch: &'a Launch<'a>, memory: &'a Memory<'a>) -> Self {
        let (areas, threadgroup_bytes) = Area::all(&checker.program, launch, memory);
        Self {
            checker,
            launch,
            memory,
            areas,
            threadgroup_doubts: MemoryDoubts::new(threadgroup_bytes as u64),
            threadgroup_bytes,
            threadgroup_history: History::default(),
            device_history: History::default(),
            order: Order::default(),
            nans: checker.checks.has(Check::Nan).then(NanSearch::default),
            findings: Findings::new(checker.checks),
        }
    }

    #[inline]
    pub fn site(&self, scene: Scene) -> StepIndex {
        self.checker.site(scene.strand.calls(), scene.index)
    }

    /// Adds a finding between two sites, or at one given twice. Only a new one is put into words.
    pub fn report(
        &mut self,
        check: Check,
        sites: [StepIndex; 2],
        object: Option<usize>,
        remarks: impl FnOnce(Words) -> Vec<Remark>,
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
        let words = Words {
            checker: self.checker,
            launch: self.launch,
            memory: self.memory,
            group: self.order.group(),
        };
        self.findings.add(key, || remarks(words));
    }

    #[cold]
    pub fn report_use(&mut self, scene: Scene, lane: usize, doubt: Doubt, usage: Use) {
        let cause = doubt.cause;
        let (check, object) = match cause.source {
            Source::Lane(_) => (Check::Shuffles, None),
            Source::Scalar(_) => (Check::Uninitialised, None),
            Source::Memory { object, .. } => (Check::Uninitialised, Some(object as usize)),
        };
        self.report(check, [cause.site; 2], object, |words| {
            words.undefined(scene, lane, cause, usage)
        });
    }

    #[cold]
    fn report_trap(&mut self, scene: Scene, trap: Trap) {
        self.report(Check::Writes, [self.site(scene); 2], None, |words| {
            words.trap(scene, trap)
        });
    }

    #[inline]
    fn copy(&self, shadow: &mut Shadow, scene: Scene, to: Register, from: Register) {
        let doubtful = shadow.registers.among(from, scene.strand.lanes);
        shadow.registers.clear(to, scene.strand.lanes);
        for lane in doubtful {
            let mut doubt = shadow.registers.get(from, lane);
            if doubt.cause.site == Cause::UNREAD {
                (doubt.cause.site, doubt.cause.thread) = (self.site(scene), scene.thread(lane));
            }
            shadow.registers.add(to, lane, doubt);
        }
    }

    #[inline]
    fn compute(&mut self, shadow: &mut Shadow, scene: Scene, instruction: &Instruction) {
        let (lanes, registers) = (scene.strand.lanes, &scene.threads.registers);
        let operands = instruction.operands().iter();
        let mut doubtful = operands.fold(0, |bits, &operand| {
            bits | shadow.registers.among(operand, lanes).0
        });
        match instruction.op {
            Op::Binary(BinaryOp::UDiv | BinaryOp::SDiv | BinaryOp::URem | BinaryOp::SRem) => {
                self.divide(shadow, scene, instruction.args[1]);
            }
            op if op.is_simd() => {
                self.order.exchange(scene.threads.first, lanes);
                if doubtful != 0 {
                    doubtful = lanes.0;
                }
                if op == Op::Shuffle && lanes.0 != u32::MAX {
                    return self.shuffle(shadow, scene, instruction);
                }
            }
            _ => {}
        }
        for lane in Mask(doubtful) {
            let doubt = shadow.registers.result(instruction, registers, lanes, lane);
            shadow.registers.add(instruction.result, lane, doubt);
        }
    }

    fn shuffle(&self, shadow: &mut Shadow, scene: Scene, instruction: &Instruction) {
        let (lanes, registers) = (scene.strand.lanes, &scene.threads.registers);
        let chooser = instruction.args[1];
        for lane in lanes {
            let source = registers[chooser][lane] as usize % WIDTH;
            let doubt = if lanes.contains(source) || shadow.registers.get(chooser, lane).is_some() {
                shadow.registers.result(instruction, registers, lanes, lane)
            } else {
                let cause = Cause {
                    source: Source::Lane(source as u8),
                    site: self.site(scene),
                    thread: scene.thread(lane),
                };
                // Padding never comes from a shuffle.
                Doubt::new(1, cause).spread_to(instruction.ty.mask())
            };
            shadow.registers.add(instruction.result, lane, doubt);
        }
    }

    fn divide(&mut self, shadow: &Shadow, scene: Scene, divisor: Register) {
        let mut defined = shadow.registers.defined(divisor, scene.strand.lanes);
        if let Some(lane) = defined.find(|&lane| scene.threads.registers[divisor][lane] == 0) {
            self.report(Check::Division, [self.site(scene); 2], None, |words| {
                words.division(scene, lane)
            });
        }
    }

    fn branch(
        &mut self,
        shadow: &mut Shadow,
        scene: Scene,
        condition: Register,
        sides: &[Transfer; 2],
    ) {
        for lane in shadow.registers.among(condition, scene.strand.lanes) {
            let doubt = shadow.registers.get(condition, lane);
            if self.checker.is_users(scene.index) {
                match chosen(&self.checker.program.steps, sides) {
                    Some(chosen) => shadow.choosing.push((lane, doubt, chosen)),
                    None => self.report_use(scene, lane, doubt, Use::Branch),
                }
            } else if !shadow.misled.contains(lane) {
                shadow.misled.0 |= 1 << lane;
                shadow.misled_by[lane] = (scene.strand.calls().len(), doubt);
            }
        }
    }

    fn mark(&mut self, shadow: &mut Shadow, scene: Scene, mark: &Mark) {
        let lanes = scene.strand.lanes;
        match *mark {
            Mark::Fence => self.order.fence(scene.threads.first, lanes),
            Mark::SimdBarrier => self.order.simd_barrier(scene.threads.first, lanes),
            Mark::NewScalar(ty, register, _) => {
                let doubt = Doubt::new(ty.mask(), Cause::unread(scene.index));
                lanes.for_each(|lane| shadow.registers.add(register, lane, doubt));
            }
            Mark::NewObject(object) => {
                if let Area::Private(start) = self.areas[object] {
                    let end = start + self.memory.regions[object].size as usize;
                    lanes.for_each(|lane| shadow.private[lane].forget(start..end));
                }
            }
        }
    }
}

impl Shadow {
    /// Passes the doubts about the arguments of a jump or call.
    #[inline]
    fn follow(&mut self, transfer: &Transfer, lanes: Mask) {
        let mut passed = SmallVec::<[(Register, usize, Doubt); 2]>::new();
        for &(to, from) in &transfer.moves {
            let doubtful = self.registers.among(from, lanes);
            passed.extend(doubtful.map(|lane| (to, lane, self.registers.get(from, lane))));
        }
        for &(to, _) in &transfer.moves {
            self.registers.clear(to, lanes);
        }
        for (to, lane, doubt) in passed {
            self.registers.add(to, lane, doubt);
        }
    }

    /// Passes the doubt about a choice's condition to what was chosen.
    #[cold]
    fn end_choices(&mut self, lanes: Mask) {
        let ended = self
            .choosing
            .extract_if(.., |choice| lanes.contains(choice.0));
        for (lane, doubt, chosen) in ended {
            for (register, bits) in chosen {
                self.registers.add(register, lane, doubt.spread_to(bits));
            }
        }
    }

    #[inline]
    fn leave(&mut self, strand: &Strand, ty: Type, result: Register) {
        for lane in Mask(self.misled.0 & strand.lanes.0) {
            let (depth, doubt) = self.misled_by[lane];
            if depth == strand.calls().len() {
                self.misled.0 &= !(1 << lane);
                self.registers.add(result, lane, doubt.spread_to(ty.mask()));
            }
        }
    }
}

impl Watcher for Inspector<'_> {
    type Shadow = Shadow;

    fn shadow(group: &Threadgroup) -> Shadow {
        let program = group.program;
        let private = |_| MemoryDoubts::new(program.private_size);
        Shadow {
            registers: RegisterDoubts::new(program.variable_registers + program.constants.len()),
            private: (0..WIDTH).map(private).collect(),
            misled: Mask(0),
            misled_by: [(0, Doubt::NONE); WIDTH],
            choosing: Vec::new(),
            polls: 0,
        }
    }

    fn start(shadow: &mut Shadow, group: &Threadgroup) {
        shadow.polls = 0;
        for global in &group.program.objects[..group.program.global_count] {
            if let Home::Private(start) = global.home {
                for doubts in &mut shadow.private {
                    doubts.define(start as usize..(start + global.size) as usize);
                }
            }
        }
    }

    fn start_threadgroup(&mut self, group: &Threadgroup) {
        self.order.start_threadgroup(group.thread_count());
        self.threadgroup_history.clear();
        self.threadgroup_doubts.forget(0..self.threadgroup_bytes);
    }

    #[inline]
    fn pause(&mut self, shadow: &mut Shadow) -> ControlFlow<Pause> {
        if self.findings.is_enough() {
            ControlFlow::Break(Pause::Stop)
        } else if shadow.polls >= POLLS_IN_A_TURN {
            shadow.polls = 0;
            ControlFlow::Break(Pause::GiveWay)
        } else {
            ControlFlow::Continue(())
        }
    }

    #[inline(always)]
    fn before(&mut self, shadow: &mut Shadow, scene: Scene, step: &Step) {
        let lanes = scene.strand.lanes;
        match step {
            Step::Run(instruction) if instruction.gives_value() => {
                shadow.registers.clear(instruction.result, lanes);
                if !instruction.op.is_access() {
                    self.compute(shadow, scene, instruction);
                }
            }
            Step::Run(_) | Step::Barrier => {}
            &Step::Move { to, from, .. } => self.copy(shadow, scene, to, from),
            Step::Jump(transfer) | Step::Call(transfer) => {
                shadow.follow(transfer, lanes);
                if !shadow.choosing.is_empty() {
                    shadow.end_choices(lanes);
                }
            }
            Step::Branch(condition, transfers) => {
                self.branch(shadow, scene, *condition, transfers);
                if transfers.iter().any(|transfer| !transfer.moves.is_empty()) {
                    let sides = lanes.split(&scene.threads.registers[*condition]);
                    for (transfer, lanes) in transfers.iter().zip(sides) {
                        shadow.follow(transfer, lanes);
                    }
                }
            }
            &Step::Return(ty, result) => shadow.leave(scene.strand, ty, result),
            &Step::Trap(trap) => self.report_trap(scene, trap),
            Step::Mark(mark) => self.mark(shadow, scene, mark),
        }
        if self.nans.is_some() {
            self.seek_nan_before(shadow, scene, step);
        }
    }

    #[inline(always)]
    fn access(
        &mut self,
        shadow: &mut Shadow,
        scene: Scene,
        instruction: &Instruction,
        lane: usize,
    ) {
        self.inspect_access(shadow, scene, instruction, lane);
    }

    #[inline(always)]
    fn after(&mut self, shadow: &mut Shadow, scene: Scene, instruction: &Instruction) {
        if self.nans.is_some() {
            self.seek_nan_after(shadow, scene, instruction);
        }
    }

    fn barrier<'s>(&mut self, mut waiting: impl Iterator<Item = (u32, &'s Strand)>) {
        self.order.barrier();
        let place = |strand: &'s Strand| (strand.calls(), strand.step().unwrap_or(1) - 1);
        if let Some(one) = waiting.next()
            && let Some(other) = waiting.find(|other| place(other.1) != place(one.1))
        {
            let sides = [one, other].map(|(first_thread, strand)| {
                let (calls, step) = place(strand);
                (first_thread + strand.lanes.0.trailing_zeros(), calls, step)
            });
            let sites = sides.map(|(_, calls, step)| self.checker.site(calls, step));
            self.report(Check::Barriers, sites, None, |words| words.barriers(sides));
        }
    }
}
