//! The code around the kernel's blocks: the loops over threadgroups and chunks.
//!
//! Each chunk is a coroutine. At a barrier it notes in its frame where to resume and lets the next
//! chunk run, so one round over the chunks takes the threadgroup from barrier to barrier.

use anymetal_ir::llvm::{self, Operand};
use anymetal_ir::{Access, Axis, BinaryOp, Block, CastOp, IntPredicate, Query, Type};

use super::abi::{SCRATCH_ALIGN, THREADGROUP_BYTES};
use super::emitter::{Emitter, Slot};
use super::plan::Place;

/// The resume point of a chunk whose threads have all returned. That of a fresh one is zero.
const FINISHED: u32 = u32::MAX;
pub const WORD: Access = Access::plain(4);

/// A parameter of the kernel's function, or a value that its loops define.
pub fn named(ty: Type, name: &str) -> Operand {
    Operand::named(ty, 1, format_args!("%{name}"))
}

/// The running chunk's frame. It starts with the resume point.
pub fn frame() -> Operand {
    named(Type::Ptr, "frame")
}

fn word(bits: u32) -> Operand {
    Operand::constant(Type::I32, 1, bits)
}

/// The number of a resume point.
fn resume_number(block: Block) -> Operand {
    word(block.as_u32() + 1)
}

impl Emitter<'_> {
    /// Gives the module's text and the scratch memory that it needs.
    pub fn module(mut self) -> (String, u64) {
        self.reserve(Type::I32.bytes(), 4);
        self.lay_out_locals();
        for &block in &self.function.layout {
            self.labels[block] = self.out.new_label();
        }
        [self.finished, self.next_chunk, self.done] = [(); 3].map(|()| self.out.new_label());
        let [entry, group, round, chunk] = [(); 4].map(|()| self.out.new_label());

        // The blocks come first, since they decide the stack slots and the frame's size.
        self.out.start(entry);
        let entry_label = std::mem::take(&mut self.out.text);
        self.prologue();
        self.plan_streams();
        let prologue = std::mem::take(&mut self.out.text);
        for &block in &self.function.layout {
            self.block(block);
        }
        let resumes = self.resume_points();
        let blocks = std::mem::take(&mut self.out.text);
        self.frame_bytes = self.frame_bytes.next_multiple_of(SCRATCH_ALIGN as u64);

        self.first_group();
        self.out.jump(group);
        self.out.start(group);
        self.start_group(!resumes.is_empty());
        self.out.jump(round);
        self.out.start(round);
        self.write(Slot::Chunk, Place::Stack, &word(0));
        self.write(
            Slot::HasStopped,
            Place::Stack,
            &Operand::constant(Type::BOOL, 1, false),
        );
        self.out.jump(chunk);
        self.out.start(chunk);
        self.start_chunk(&resumes);
        self.end_chunk(!resumes.is_empty(), [chunk, round, group]);
        let loops = std::mem::take(&mut self.out.text);

        self.definitions();
        // `noalias` promises that every access to that memory derives from the parameter. LLVM
        // would forward a store to a later load straight past an access that does not.
        let scratch = match self.has_untraced_addresses {
            true => format!("ptr align {SCRATCH_ALIGN}"),
            false => format!("ptr noalias align {SCRATCH_ALIGN}"),
        };
        self.out.top_level(format_args!(
            "define internal void @run(ptr noalias %launch, i64 %first, i64 %end, {scratch} %threadgroup, {scratch} %frames) #0 {{"
        ));
        self.out.text += &[
            entry_label,
            std::mem::take(&mut self.stack),
            prologue,
            loops,
            blocks,
        ]
        .concat();
        self.out.top_level("}");
        let frames = if resumes.is_empty() {
            1
        } else {
            self.plan.lanes.chunks
        };
        (
            self.out.finish(),
            THREADGROUP_BYTES + self.frame_bytes * u64::from(frames),
        )
    }

    fn first_group(&mut self) {
        let mut rest = named(Type::I64, "first");
        self.write(Slot::Group, Place::Stack, &rest);
        for axis in Axis::ALL {
            let count = self.query(Query::GroupCount(axis), 0);
            let count = self.out.cast(CastOp::ZeroExtend, &count, Type::I64);
            let position = self.out.binary(BinaryOp::URem, &rest, &count);
            let position = self.out.cast(CastOp::Truncate, &position, Type::I32);
            self.write(Slot::GroupId(axis), Place::Stack, &position);
            rest = self.out.binary(BinaryOp::UDiv, &rest, &count);
        }
    }

    fn start_group(&mut self, has_barriers: bool) {
        for axis in Axis::ALL {
            let position = self.read(Slot::GroupId(axis), Place::Stack, Type::I32, 1);
            self.out
                .line(format_args!("%group_{axis:?} = add {position}, 0"));
        }
        for chunk in (0..self.plan.lanes.chunks).filter(|_| has_barriers) {
            let frame = self.out.offset_by(
                &named(Type::Ptr, "frames"),
                u64::from(chunk) * self.frame_bytes,
            );
            self.out.store(&frame, &word(0), WORD);
        }
    }

    fn start_chunk(&mut self, resumes: &[(Block, llvm::Label)]) {
        let chunk = self.read(Slot::Chunk, Place::Stack, Type::I32, 1);
        let chunk =
            self.out
                .binary_with(BinaryOp::UMin, &chunk, (self.plan.lanes.chunks - 1).into());
        self.out.line(format_args!(
            "%first_thread = mul {chunk}, {}",
            self.plan.lanes.count()
        ));
        let chunk = self.out.cast(CastOp::ZeroExtend, &chunk, Type::I64);
        let stride = if resumes.is_empty() {
            0
        } else {
            self.frame_bytes
        };
        let offset = self.out.binary_with(BinaryOp::Mul, &chunk, stride);
        self.out.line(format_args!(
            "%frame = getelementptr i8, ptr %frames, {offset}"
        ));
        for &block in &self.function.layout {
            self.clear_params(block);
            if self.plan.chunk.schedule.may_be_idle(block) {
                self.clear_mask(block);
            }
        }
        let start = self.labels[self.function.entry()];
        if resumes.is_empty() {
            return self.out.jump(start);
        }
        let point = self.out.load(Type::I32, 1, &frame(), WORD);
        let cases = resumes
            .iter()
            .map(|&(block, label)| format!(" {}, label {label}", resume_number(block)));
        let cases: String = cases.collect();
        self.out.line(format_args!(
            "switch {point}, label {} [ i32 0, label {start}{cases} ]",
            self.next_chunk
        ));
    }

    fn end_chunk(&mut self, has_barriers: bool, [chunk, round, group]: [llvm::Label; 3]) {
        let [end_round, end_group] = [(); 2].map(|()| self.out.new_label());
        self.out.start(self.finished);
        if has_barriers {
            self.out.store(&frame(), &word(FINISHED), WORD);
        }
        self.out.jump(self.next_chunk);

        self.out.start(self.next_chunk);
        let has_more = self.count_up(Slot::Chunk, &word(self.plan.lanes.chunks));
        let rolled = self.out.loop_attachment(anymetal_ir::Unroll::Never);
        self.out.line(format_args!(
            "br {has_more}, label {chunk}, label {end_round}{rolled}"
        ));
        self.out.start(end_round);
        let has_stopped = self.read(Slot::HasStopped, Place::Stack, Type::BOOL, 1);
        self.out.branch(&has_stopped, round, end_group);

        self.out.start(end_group);
        self.return_if_stopped();
        let mut carry = word(1);
        for axis in Axis::ALL {
            let (position, count) = (
                self.query(Query::GroupId(axis), 0),
                self.query(Query::GroupCount(axis), 0),
            );
            let position = self.out.binary(BinaryOp::Add, &position, &carry);
            let wraps = self.out.compare(IntPredicate::Eq, &position, &count);
            let position = self.out.select(&wraps, &word(0), &position);
            self.write(Slot::GroupId(axis), Place::Stack, &position);
            carry = self.out.cast(CastOp::ZeroExtend, &wraps, Type::I32);
        }
        let has_more = self.count_up(Slot::Group, &named(Type::I64, "end"));
        self.out.branch(&has_more, group, self.done);
        self.out.start(self.done);
        self.drain_streams();
        self.out.line("ret void");
    }

    /// Adds one to a counter, and says whether it is still below its end.
    fn count_up(&mut self, counter: Slot, end: &Operand) -> Operand {
        let count = self.read(counter, Place::Stack, end.ty, 1);
        let count = self.out.binary_with(BinaryOp::Add, &count, 1);
        self.write(counter, Place::Stack, &count);
        self.out.compare(IntPredicate::Ult, &count, end)
    }

    /// Stops the chunk at a barrier.
    pub fn suspend(&mut self, resume: Block) {
        self.move_masks(resume, true);
        self.out.store(&frame(), &resume_number(resume), WORD);
        self.write(
            Slot::HasStopped,
            Place::Stack,
            &Operand::constant(Type::BOOL, 1, true),
        );
        self.out.jump(self.next_chunk);
    }

    fn resume_points(&mut self) -> Vec<(Block, llvm::Label)> {
        let (function, plan) = (self.function, self.plan);
        let resumes = function
            .layout
            .iter()
            .filter_map(|&block| plan.resumes_at(function, block));
        resumes
            .map(|resume| {
                let label = self.out.new_label();
                self.out.start(label);
                self.move_masks(resume, false);
                self.out.jump(self.labels[resume]);
                (resume, label)
            })
            .collect()
    }

    fn move_masks(&mut self, resume: Block, to_frame: bool) {
        let waiting = self.plan.chunk.schedule.waiting(resume);
        for &block in waiting.iter().chain([&resume]) {
            if !self.has_mask(block) {
                continue;
            }
            for part in self.parts() {
                let mut ends = [
                    (Slot::SavedMask(block, part), Place::Frame),
                    (Slot::Mask(block, part), Place::Stack),
                ];
                ends.rotate_left(to_frame.into());
                let mask = self.read(ends[0].0, ends[0].1, Type::BOOL, self.width);
                self.write(ends[1].0, ends[1].1, &mask);
            }
        }
    }
}
