//! Checks each memory access for bounds and alignment, and passes it on to the race detector and to
//! shadow memory.

use std::cell::Cell;
use std::ops::Range;

use anymetal_ir::{Access, AtomicOp, Op};

use super::Check;
use super::definedness::Undef;
use super::happens_before::{AccessKind, Qualifier};
use super::messages::{ObjectOffset, Use};
use super::sanitizer::{Sanitizer, Shadow};
use super::shadow_memory::{ByteUndefs, joined};
use crate::hooks::Context;
use crate::memory::Memory;
use crate::program::{Instruction, Placement, Program, Register};
use crate::{Argument, Launch};

/// What is tracked about an object.
#[derive(Clone, Copy)]
pub(super) enum Tracking {
    /// Definedness, at this offset in the thread's shadow memory.
    Private(usize),
    /// Races, and definedness at this offset in the threadgroup's shadow memory.
    Threadgroup(usize),
    /// Only races.
    Device,
    /// Nothing, since nothing can write it.
    ReadOnly,
}

impl Tracking {
    /// What is tracked about each object, and the total size of those in threadgroup memory.
    pub fn all(program: &Program, launch: &Launch, memory: &Memory) -> (Vec<Self>, usize) {
        let is_written = |buffer: &[Cell<u8>]| {
            launch.arguments.iter().any(|other| match *other {
                Argument::Buffer { bytes, writable } => {
                    let (this, other) = (buffer.as_ptr_range(), bytes.as_ptr_range());
                    writable && this.start < other.end && other.start < this.end
                }
                Argument::Threadgroup(_) => false,
            })
        };
        let mut end = 0;
        let pairs = program.objects.iter().zip(&memory.regions);
        let tracking = pairs.map(|(object, region)| {
            let buffer = match object.placement {
                Placement::Private(offset) => return Self::Private(offset as usize),
                Placement::Constant => return Self::ReadOnly,
                Placement::Threadgroup => None,
                Placement::Binding(binding) => match launch.arguments[binding] {
                    Argument::Buffer { bytes, .. } => Some(bytes),
                    Argument::Threadgroup(_) => None,
                },
            };
            match buffer {
                Some(bytes) if is_written(bytes) => Self::Device,
                Some(_) => Self::ReadOnly,
                None => {
                    let start = end;
                    end += (region.size as usize).next_multiple_of(2);
                    Self::Threadgroup(start)
                }
            }
        });
        (tracking.collect(), end)
    }
}

/// Bytes within an object.
#[derive(Clone, Copy)]
pub(super) struct Span<'m> {
    pub object: usize,
    pub offset: usize,
    pub address: u64,
    /// What they hold before the access.
    pub bytes: &'m [Cell<u8>],
}

impl Span<'_> {
    pub fn place(self) -> ObjectOffset {
        ObjectOffset {
            object: self.object,
            offset: self.offset as i64,
        }
    }

    /// Its range in shadow memory, where the object starts at `start`.
    #[inline]
    pub fn range(self, start: usize) -> Range<usize> {
        start + self.offset..start + self.offset + self.bytes.len()
    }
}

/// One lane's access through one pointer.
#[derive(Clone, Copy)]
pub(super) struct MemoryOp {
    pub lane: usize,
    pub pointer: Register,
    pub size: u64,
    pub kind: AccessKind,
    pub access: Access,
}

impl MemoryOp {
    #[inline]
    pub fn qualifier(self) -> Qualifier {
        match self.access {
            Access { atomic: true, .. } => Qualifier::Atomic,
            Access { volatile: true, .. } => Qualifier::Volatile,
            _ => Qualifier::Plain,
        }
    }
}

impl<'a> Sanitizer<'a> {
    #[inline(always)]
    pub(super) fn check_access(
        &mut self,
        shadow: &mut Shadow,
        context: Context,
        instruction: &Instruction,
        lane: usize,
    ) {
        let memory_op = |kind, access| MemoryOp {
            lane,
            pointer: instruction.args[0],
            size: instruction.ty.bytes(),
            kind,
            access,
        };
        match instruction.op {
            Op::Load(access) => self.load(
                shadow,
                context,
                instruction,
                memory_op(AccessKind::Read, access),
            ),
            Op::Store(access) => self.store(
                shadow,
                context,
                instruction,
                memory_op(AccessKind::Write, access),
            ),
            Op::Copy(access) | Op::Fill(access) => {
                let size = context.threads.registers[instruction.args[2]][lane];
                let memory_op = MemoryOp {
                    size,
                    ..memory_op(AccessKind::Write, access)
                };
                match instruction.op {
                    _ if size == 0 => {}
                    Op::Copy(_) => self.copy_bytes(shadow, context, memory_op, instruction.args[1]),
                    _ => self.fill(shadow, context, memory_op, instruction.args[1]),
                }
            }
            Op::Atomic(_) | Op::CompareExchange => {
                let access = Access {
                    atomic: true,
                    ..Access::plain(instruction.ty.bytes() as u32)
                };
                self.update(
                    shadow,
                    context,
                    instruction,
                    memory_op(AccessKind::Write, access),
                );
            }
            _ => {}
        }
    }

    #[inline(always)]
    fn load(
        &mut self,
        shadow: &mut Shadow,
        context: Context,
        instruction: &Instruction,
        memory_op: MemoryOp,
    ) {
        let Some(span) = self.checked_span(shadow, context, memory_op) else {
            return;
        };
        self.record_access(context, memory_op, span, &|| false);
        if !memory_op.access.is_plain() {
            shadow.polls += 1;
            self.synchronise(context, memory_op, span, true);
        }
        if !self.is_defined(shadow, memory_op.lane, span) {
            let undef = joined(&self.read_shadow(shadow, context, memory_op.lane, span));
            let undef = undef.with_bits(undef.bits & instruction.ty.mask());
            shadow
                .registers
                .add(instruction.result, memory_op.lane, undef);
        }
    }

    #[inline(always)]
    fn store(
        &mut self,
        shadow: &mut Shadow,
        context: Context,
        instruction: &Instruction,
        memory_op: MemoryOp,
    ) {
        let Some(span) = self.checked_span(shadow, context, memory_op) else {
            return;
        };
        let (lane, value) = (memory_op.lane, instruction.args[1]);
        let bytes = context.threads.registers[value][lane].to_le_bytes();
        let is_silent_store = || {
            span.bytes
                .iter()
                .zip(bytes)
                .all(|(old, new)| old.get() == new)
        };
        self.record_access(context, memory_op, span, &is_silent_store);
        self.synchronise(context, memory_op, span, false);
        self.write_scalar(
            shadow,
            context,
            lane,
            span,
            shadow.registers.get(value, lane),
        );
    }

    fn update(
        &mut self,
        shadow: &mut Shadow,
        context: Context,
        instruction: &Instruction,
        memory_op: MemoryOp,
    ) {
        let Some(span) = self.checked_span(shadow, context, memory_op) else {
            return;
        };
        let lane = memory_op.lane;
        self.record_access(context, memory_op, span, &|| false);
        self.synchronise(context, memory_op, span, true);
        shadow.polls += 1;
        let old = joined(&self.read_shadow(shadow, context, lane, span));
        let operands = instruction.operands()[1..].iter();
        let new = operands.fold(Undef::NONE, |undef, &operand| {
            undef.or(shadow.registers.get(operand, lane))
        });
        if instruction.op == Op::Atomic(AtomicOp::Exchange) {
            shadow.registers.add(instruction.result, lane, old);
        } else if old.is_some() {
            // Report it now: a racing store may still initialise the location, and would clear its
            // shadow.
            self.report_use(context, lane, old, Use::Updated);
        }
        self.write_scalar(shadow, context, lane, span, new);
    }

    fn fill(
        &mut self,
        shadow: &mut Shadow,
        context: Context,
        memory_op: MemoryOp,
        value: Register,
    ) {
        if let Some(span) = self.checked_span(shadow, context, memory_op) {
            let byte = context.threads.registers[value][memory_op.lane] as u8;
            self.record_access(context, memory_op, span, &|| {
                span.bytes.iter().all(|old| old.get() == byte)
            });
            self.write_shadow(shadow, memory_op.lane, span, &[]);
        }
    }

    fn copy_bytes(
        &mut self,
        shadow: &mut Shadow,
        context: Context,
        write: MemoryOp,
        source: Register,
    ) {
        let lane = write.lane;
        let read = MemoryOp {
            pointer: source,
            kind: AccessKind::Read,
            ..write
        };
        let from = self.checked_span(shadow, context, read);
        let mut undefs = ByteUndefs::new();
        if let Some(from) = from {
            self.record_access(context, read, from, &|| false);
            if !self.is_defined(shadow, lane, from) {
                undefs = self.read_shadow(shadow, context, lane, from);
            }
        }
        let Some(to) = self.checked_span(shadow, context, write) else {
            return;
        };
        let is_padding = |at: usize| undefs.get(at).is_some_and(|undef| undef.is_some());
        let is_silent_store = || {
            let source = from.map_or(&[][..], |from| from.bytes);
            let mut pairs = source.iter().zip(to.bytes).enumerate();
            pairs.all(|(at, (new, old))| new == old || is_padding(at))
        };
        self.record_access(context, write, to, &is_silent_store);
        if let Some(from) = from.filter(|_| !self.searches.is_empty()) {
            self.search_copy(context, lane, from.bytes, &undefs, to);
        }
        if !self.write_shadow(shadow, lane, to, &undefs) {
            // A partly undefined struct or vector may only have padding or unused members.
            let is_all_undefined = undefs.iter().all(|undef| undef.is_some());
            let matters = |undef: &&Undef| undef.is_some() && (undef.computed || is_all_undefined);
            if let Some(&undef) = undefs.iter().find(matters) {
                self.report_use(context, lane, undef, Use::Stored(to.place()));
            }
        }
    }

    /// The bytes that an access reaches, if they are in bounds.
    #[inline(always)]
    pub(super) fn span<'m>(
        &self,
        context: Context<'m>,
        memory_op: MemoryOp,
    ) -> Result<Span<'m>, Option<ObjectOffset>> {
        let target = context.resolve(memory_op.pointer, memory_op.lane, memory_op.size);
        let object = target.origin.0 as usize;
        match target.view.range(target.offset, memory_op.size) {
            Some(range) if target.writable || memory_op.kind == AccessKind::Read => Ok(Span {
                object,
                offset: range.start,
                address: context.threads.registers[memory_op.pointer][memory_op.lane],
                bytes: &target.view.bytes[range],
            }),
            _ => Err((object < self.tracking.len()).then_some(ObjectOffset {
                object,
                offset: target.offset as i64,
            })),
        }
    }

    /// As [`Self::span`], and reports an undefined, misaligned or out-of-bounds address.
    #[inline(always)]
    fn checked_span<'m>(
        &mut self,
        shadow: &Shadow,
        context: Context<'m>,
        memory_op: MemoryOp,
    ) -> Option<Span<'m>> {
        let undef = shadow.registers.get(memory_op.pointer, memory_op.lane);
        if undef.is_some() {
            self.report_use(context, memory_op.lane, undef, Use::Address);
        }
        match self.span(context, memory_op) {
            Ok(span) => {
                if span.address & (u64::from(memory_op.access.align.max(1)) - 1) != 0 {
                    self.report_misaligned(context, memory_op, span.place());
                }
                Some(span)
            }
            Err(_) if undef.is_some() => None,
            Err(place) => {
                self.report_out_of_bounds(context, memory_op, place);
                None
            }
        }
    }

    #[cold]
    fn report_misaligned(&mut self, context: Context, memory_op: MemoryOp, place: ObjectOffset) {
        let sites = [self.site(context); 2];
        self.report(Check::Alignment, sites, Some(place.object), |messages| {
            messages.misaligned(context, memory_op, place)
        });
    }

    #[cold]
    fn report_out_of_bounds(
        &mut self,
        context: Context,
        memory_op: MemoryOp,
        place: Option<ObjectOffset>,
    ) {
        let check = match memory_op.kind {
            AccessKind::Read => Check::Reads,
            AccessKind::Write => Check::Writes,
        };
        let object = place.map(|place| place.object);
        self.report(check, [self.site(context); 2], object, |messages| {
            messages.out_of_bounds(context, memory_op, place)
        });
    }
}
