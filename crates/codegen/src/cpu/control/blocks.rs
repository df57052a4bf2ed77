//! The kernel's blocks and edges, partially linearised.
//!
//! A uniform branch stays a branch. A divergent one adds its lanes to the masks of both targets,
//! and the chunk then visits them in the schedule's order. Lanes reconverge where their masks are
//! united:
//!
//! ```text
//! head:  then.mask = mask & c;  join.mask = mask & !c
//! then:  if (any(then.mask)) { ...;  join.mask |= then.mask }
//! join:  ...
//! ```

use std::ops::Range;

use anymetal_ir::llvm::{Label, LineMarks, Operand};
use anymetal_ir::{BinaryOp, Block, Edge, Op, SecondaryMap, Terminator, Type, Unroll, Value};

use super::outer_loops::OuterLoops;
use crate::cpu::builder::{Builder, Mask, Region, Slots};
use crate::cpu::memory::{self, Memory};
use crate::cpu::ops;
use crate::cpu::plan::Plan;
use crate::cpu::values::{Piece, Values};

pub struct Blocks<'a> {
    plan: &'a Plan<'a>,
    marks: &'a LineMarks,
    labels: SecondaryMap<Block, Label>,
    /// The lanes of each part that wait at a block: on the stack, and in the frame while the chunk
    /// is suspended.
    masks: Slots<(Block, u32)>,
    /// What edges have passed to a parameter whose block is yet to run.
    arguments: Slots<(Value, Piece)>,
}

impl<'a> Blocks<'a> {
    pub fn new(out: &mut Builder, plan: &'a Plan<'a>, marks: &'a LineMarks) -> Self {
        let mut labels = SecondaryMap::new();
        for &block in &plan.function().layout {
            labels[block] = out.new_label();
        }
        Self {
            plan,
            marks,
            labels,
            masks: Slots::new(),
            arguments: Slots::new(),
        }
    }

    /// The kernel's entry block.
    pub fn entry(&self) -> Label {
        self.labels[self.plan.function().entry()]
    }

    pub fn emit(
        &mut self,
        out: &mut Builder,
        values: &mut Values,
        memory: &Memory,
        loops: &mut OuterLoops,
        block: Block,
    ) {
        let plan = self.plan;
        let depth = plan.kernel().loops().depth(block);
        out.start_segment(self.labels[block], depth);
        out.set_cold(plan.kernel().is_cold(block));
        let first = plan.function()[block].insts.first();
        out.mark = first.and_then(|&value| self.marks.of_value(value));
        let masks = self.take_waiting_lanes(out, loops, block);
        values.enter_block(masks.clone());
        self.receive_arguments(out, values, block);
        for run in plan.runs(block) {
            let together = if run.is_by_part {
                1
            } else {
                plan.lanes().parts
            };
            for first in plan.values().parts().step_by(together as usize) {
                for &value in &run.insts {
                    out.limit_segment(depth);
                    out.mark = self.marks.of_value(value);
                    instruction(out, values, memory, value, first..first + together);
                }
            }
        }
        out.mark = self.marks.of_terminator(plan.function(), block);
        self.terminator(out, values, loops, block, &masks);
    }

    /// Writes, for each barrier, the code that restores the masks and continues after it.
    pub fn emit_resume_points(&mut self, out: &mut Builder) -> Vec<(Block, Label)> {
        let (plan, mut points) = (self.plan, Vec::new());
        for &block in &plan.function().layout {
            if let Some(resume) = plan.values().resumes_at(block) {
                let label = out.new_label();
                out.start_segment(label, 0);
                self.copy_masks(out, resume, Region::Frame, Region::Stack);
                out.jump(self.labels[resume]);
                points.push((resume, label));
            }
        }
        points
    }

    /// Clears the stack slots, which the previous chunk used.
    pub fn reset_slots(&mut self, out: &mut Builder, values: &Values) {
        for &block in &self.plan.function().layout {
            out.limit_segment(0);
            self.clear_arguments(out, values, block);
            if self.plan.values().schedule().may_be_idle(block) {
                self.clear_mask(out, block);
            }
        }
    }

    /// Gives the lanes that wait at a block, and skips the block if there are none.
    fn take_waiting_lanes(
        &mut self,
        out: &mut Builder,
        loops: &OuterLoops,
        block: Block,
    ) -> Vec<Mask> {
        let plan = self.plan.values();
        let read =
            |part| (plan.is_masked(block)).then(|| self.read_mask(out, block, part, Region::Stack));
        let masks: Vec<Mask> = plan.parts().map(read).collect();
        if plan.schedule().may_be_idle(block) {
            let has_lanes = out.any_of(masks.iter().flatten().cloned());
            let body = out.new_label();
            out.branch(&has_lanes, body, self.next_label(loops, block, &[]));
            out.start(body);
            self.clear_mask(out, block);
        }
        masks
    }

    fn read_mask(&mut self, out: &mut Builder, block: Block, part: u32, region: Region) -> Operand {
        (self.masks).read(out, (block, part), region, Type::BOOL, out.width())
    }

    fn clear_mask(&mut self, out: &mut Builder, block: Block) {
        let empty = Operand::constant(Type::BOOL, out.width(), false);
        for part in self.plan.values().parts() {
            self.masks.write(out, (block, part), Region::Stack, &empty);
        }
    }

    /// Saves or restores the masks that are live while the chunk is suspended before `resume`.
    fn copy_masks(&mut self, out: &mut Builder, resume: Block, from: Region, to: Region) {
        let plan = self.plan.values();
        let waiting = plan.schedule().waiting(resume).iter().chain([&resume]);
        for &block in waiting.filter(|&&block| plan.is_masked(block)) {
            for part in plan.parts() {
                let mask = self.read_mask(out, block, part, from);
                self.masks.write(out, (block, part), to, &mask);
            }
        }
    }

    fn argument_region(&self, block: Block) -> Region {
        match self.plan.values().waits_across_barrier(block) {
            true => Region::Frame,
            false => Region::Stack,
        }
    }

    fn receive_arguments(&mut self, out: &mut Builder, values: &mut Values, block: Block) {
        let (function, region) = (self.plan.function(), self.argument_region(block));
        for &param in &function[block].params {
            for piece in values.pieces(param) {
                let (ty, lanes) = (function[param].ty, piece.lanes(out.width()));
                let operand = self.arguments.read(out, (param, piece), region, ty, lanes);
                values.define(out, param, piece, operand);
            }
        }
        self.clear_arguments(out, values, block);
    }

    /// Where lanes reconverge, each edge blends its arguments into the slots. Unless the slots are
    /// cleared after use, LLVM keeps their stale contents live around every enclosing loop.
    fn clear_arguments(&mut self, out: &mut Builder, values: &Values, block: Block) {
        let (function, region) = (self.plan.function(), self.argument_region(block));
        if self.plan.values().chunk_reconverges_at(block) && region == Region::Stack {
            for &param in &function[block].params {
                for piece in values.pieces(param) {
                    let zero = Operand::constant(function[param].ty, piece.lanes(out.width()), 0u8);
                    self.arguments.write(out, (param, piece), region, &zero);
                }
            }
        }
    }

    /// Where the chunk goes once the lanes of `block` have gone to `targets`.
    fn next_label(&self, loops: &OuterLoops, block: Block, targets: &[Block]) -> Label {
        let schedule = self.plan.values().schedule();
        let next = schedule.next(self.plan.kernel().loops(), block, targets);
        next.map_or(loops.chunk_finished(), |next| self.labels[next])
    }

    fn terminator(
        &mut self,
        out: &mut Builder,
        values: &mut Values,
        loops: &mut OuterLoops,
        block: Block,
        masks: &[Mask],
    ) {
        let plan = self.plan.values();
        let joins = |edge: &Edge| plan.schedule().joins(block, edge.target);
        match &self.plan.function()[block].terminator {
            Terminator::Return(_) => out.jump(self.next_label(loops, block, &[])),
            Terminator::Jump(edge) => {
                self.take_edge(out, values, edge, masks, joins(edge));
                match plan.resumes_at(block) {
                    Some(resume) => {
                        self.copy_masks(out, resume, Region::Stack, Region::Frame);
                        loops.suspend(out, resume);
                    }
                    None => self.jump(out, loops, block, edge.target),
                }
            }
            Terminator::Branch(condition, edges) if plan.is_chunk_uniform(*condition) => {
                let condition = values.scalar(out, *condition, 0);
                let labels = [out.new_label(), out.new_label()];
                out.branch(&condition, labels[0], labels[1]);
                for (label, edge) in labels.into_iter().zip(edges) {
                    out.start(label);
                    values.scoped(|values| self.take_edge(out, values, edge, masks, joins(edge)));
                    out.jump(self.next_label(loops, block, &[edge.target]));
                }
            }
            Terminator::Branch(condition, [then, otherwise]) => {
                let (mut then_masks, mut otherwise_masks) = (Vec::new(), Vec::new());
                for (part, mask) in plan.parts().zip(masks) {
                    let holds = values.vector(out, *condition, part);
                    let fails = out.binary_with(BinaryOp::Xor, &holds, 1);
                    then_masks.push(out.intersect(mask, &Some(holds)));
                    otherwise_masks.push(out.intersect(mask, &Some(fails)));
                }
                self.take_edge(out, values, then, &then_masks, joins(then));
                let joins = joins(otherwise) || then.target == otherwise.target;
                self.take_edge(out, values, otherwise, &otherwise_masks, joins);
                out.jump(self.next_label(loops, block, &[then.target, otherwise.target]));
            }
        }
    }

    /// Ends a block with a jump. A back edge polls for cancellation, unless its loop is brief.
    fn jump(&self, out: &mut Builder, loops: &OuterLoops, block: Block, target: Block) {
        let label = self.next_label(loops, block, &[target]);
        let around = self.plan.kernel().loops().innermost(block);
        let is_back_edge = around.is_some_and(|each| each.latch == block);
        let header = &self.plan.function()[target];
        if is_back_edge && !header.has_bounded_trip_count {
            loops.exit_if_cancelled(out);
        }
        let is_cold_loop = is_back_edge && header.unroll == Some(Unroll::Cold);
        let hint = is_cold_loop.then(|| out.loop_attachment(Unroll::Cold));
        out.line(format_args!("br label {label}{}", hint.unwrap_or_default()));
    }

    /// Sends lanes along an edge. If it `joins`, other lanes may be waiting at its target already,
    /// so arguments are blended with theirs and masks are united.
    fn take_edge(
        &mut self,
        out: &mut Builder,
        values: &mut Values,
        edge: &Edge,
        masks: &[Mask],
        joins: bool,
    ) {
        let (plan, region) = (self.plan.values(), self.argument_region(edge.target));
        let params = &self.plan.function()[edge.target].params;
        for (&param, &arg) in params.iter().zip(&edge.args) {
            for piece in values.pieces(param) {
                let (slot, mut operand) = ((param, piece), values.get(out, arg, piece));
                if joins && let Some(mask) = &masks[piece.part() as usize] {
                    // If only whole parts diverged, one scalar condition selects for all the lanes.
                    let arrives = match plan.part_reconverges_at(edge.target) && operand.lanes > 1 {
                        true => mask.clone(),
                        false => out.any(mask),
                    };
                    let earlier =
                        (self.arguments).read(out, slot, region, operand.ty, operand.lanes);
                    operand = out.select(&arrives, &operand, &earlier);
                }
                self.arguments.write(out, slot, region, &operand);
            }
        }
        if plan.is_masked(edge.target) {
            for (part, mask) in plan.parts().zip(masks) {
                let mut mask = out.mask_vector(mask);
                if joins {
                    let earlier = self.read_mask(out, edge.target, part, Region::Stack);
                    mask = out.binary(BinaryOp::Or, &earlier, &mask);
                }
                self.masks
                    .write(out, (edge.target, part), Region::Stack, &mask);
            }
        }
    }
}

/// Only loads and pure instructions can be written for fewer than all parts.
fn instruction(
    out: &mut Builder,
    values: &mut Values,
    memory: &Memory,
    value: Value,
    parts: Range<u32>,
) {
    let plan = values.plan();
    match plan.function()[value].op {
        op if op.is_access() => {
            if let Some(group) = plan.accesses().led_by(value) {
                memory.emit(out, values, group, parts);
            }
        }
        Op::Fault => memory::emit_fault(out, values, value),
        Op::Fence => out.line("fence seq_cst"),
        // A chunk's lanes are in lockstep already, and it suspends at the block's end.
        Op::Barrier | Op::SimdBarrier => {}
        _ => ops::emit(out, values, value, parts),
    }
}
