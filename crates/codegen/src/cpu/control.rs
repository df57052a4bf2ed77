//! Blocks and edges. Lanes wait at a block as a mask, and blocks take their turns by the schedule.

use anymetal_ir::llvm::Operand;
use anymetal_ir::{BinaryOp, Block, Edge, Op, Terminator, Type, Unroll, Value};

use super::emitter::{Emitter, Piece, Slot};
use super::masks::Mask;
use super::plan::Place;

impl Emitter<'_> {
    pub fn block(&mut self, block: Block) {
        self.out.start(self.labels[block]);
        self.at_hand.clear();
        self.factors.clear();
        let around = self.lowered.loops.innermost(block);
        self.is_cold =
            around.is_some_and(|each| self.function[each.header].unroll == Some(Unroll::Cold));
        self.take_turn(block);
        self.receive_params(block);
        let mut insts = self.function[block].insts.iter();
        while let Some(&value) = insts.next() {
            match self.lowered.clusters.get(&value) {
                Some(cluster) => {
                    self.cluster(cluster);
                    insts.nth(cluster.members.len() - 2);
                }
                None => self.instruction(value),
            }
        }
        self.terminator(block);
    }

    pub fn instruction(&mut self, value: Value) {
        if matches!(self.plan.place(value), Place::Prologue | Place::Floating) {
            return;
        }
        match self.function[value].op {
            op if op.is_access() && self.structure_length(value).is_some() => {
                self.structure(&[(value, 0)])
            }
            op if op.is_access() && self.try_patterned(&[(value, 0)]) => {}
            op if op.is_access() => self.access(value),
            Op::Shuffle | Op::Ballot | Op::Reduce(_) => self.simd_operation(value),
            Op::TileProduct => self.tile_product(value),
            Op::Unanimous => self.unanimous(value),
            Op::Fault => self.fault(value),
            Op::Fence => self.out.line("fence seq_cst"),
            // A chunk's lanes are in step already, and it stops for the others at the block's end.
            Op::Barrier | Op::SimdBarrier => {}
            _ => {
                for piece in self.pieces(value) {
                    let operand = self.compute(value, piece);
                    self.define(value, piece, operand);
                }
            }
        }
    }

    pub fn has_mask(&self, block: Block) -> bool {
        !self.plan.chunk.schedule.waiting(block).is_empty()
    }

    /// Takes the lanes that wait at a block, and passes it by if there are none.
    fn take_turn(&mut self, block: Block) {
        let parts = self.parts();
        let read = |part| {
            self.has_mask(block).then(|| {
                self.read(
                    Slot::Mask(block, part),
                    Place::Stack,
                    Type::BOOL,
                    self.width,
                )
            })
        };
        self.masks = parts.map(read).collect();
        if self.plan.chunk.schedule.may_be_idle(block) {
            let has_lanes = self.any_of(self.masks.clone().into_iter().flatten());
            let busy = self.out.new_label();
            let next = self.next_label(block, &[]);
            self.out.branch(&has_lanes, busy, next);
            self.out.start(busy);
            self.clear_mask(block);
        }
    }

    pub fn clear_mask(&mut self, block: Block) {
        let nobody = Operand::constant(Type::BOOL, self.width, false);
        for part in self.parts() {
            self.write(Slot::Mask(block, part), Place::Stack, &nobody);
        }
    }

    fn incoming_place(&self, block: Block) -> Place {
        if self.plan.waits_at_barrier.contains(block) {
            Place::Frame
        } else {
            Place::Stack
        }
    }

    fn receive_params(&mut self, block: Block) {
        for &param in &self.function[block].params {
            for piece in self.pieces(param) {
                let (ty, lanes) = (self.function[param].ty, self.lanes_of(piece));
                let operand = self.read(
                    Slot::Incoming(param, piece),
                    self.incoming_place(block),
                    ty,
                    lanes,
                );
                self.define(param, piece, operand);
            }
        }
        self.clear_params(block);
    }

    /// Edges blend into a join's slots, so stale contents would seem to LLVM to be needed.
    pub fn clear_params(&mut self, block: Block) {
        if self.plan.chunk.is_join(block) && self.incoming_place(block) == Place::Stack {
            for &param in &self.function[block].params {
                for piece in self.pieces(param) {
                    let zero =
                        Operand::constant(self.function[param].ty, self.lanes_of(piece), 0u8);
                    self.write(Slot::Incoming(param, piece), Place::Stack, &zero);
                }
            }
        }
    }

    fn next_label(&self, block: Block, taken: &[Block]) -> anymetal_ir::llvm::Label {
        let next = self
            .plan
            .chunk
            .schedule
            .next(&self.lowered.loops, block, taken);
        next.map_or(self.finished, |next| self.labels[next])
    }

    fn terminator(&mut self, block: Block) {
        let masks = self.masks.clone();
        let joins = |edge: &Edge| self.plan.chunk.schedule.joins(block, edge.target);
        match &self.function[block].terminator {
            Terminator::Return(_) => self.out.jump(self.next_label(block, &[])),
            Terminator::Jump(edge) => {
                self.pass(edge, &masks, joins(edge));
                match self.plan.resumes_at(self.function, block) {
                    Some(resume) => self.suspend(resume),
                    None => {
                        let target = self.next_label(block, &[edge.target]);
                        let is_back_edge = self
                            .lowered
                            .loops
                            .innermost(block)
                            .is_some_and(|each| each.latch == block);
                        if is_back_edge && !self.function[edge.target].has_bounded_trip_count {
                            self.return_if_stopped();
                        }
                        let is_rare =
                            is_back_edge && self.function[edge.target].unroll == Some(Unroll::Cold);
                        let hint = is_rare.then(|| self.out.loop_attachment(Unroll::Cold));
                        self.out.line(format_args!(
                            "br label {target}{}",
                            hint.unwrap_or_default()
                        ));
                    }
                }
            }
            Terminator::Branch(condition, edges) if self.plan.chunk.is_uniform(*condition) => {
                let condition = self.scalar(*condition, 0);
                let labels = [self.out.new_label(), self.out.new_label()];
                self.out.branch(&condition, labels[0], labels[1]);
                let at_hand = self.at_hand.clone();
                for (label, edge) in labels.into_iter().zip(edges) {
                    self.out.start(label);
                    self.pass(edge, &masks, joins(edge));
                    self.out.jump(self.next_label(block, &[edge.target]));
                    self.at_hand.clone_from(&at_hand);
                }
            }
            Terminator::Branch(condition, [then, otherwise]) => {
                let (mut taking, mut leaving) = (Vec::new(), Vec::new());
                for (part, mask) in self.parts().zip(&masks) {
                    let holds = self.vector(*condition, part);
                    let fails = self.out.binary_with(BinaryOp::Xor, &holds, 1);
                    taking.push(self.intersect(mask, &Some(holds)));
                    leaving.push(self.intersect(mask, &Some(fails)));
                }
                self.pass(then, &taking, joins(then));
                self.pass(
                    otherwise,
                    &leaving,
                    joins(otherwise) || then.target == otherwise.target,
                );
                self.out
                    .jump(self.next_label(block, &[then.target, otherwise.target]));
            }
        }
    }

    /// Sends lanes along an edge. If it `joins`, others may be waiting at its end already.
    fn pass(&mut self, edge: &Edge, masks: &[Mask], joins: bool) {
        let place = self.incoming_place(edge.target);
        for (&param, &arg) in self.function[edge.target].params.iter().zip(&edge.args) {
            for piece in self.pieces(param) {
                let (slot, mut operand) = (Slot::Incoming(param, piece), self.get(arg, piece));
                let (Piece::Scalar(part) | Piece::Vector(part)) = piece;
                if joins && let Some(mask) = &masks[part as usize] {
                    // Lanes of one part may come together even though the parts do not.
                    let arrives = if self.plan.part.is_join(edge.target) && operand.lanes > 1 {
                        mask.clone()
                    } else {
                        self.any(mask)
                    };
                    let earlier = self.read(slot, place, operand.ty, operand.lanes);
                    operand = self.out.select(&arrives, &operand, &earlier);
                }
                self.write(slot, place, &operand);
            }
        }
        for (part, mask) in self.parts().zip(masks) {
            if self.has_mask(edge.target) {
                let (slot, mut mask) = (Slot::Mask(edge.target, part), self.explicit(mask));
                if joins {
                    let earlier = self.read(slot, Place::Stack, Type::BOOL, self.width);
                    mask = self.out.binary(BinaryOp::Or, &earlier, &mask);
                }
                self.write(slot, Place::Stack, &mask);
            }
        }
    }
}
