//! Steps one SIMD-group.

use std::ops::ControlFlow;

use crate::lanes::Mask;
use crate::launch::Threadgroup;
use crate::memory::FaultRecord;
use crate::program::{Instruction, Register, Step, StepIndex, Transfer};
use crate::schedule::{Schedule, Strand};
use crate::threads::Threads;
use crate::watch::{Pause, Scene, Watcher};

/// Up to 32 threads, and where each stands.
pub(crate) struct SimdGroup<W: Watcher> {
    threads: Threads,
    schedule: Schedule,
    shadow: W::Shadow,
}

impl<W: Watcher> SimdGroup<W> {
    pub fn new(group: &Threadgroup) -> Self {
        Self {
            threads: Threads::new(group),
            schedule: Schedule::default(),
            shadow: W::shadow(group),
        }
    }

    pub fn start(&mut self, group: &Threadgroup, first_thread: u32) {
        self.threads.first = first_thread;
        let lanes = Mask::first(group.thread_count() - first_thread);
        for lane in lanes {
            group
                .memory
                .initialize_thread(group.program, &self.threads.private[lane]);
        }
        W::start(&mut self.shadow, group);
        self.schedule.add(Strand::new(lanes, group.program.entry));
    }

    /// Runs until every lane has ended or waits at a barrier.
    pub fn run(&mut self, group: &Threadgroup, watcher: &mut W) -> ControlFlow<Pause> {
        while let Some(strand) = self.schedule.take_earliest() {
            self.run_strand(group, watcher, strand)?;
        }
        ControlFlow::Continue(())
    }

    pub fn has_ended(&self) -> bool {
        self.schedule.at_barrier().is_empty()
    }

    /// The lanes that wait at a barrier, each with the index of this group's first thread.
    pub fn waiting(&self) -> impl Iterator<Item = (u32, &Strand)> {
        let strands = self.schedule.at_barrier().iter();
        strands.map(|strand| (self.threads.first, strand))
    }

    pub fn release_barrier(&mut self) {
        self.schedule.release_barrier();
    }

    /// Runs some lanes until they end, wait, or are no longer the earliest.
    fn run_strand(
        &mut self,
        group: &Threadgroup,
        watcher: &mut W,
        mut strand: Strand,
    ) -> ControlFlow<Pause> {
        while let Some(mut index) = strand.step() {
            let flow = match group.must_stop() {
                true => ControlFlow::Break(Pause::Stop),
                false => watcher.pause(&mut self.shadow),
            };
            if flow.is_break() || !self.schedule.is_next(&strand) {
                self.schedule.add(strand);
                return flow;
            }
            let lanes = strand.lanes;
            loop {
                let step = &group.program.steps[index as usize];
                let scene = Scene::new(group, &self.threads, &strand, index);
                watcher.before(&mut self.shadow, scene, step);
                let threads = &mut self.threads;
                match step {
                    Step::Run(instruction) => {
                        self.run_instruction(group, watcher, &strand, index, instruction);
                    }
                    &Step::Move { to, from, keep } => {
                        let source = &threads.registers[from];
                        threads.set(to, lanes, &lanes.compute(|lane| source[lane] & keep));
                    }
                    Step::Jump(transfer) => break strand.go_to(threads.follow(transfer, lanes)),
                    Step::Branch(condition, transfers) => {
                        break self.branch(&mut strand, *condition, transfers);
                    }
                    Step::Call(transfer) => {
                        break strand.enter(index, threads.follow(transfer, lanes));
                    }
                    Step::Return(..) => break strand.leave(),
                    Step::Barrier => {
                        strand.go_to(index + 1);
                        self.schedule.hold_at_barrier(strand);
                        return ControlFlow::Continue(());
                    }
                    &Step::Trap(trap) => group.memory.record(FaultRecord::Trap(trap)),
                    Step::Mark(_) => {}
                }
                index += 1;
            }
        }
        ControlFlow::Continue(())
    }

    fn branch(
        &mut self,
        strand: &mut Strand,
        condition: Register,
        [then, otherwise]: &[Transfer; 2],
    ) {
        let [taken, rest] = strand.lanes.split(&self.threads.registers[condition]);
        if taken.is_empty() {
            return strand.go_to(self.threads.follow(otherwise, rest));
        }
        if !rest.is_empty() {
            let mut other = strand.clone();
            other.lanes = rest;
            other.go_to(self.threads.follow(otherwise, rest));
            self.schedule.add(other);
        }
        strand.lanes = taken;
        strand.go_to(self.threads.follow(then, taken));
    }

    fn run_instruction(
        &mut self,
        group: &Threadgroup,
        watcher: &mut W,
        strand: &Strand,
        index: StepIndex,
        instruction: &Instruction,
    ) {
        let threads = &mut self.threads;
        let gives_value = instruction.gives_value();
        let mut lanes = strand.lanes;
        if let Some(guard) = instruction.guard {
            let [passed, stopped] = lanes.split(&threads.registers[guard]);
            lanes = passed;
            if gives_value {
                stopped.for_each(|lane| threads.put(instruction, lane, 0.into()));
            }
        }
        if instruction.op.is_access() || !gives_value {
            for lane in lanes {
                let scene = Scene::new(group, threads, strand, index);
                watcher.access(&mut self.shadow, scene, instruction, lane);
                let value = threads.access(group, instruction, lane);
                if gives_value {
                    threads.put(instruction, lane, value);
                }
            }
        } else {
            threads.evaluate(group, instruction, lanes);
        }
        let scene = Scene::new(group, threads, strand, index);
        watcher.after(&mut self.shadow, scene, instruction);
    }
}
