//! Finds the first NaN that the user's code holds, and the first infinity that it computes.
//!
//! The library computes every case of a function and then selects, so such a value inside it means
//! nothing until it is returned, or is written to memory that is not the library's own. Kernels
//! mask with infinities on purpose, so only one that comes of finite numbers counts.

use std::cell::Cell;

use anymetal_ir::{Access, BinaryOp, CastOp, Op, Type, eval};

use super::access::{MemoryOp, Span, Tracking};
use super::definedness::Undef;
use super::happens_before::AccessKind;
use super::messages::Appearance;
use super::sanitizer::{Sanitizer, Shadow};
use super::{Check, Checks};
use crate::arena::bits_of;
use crate::hooks::Context;
use crate::lanes::{Mask, WIDTH};
use crate::program::{Instruction, Register, Step, Transfer};

/// The state of a search, within the user's present call of the library.
pub(super) struct Search {
    /// [`Check::Nan`] or [`Check::Infinity`].
    check: Check,
    /// For each lane, the type of the last such value that the call has seen. Copies have no type,
    /// so this says what to look for in them.
    seen: [Option<Type>; WIDTH],
    /// Whether the call may only be passing on an infinity.
    is_excused: bool,
    /// The address of the library's last store. To load from there is only to reinterpret bits.
    last_store: u64,
}

impl Search {
    pub fn all(checks: Checks) -> Vec<Self> {
        let chosen = [Check::Nan, Check::Infinity].into_iter();
        let chosen = chosen.filter(|&check| checks.has(check));
        chosen.map(|check| Self::new(check, false)).collect()
    }

    fn new(check: Check, is_excused: bool) -> Self {
        Self {
            check,
            seen: [None; WIDTH],
            is_excused,
            last_store: 0,
        }
    }

    fn matches(&self, ty: Type, bits: u64) -> bool {
        ty.is_float()
            && match self.check {
                Check::Nan => eval::to_real(ty, bits).is_nan(),
                _ => eval::to_real(ty, bits).is_infinite(),
            }
    }

    /// The active lanes in which a register holds such a value, and not just an undefined one.
    fn lanes(&self, shadow: &Shadow, context: Context, ty: Type, register: Register) -> Mask {
        if !ty.is_float() {
            return Mask(0);
        }
        let defined = shadow.registers.defined(register, context.lane_group.lanes);
        defined.filtered(|lane| self.matches(ty, context.threads.registers[register][lane]))
    }

    /// Arguments have no types here, so any that would be infinite as some float counts.
    fn start_call(&mut self, shadow: &Shadow, context: Context, call: &Transfer) {
        let may_be_infinite = |&(_, from): &(Register, Register)| {
            let mut types = [Type::Float, Type::Half, Type::BFloat].into_iter();
            types.any(|ty| {
                let mut lanes = self.lanes(shadow, context, ty, from);
                lanes.any(|lane| context.threads.registers[from][lane] <= ty.mask())
            })
        };
        let is_excused = self.check == Check::Infinity
            && (call.moves.is_empty() || call.moves.iter().any(may_be_infinite));
        *self = Self::new(self.check, is_excused);
    }

    /// Whether an instruction whose result is infinite in this lane was given nothing infinite.
    fn overflows(&self, context: Context, instruction: &Instruction, lane: usize) -> bool {
        let is_infinite = |lane: usize| {
            let mut operands = instruction.operands().iter();
            operands
                .any(|&it| self.matches(instruction.operand, context.threads.registers[it][lane]))
        };
        match instruction.op {
            Op::Cast(CastOp::Bitcast) | Op::Binary(BinaryOp::CopySign) => false,
            Op::Binary(_) | Op::Ternary(_) | Op::Cast(_) => !is_infinite(lane),
            _ => false,
        }
    }
}

impl Sanitizer<'_> {
    /// Ends and reports each search for which `find` gives a lane.
    fn search<'i>(
        &mut self,
        context: Context,
        find: impl Fn(&Self, &mut Search) -> Option<(usize, Appearance<'i>)>,
    ) {
        let mut searches = std::mem::take(&mut self.searches);
        searches.retain_mut(|search| {
            let Some((lane, appearance)) = find(self, search) else {
                return true;
            };
            self.report(search.check, [self.site(context); 2], None, |messages| {
                messages.non_finite(context, lane, search.check, appearance)
            });
            false
        });
        self.searches = searches;
    }

    pub(super) fn search_before(&mut self, shadow: &Shadow, context: Context, step: &Step) {
        let program = &self.checker.program;
        let is_user_code = program.is_user_code(context.index);
        let caller = context.lane_group.calls().last();
        match *step {
            Step::Call(ref call) if is_user_code => {
                (self.searches.iter_mut()).for_each(|it| it.start_call(shadow, context, call));
            }
            Step::Return(ty, result)
                if !is_user_code && caller.is_some_and(|&it| program.is_user_code(it)) =>
            {
                self.search(context, |_, search| {
                    let lane = search.lanes(shadow, context, ty, result).next()?;
                    (!search.is_excused).then_some((lane, Appearance::Library))
                });
            }
            _ => {}
        }
    }

    pub(super) fn search_after(
        &mut self,
        shadow: &Shadow,
        context: Context,
        instruction: &Instruction,
    ) {
        let value = match instruction.op {
            Op::Store(_) => instruction.args[1],
            _ => instruction.result,
        };
        self.search(context, |this, search| {
            if let Op::Store(_) = instruction.op {
                let lane = context.lane_group.lanes.0.trailing_zeros() as usize;
                search.last_store = context.threads.registers[instruction.args[0]][lane];
            }
            let mut lanes = search.lanes(shadow, context, instruction.ty, value);
            lanes
                .find_map(|lane| Some((lane, this.appearance(search, context, instruction, lane)?)))
        });
    }

    /// How the value that an instruction gives or stores reaches the user's code, if it does.
    fn appearance<'i>(
        &self,
        search: &mut Search,
        context: Context,
        instruction: &'i Instruction,
        lane: usize,
    ) -> Option<Appearance<'i>> {
        let &Instruction { op, ty, args, .. } = instruction;
        let is_store = matches!(op, Op::Store(_));
        let is_user_code = self.checker.program.is_user_code(context.index);
        if search.check == Check::Infinity {
            // The user's code loads a vector that a function has returned from a temporary.
            let is_returned = matches!(op, Op::Load(_))
                && search.seen[lane].is_some()
                && !self.is_user_object(context.resolve(args[0], lane, 0).origin.0 as usize);
            if is_user_code && !is_returned {
                let overflows = search.overflows(context, instruction, lane);
                return overflows.then_some(Appearance::Computed(instruction));
            }
            search.is_excused |= matches!(op, Op::Load(_))
                && search.seen[lane].is_none()
                && context.threads.registers[args[0]][lane] != search.last_store;
            if search.is_excused {
                return None;
            }
        }
        let memory_op = MemoryOp {
            lane,
            pointer: args[0],
            size: ty.bytes(),
            kind: AccessKind::Read,
            access: Access::plain(1),
        };
        let span = op.is_access().then(|| self.span(context, memory_op).ok());
        Some(match span.flatten() {
            Some(span) if is_store && is_user_code => Appearance::Written(span.place()),
            Some(span) if is_store && self.is_user_object(span.object) => Appearance::Library,
            Some(span) if self.is_user_object(span.object) => Appearance::Read(span.place()),
            _ if is_user_code => Appearance::Computed(instruction),
            _ => {
                search.seen[lane] = Some(ty);
                return None;
            }
        })
    }

    pub(super) fn search_copy(
        &mut self,
        context: Context,
        lane: usize,
        bytes: &[Cell<u8>],
        undefs: &[Undef],
        to: Span,
    ) {
        if self.checker.program.is_user_code(context.index) || !self.is_user_object(to.object) {
            return;
        }
        self.search(context, |_, search| {
            let ty = search.seen[lane].filter(|_| !search.is_excused)?;
            let size = ty.bytes() as usize;
            let matches = |(index, scalar): (usize, &[Cell<u8>])| {
                let is_defined = undefs.get(index * size).is_none_or(|it| !it.is_some());
                is_defined && search.matches(ty, bits_of(scalar))
            };
            let mut scalars = bytes.chunks_exact(size).enumerate();
            scalars.any(matches).then_some((lane, Appearance::Library))
        });
    }

    /// The library's own variables have no names.
    fn is_user_object(&self, object: usize) -> bool {
        !matches!(self.tracking.get(object), Some(Tracking::Private(_)))
            || !self.checker.program.objects[object].name.is_empty()
    }
}
