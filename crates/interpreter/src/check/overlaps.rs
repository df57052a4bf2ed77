//! Finds bytes that are written through one parameter and used through another.
//!
//! Apple's compiler takes buffer parameters never to overlap, so it may reorder such accesses.
//! Overlap alone is no fault, since Metal's API binds a buffer by an offset with no length. Nor is
//! an update in place, where the two parameters start together and the read comes first.

use anymetal_ir::Type;
use rustc_hash::FxHashMap;

use super::Check;
use super::access::{MemoryOp, Span};
use super::happens_before::AccessKind;
use super::sanitizer::Sanitizer;
use crate::Space;
use crate::arena::Origin;
use crate::hooks::Context;
use crate::memory::Memory;
use crate::program::{Placement, Program, StepIndex};

/// An access through the parameter that is this object.
#[derive(Clone, Copy)]
pub(super) struct Touch {
    pub object: u32,
    pub site: StepIndex,
    pub kind: AccessKind,
}

#[derive(Default)]
pub(super) struct Overlaps {
    /// For each object, whether it shares bytes with another and one of them is writable. Empty if
    /// none does.
    is_shared: Vec<bool>,
    /// By the address at which they start: the last write, or else the last read.
    touches: FxHashMap<u64, Touch>,
}

impl Overlaps {
    pub fn new(program: &Program, memory: &Memory) -> Self {
        let is_parameter = |&index: &usize| {
            let object = &program.objects[index];
            matches!(object.placement, Placement::Binding(_))
                && matches!(object.space, Space::Device | Space::Constant)
        };
        let parameters = Vec::from_iter((0..program.global_count).filter(is_parameter));
        let mut overlaps = Self::default();
        for &one in &parameters {
            for &other in parameters.iter().filter(|&&other| other != one) {
                let [a, b] = [one, other].map(|index| &memory.regions[index]);
                let end = (a.address + a.size).min(b.address + b.size);
                if (a.writable || b.writable) && a.address.max(b.address) < end {
                    overlaps.is_shared.resize(program.global_count, false);
                    overlaps.is_shared[one] = true;
                }
            }
        }
        overlaps
    }

    #[inline(always)]
    pub fn involves(&self, object: usize) -> bool {
        self.is_shared.get(object) == Some(&true)
    }
}

impl Sanitizer<'_> {
    pub(super) fn check_overlap(&mut self, context: Context, memory_op: MemoryOp, span: Span) {
        let pointer = (context.threads).get(memory_op.pointer, Type::Ptr, memory_op.lane);
        if pointer.origin == Origin::UNKNOWN || !memory_op.access.is_plain() {
            return;
        }
        let touch = Touch {
            object: span.object as u32,
            site: self.site(context),
            kind: memory_op.kind,
        };
        let kept = self.overlaps.touches.entry(span.address).or_insert(touch);
        let earlier = *kept;
        if touch.kind == AccessKind::Write {
            *kept = touch;
        }
        let start = |touch: Touch| context.group.memory.address(touch.object as usize);
        let conflicts = match (earlier.kind, touch.kind) {
            (AccessKind::Write, _) => earlier.object != touch.object,
            (AccessKind::Read, AccessKind::Write) => start(earlier) != start(touch),
            (AccessKind::Read, AccessKind::Read) => false,
        };
        if conflicts {
            let object = touch.object.min(earlier.object) as usize;
            let sites = [touch.site, earlier.site];
            self.report(Check::Overlaps, sites, Some(object), |messages| {
                messages.overlap(context, memory_op, span, earlier)
            });
        }
    }
}
