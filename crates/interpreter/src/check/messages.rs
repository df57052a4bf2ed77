//! The text of findings.

use std::array;

use anymetal_ir::{BinaryOp, CastOp, Op, Trap, eval};

use super::access::{MemoryOp, Span};
use super::definedness::{Cause, Source};
use super::happens_before::{AccessKind, AccessRecord, Qualifier};
use super::overlaps::Touch;
use super::report::Remark;
use super::{Check, Checker};
use crate::Launch;
use crate::hooks::Context;
use crate::lanes::WIDTH;
use crate::memory::Memory;
use crate::program::{Instruction, Mark, Step, StepIndex};

/// An offset from the start of an object, which may be out of bounds.
#[derive(Clone, Copy)]
pub(super) struct ObjectOffset {
    pub object: usize,
    pub offset: i64,
}

/// A use of an undefined value.
#[derive(Clone, Copy)]
pub(super) enum Use {
    Branch,
    Address,
    /// An atomic read-modify-write reads it.
    Updated,
    /// It is written to a buffer.
    Stored(ObjectOffset),
}

/// How a NaN or an infinity reaches the user's code.
#[derive(Clone, Copy)]
pub(super) enum Appearance<'a> {
    Computed(&'a Instruction),
    Library,
    Read(ObjectOffset),
    Written(ObjectOffset),
}

/// Formats findings, with the names of objects and threads.
#[derive(Clone, Copy)]
pub(super) struct Messages<'a> {
    pub checker: &'a Checker,
    pub launch: &'a Launch<'a>,
    pub memory: &'a Memory<'a>,
    /// The number of the running threadgroup.
    pub group: u32,
}

impl<'a> Messages<'a> {
    pub fn out_of_bounds(
        self,
        context: Context,
        memory_op: MemoryOp,
        place: Option<ObjectOffset>,
    ) -> Vec<Remark> {
        let (who, verb) = (self.who(context, memory_op.lane), verb(memory_op.kind));
        let kind = match memory_op.kind {
            AccessKind::Read => "out-of-bounds read",
            AccessKind::Write => "out-of-bounds write",
        };
        let Some(place) = place else {
            let address = context.threads.registers[memory_op.pointer][memory_op.lane];
            let what = format!("the address {address:#x}, which is in nothing bound to the kernel");
            return self.here(context, "", format!("{kind}: {who} {verb} {what}"));
        };
        let (name, size) = (
            self.name(place.object),
            self.memory.regions[place.object].size,
        );
        let start = u64::try_from(place.offset)
            .ok()
            .filter(|&start| start < size);
        let message = match start {
            Some(start) if memory_op.size <= size - start => {
                format!(
                    "write to read-only memory: {who} writes {}",
                    self.element(place)
                )
            }
            _ => {
                let what = match start {
                    Some(_) => format!("{} bytes at {}", memory_op.size, self.element(place)),
                    None => self.element(place),
                };
                let extent = match self.checker.program.objects[place.object].strides().next() {
                    Some(stride) if size.is_multiple_of(stride) => count(size / stride, "element"),
                    _ => count(size, "byte"),
                };
                format!(
                    "{kind}: {who} {verb} {what}, but {} has {extent}",
                    quoted(name)
                )
            }
        };
        self.here(context, name, message)
    }

    pub fn trap(self, context: Context, trap: Trap) -> Vec<Remark> {
        let who = self.who(
            context,
            context.lane_group.lanes.0.trailing_zeros() as usize,
        );
        let what = trap.message(&self.checker.program.files);
        self.here(context, "", format!("{who} {what}"))
    }

    pub fn misaligned(
        self,
        context: Context,
        memory_op: MemoryOp,
        place: ObjectOffset,
    ) -> Vec<Remark> {
        let message = format!(
            "misaligned access: {} {} {} bytes at {}, whose address is not a multiple of {}",
            self.who(context, memory_op.lane),
            verb(memory_op.kind),
            memory_op.size,
            self.element(place),
            memory_op.access.align,
        );
        self.here(context, self.name(place.object), message)
    }

    pub fn race(
        self,
        context: Context,
        memory_op: MemoryOp,
        place: ObjectOffset,
        earlier: &AccessRecord,
    ) -> Vec<Remark> {
        let name = self.name(place.object);
        let adverb = |is_atomic| if is_atomic { "atomically " } else { "" };
        let message = format!(
            "data race: {} {}{} {}",
            self.who(context, memory_op.lane),
            adverb(memory_op.access.atomic),
            verb(memory_op.kind),
            self.element(place),
        );
        let missing = if earlier.group != self.group {
            "and nothing orders the two threadgroups"
        } else if u32::from(earlier.simd) * WIDTH as u32 == context.threads.first {
            "in the same SIMD-group but with no barrier between them"
        } else {
            "with no threadgroup_barrier between them"
        };
        let other_side = format!(
            "{} {}{} it here, {missing}",
            self.thread(earlier.group, earlier.thread()),
            adverb(earlier.qualifier == Qualifier::Atomic),
            verb(earlier.kind),
        );
        let mut remarks = self.here(context, name, message);
        remarks.push(self.at(earlier.site, name, other_side));
        remarks
    }

    pub fn missing_flag(
        self,
        context: Context,
        memory_op: MemoryOp,
        place: ObjectOffset,
        write: &AccessRecord,
        barrier: StepIndex,
    ) -> Vec<Remark> {
        let name = self.name(place.object);
        let lack = format!(
            "wrong barrier flags: without mem_flags::{}, this barrier does not order writes to {}",
            write.needed_flags.name(),
            quoted(name)
        );
        let writer = self.thread(write.group, write.thread());
        let before = format!("{writer} writes {} before it", self.element(place));
        let (who, verb) = (self.who(context, memory_op.lane), verb(memory_op.kind));
        let remarks = vec![
            self.at(barrier, "", lack),
            self.at(write.site, name, before),
        ];
        [
            remarks,
            self.here(context, name, format!("{who} {verb} that after it")),
        ]
        .concat()
    }

    pub fn overlap(
        self,
        context: Context,
        memory_op: MemoryOp,
        span: Span,
        earlier: Touch,
    ) -> Vec<Remark> {
        let object = earlier.object as usize;
        let offset = (span.address - self.memory.address(object)) as i64;
        let message = format!(
            "overlapping arguments: {} {} {}, which is also {}",
            self.who(context, memory_op.lane),
            verb(memory_op.kind),
            self.element(span.place()),
            self.element(ObjectOffset { object, offset }),
        );
        let note = format!(
            "the kernel {} it here first, but Metal assumes that arguments do not overlap",
            verb(earlier.kind)
        );
        let mut remarks = self.here(context, self.name(span.object), message);
        remarks.push(self.at(earlier.site, self.name(object), note));
        remarks
    }

    pub fn undefined(self, context: Context, lane: usize, cause: Cause, usage: Use) -> Vec<Remark> {
        let reader = self.thread(self.group, cause.thread);
        let never_written = |name: &str, what| match name {
            "" => format!(
                "uninitialised value: {reader} reads a result or temporary that was never set"
            ),
            _ => format!(
                "uninitialised value: {reader} reads {what} before anything is written to it"
            ),
        };
        let (word, message) = match cause.source {
            Source::Lane(lane) => (
                "",
                format!(
                    "inactive lane: {reader} takes a value from lane {lane}, which is not active"
                ),
            ),
            Source::Scalar(declaration) => {
                let name = match &self.checker.program.steps[declaration as usize] {
                    Step::Mark(Mark::ScalarLifetimeStart(_, _, name)) => &**name,
                    _ => "",
                };
                (name, never_written(name, quoted(name)))
            }
            Source::Memory { object, offset } => {
                let (object, offset) = (object as usize, offset.into());
                let name = self.name(object);
                (
                    name,
                    never_written(name, self.element(ObjectOffset { object, offset })),
                )
            }
        };
        let (used_word, effect) = match usage {
            Use::Branch => ("", "decides a branch".to_owned()),
            Use::Address => ("", "is part of an address".to_owned()),
            Use::Updated => ("", "is updated atomically".to_owned()),
            Use::Stored(place) => (
                self.name(place.object),
                format!("reaches {}", self.element(place)),
            ),
        };
        let mut note = format!("that value {effect} here");
        if context.thread(lane) != cause.thread {
            note += &format!(", in {}", self.who(context, lane));
        }
        [
            vec![self.at(cause.site, word, message)],
            self.here(context, used_word, note),
        ]
        .concat()
    }

    pub fn division(self, context: Context, lane: usize) -> Vec<Remark> {
        let who = self.who(context, lane);
        self.here(
            context,
            "/",
            format!("division by zero: {who} divides an integer by zero"),
        )
    }

    /// Each side is a thread, the calls that it is in, and the barrier's step.
    pub fn barriers(self, sides: [(u32, &[StepIndex], StepIndex); 2]) -> Vec<Remark> {
        let [one, other] = sides.map(|(thread, ..)| self.thread(self.group, thread));
        let messages = [
            format!("divergent barrier: {one} waits at this barrier"),
            format!("{other} waits at this one instead"),
        ];
        let remarks = sides
            .into_iter()
            .zip(messages)
            .flat_map(|((_, calls, step), message)| {
                self.with_backtrace(calls, step, "threadgroup_barrier", message)
            });
        remarks.collect()
    }

    pub fn non_finite(
        self,
        context: Context,
        lane: usize,
        check: Check,
        appearance: Appearance,
    ) -> Vec<Remark> {
        let (noun, one) = match check {
            Check::Nan => ("NaN", "a NaN"),
            _ => ("infinity", "an infinity"),
        };
        let (word, event) = match appearance {
            Appearance::Library
            | Appearance::Computed(Instruction {
                op: Op::Load(_), ..
            }) => (
                "",
                format!("gets {one} from a library function or operator"),
            ),
            Appearance::Read(place) => (
                self.name(place.object),
                format!("reads {one} from {}", self.element(place)),
            ),
            Appearance::Written(place) => (
                self.name(place.object),
                format!("writes {one} to {}", self.element(place)),
            ),
            Appearance::Computed(instruction) => {
                let real = |position: usize| {
                    let bits = context.threads.registers[instruction.args[position]][lane];
                    eval::to_real(instruction.operand, bits) as f32
                };
                match (operator(instruction.op), instruction.op) {
                    (Some(sign), _) => {
                        (sign, format!("computes {:?} {sign} {:?}", real(0), real(1)))
                    }
                    (_, Op::Cast(CastOp::FloatTruncate)) => {
                        ("", format!("converts {:?} to {}", real(0), instruction.ty))
                    }
                    _ => ("", format!("computes {one}")),
                }
            }
        };
        let who = self.who(context, lane);
        self.here(context, word, format!("first {noun}: {who} {event}"))
    }

    fn at(self, site: StepIndex, word: &str, message: String) -> Remark {
        let program = &self.checker.program;
        let location =
            program.locations[site as usize].filter(|_| self.checker.program.is_user_code(site));
        Remark {
            message,
            position: location.map(|location| program.position(location)),
            word: word.to_owned(),
        }
    }

    /// A remark about a step, and one for each of the user's calls that lead there.
    fn with_backtrace(
        self,
        calls: &[StepIndex],
        step: StepIndex,
        word: &str,
        message: String,
    ) -> Vec<Remark> {
        let callers = self.checker.program.user_frames(calls, step).skip(1);
        let notes = callers.map(|call| self.at(call, "", "called from here".to_owned()));
        let first = self.at(self.checker.program.site(calls, step), word, message);
        std::iter::once(first).chain(notes).collect()
    }

    fn here(self, context: Context, word: &str, message: String) -> Vec<Remark> {
        self.with_backtrace(context.lane_group.calls(), context.index, word, message)
    }

    fn name(self, object: usize) -> &'a str {
        &self.checker.program.objects[object].name
    }

    /// Such as "`tile[2][3]`" or "byte 4 of `points[7]`".
    fn element(self, ObjectOffset { object, offset }: ObjectOffset) -> String {
        let (text, offset) = self.checker.program.objects[object].element(offset);
        match offset {
            0 => quoted(&text),
            _ => format!("byte {offset} of {}", quoted(&text)),
        }
    }

    fn who(self, context: Context, lane: usize) -> String {
        self.thread(self.group, context.thread(lane))
    }

    /// A thread by its position in the grid and, if that is not the same, in its threadgroup.
    fn thread(self, group: u32, index: u32) -> String {
        let Launch {
            grid_size,
            group_size,
            ..
        } = *self.launch;
        let id = coordinates(group, self.launch.group_count());
        let local = coordinates(index, self.launch.size_of_group(id));
        let global = array::from_fn(|axis| id[axis] * group_size[axis] + local[axis]);
        let show = |[x, y, z]: [u32; 3]| match grid_size {
            [_, 1, 1] => format!("{x}"),
            [_, _, 1] => format!("({x}, {y})"),
            _ => format!("({x}, {y}, {z})"),
        };
        match self.launch.group_count() {
            [1, 1, 1] => format!("thread {}", show(global)),
            _ => format!(
                "thread {} ({} in threadgroup {})",
                show(global),
                show(local),
                show(id)
            ),
        }
    }
}

fn coordinates(index: u32, [width, stack, _]: [u32; 3]) -> [u32; 3] {
    [index % width, index / width % stack, index / width / stack]
}

fn verb(kind: AccessKind) -> &'static str {
    match kind {
        AccessKind::Read => "reads",
        AccessKind::Write => "writes",
    }
}

fn operator(op: Op) -> Option<&'static str> {
    match op {
        Op::Binary(BinaryOp::FAdd) => Some("+"),
        Op::Binary(BinaryOp::FSub) => Some("-"),
        Op::Binary(BinaryOp::FMul) => Some("*"),
        Op::Binary(BinaryOp::FDiv) => Some("/"),
        _ => None,
    }
}

fn quoted(name: &str) -> String {
    match name {
        "" => "a temporary".to_owned(),
        _ => format!("`{name}`"),
    }
}

fn count(number: u64, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
