//! Finds the first NaN that the user's code holds.
//!
//! The library computes every case of a function and then selects, so a NaN inside it means nothing
//! until it is returned, or is written to memory that is not the library's own.

use std::cell::Cell;

use anymetal_ir::{Access, Op, Type, eval};

use super::Check;
use super::access::{MemoryOp, Span, Tracking};
use super::definedness::Undef;
use super::happens_before::AccessKind;
use super::messages::NanOrigin;
use super::sanitizer::{Sanitizer, Shadow};
use crate::arena::bits_of;
use crate::hooks::Context;
use crate::lanes::{Mask, WIDTH};
use crate::program::{Instruction, Register, Step};

/// The state of a search that has found nothing yet.
#[derive(Default)]
pub(super) struct NanSearch {
    /// For each lane, the type of the last NaN that its present call of the library has seen.
    /// Copies have no type, so this says what to look for in them.
    seen: [Option<Type>; WIDTH],
}

fn is_nan(ty: Type, bits: u64) -> bool {
    ty.is_float() && eval::to_real(ty, bits).is_nan()
}

/// The active lanes in which a register holds a NaN that is not just undefined.
fn nan_lanes(shadow: &Shadow, context: Context, ty: Type, register: Register) -> Mask {
    if !ty.is_float() {
        return Mask(0);
    }
    let defined = shadow.registers.defined(register, context.lane_group.lanes);
    defined.filtered(|lane| is_nan(ty, context.threads.registers[register][lane]))
}

impl Sanitizer<'_> {
    pub(super) fn find_nan_before(&mut self, shadow: &Shadow, context: Context, step: &Step) {
        let is_user_code = self.checker.is_user_code(context.index);
        match *step {
            Step::Call(_) if is_user_code => self.nans = Some(NanSearch::default()),
            Step::Return(ty, result) if !is_user_code => {
                let caller = context.lane_group.calls().last();
                if caller.is_some_and(|&caller| self.checker.is_user_code(caller))
                    && let Some(lane) = nan_lanes(shadow, context, ty, result).next()
                {
                    self.report_nan(context, lane, NanOrigin::Library);
                }
            }
            _ => {}
        }
    }

    pub(super) fn find_nan_after(
        &mut self,
        shadow: &Shadow,
        context: Context,
        instruction: &Instruction,
    ) {
        let &Instruction { op, ty, args, .. } = instruction;
        let is_store = matches!(op, Op::Store(_));
        let value = if is_store {
            args[1]
        } else {
            instruction.result
        };
        let is_user_code = self.checker.is_user_code(context.index);
        for lane in nan_lanes(shadow, context, ty, value) {
            let memory_op = MemoryOp {
                lane,
                pointer: args[0],
                size: ty.bytes(),
                kind: AccessKind::Read,
                access: Access::plain(1),
            };
            let span = op
                .is_access()
                .then(|| self.span(context, memory_op).ok())
                .flatten();
            let origin = match span {
                Some(span) if is_store && is_user_code => NanOrigin::Written(span.place()),
                Some(span) if is_store && self.is_user_object(span.object) => NanOrigin::Library,
                Some(span) if self.is_user_object(span.object) => NanOrigin::Read(span.place()),
                _ if is_user_code => NanOrigin::Computed(instruction),
                _ => {
                    if let Some(search) = &mut self.nans {
                        search.seen[lane] = Some(ty);
                    }
                    continue;
                }
            };
            return self.report_nan(context, lane, origin);
        }
    }

    pub(super) fn find_nan_in_copy(
        &mut self,
        context: Context,
        lane: usize,
        bytes: &[Cell<u8>],
        undefs: &[Undef],
        to: Span,
    ) {
        let Some(ty) = self.nans.as_ref().and_then(|search| search.seen[lane]) else {
            return;
        };
        if self.checker.is_user_code(context.index) || !self.is_user_object(to.object) {
            return;
        }
        let size = ty.bytes() as usize;
        let holds_nan = |(index, scalar): (usize, &[Cell<u8>])| {
            let is_defined = undefs
                .get(index * size)
                .is_none_or(|undef| !undef.is_some());
            is_defined && is_nan(ty, bits_of(scalar))
        };
        if bytes.chunks_exact(size).enumerate().any(holds_nan) {
            self.report_nan(context, lane, NanOrigin::Library);
        }
    }

    /// The library's own variables have no names.
    fn is_user_object(&self, object: usize) -> bool {
        !matches!(self.tracking[object], Tracking::Private(_))
            || !self.checker.program.objects[object].name.is_empty()
    }

    #[cold]
    fn report_nan(&mut self, context: Context, lane: usize, origin: NanOrigin) {
        self.nans = None;
        self.report(Check::Nan, [self.site(context); 2], None, |messages| {
            messages.nan(context, lane, origin)
        });
    }
}
