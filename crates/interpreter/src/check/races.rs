//! Connects each access to the race detector: [`AccessHistory`](super::history::AccessHistory)
//! holds the earlier accesses, and [`HappensBefore`](super::happens_before::HappensBefore) orders
//! them.

use super::Check;
use super::access::{MemoryOp, Span, Tracking};
use super::happens_before::AccessKind;
use super::history::Race;
use super::sanitizer::Sanitizer;
use crate::hooks::Context;
use crate::program::StepIndex;

impl Sanitizer<'_> {
    /// Adds an access to the history of memory that threads share.
    #[inline(always)]
    pub(super) fn record_access(
        &mut self,
        context: Context,
        memory_op: MemoryOp,
        span: Span,
        is_silent_store: &dyn Fn() -> bool,
    ) {
        if self.overlaps.involves(span.object) {
            self.check_overlap(context, memory_op, span);
        }
        let history = match self.tracking[span.object] {
            Tracking::Private(_) | Tracking::ReadOnly => return,
            Tracking::Threadgroup(_) => &mut self.threadgroup_history,
            Tracking::Device => &mut self.device_history,
        };
        if !self.checker.checks.has(Check::Races) && !self.checker.checks.has(Check::Flags) {
            return;
        }
        let site = self
            .checker
            .program
            .site(context.lane_group.calls(), context.index);
        let thread = context.thread(memory_op.lane);
        let space = self.checker.program.objects[span.object].space;
        let (kind, qualifier) = (memory_op.kind, memory_op.qualifier());
        let record = (self.happens_before).record(thread, site, kind, qualifier, space);
        if let Some(race) = history.add(
            &self.happens_before,
            &record,
            span.address,
            memory_op.size,
            is_silent_store,
        ) {
            let barrier = self.happens_before.barrier_between(&race.earlier, &record);
            self.report_race(context, memory_op, span, race, barrier);
        }
    }

    /// With a `barrier` between the two sides, its flags are at fault.
    #[cold]
    fn report_race(
        &mut self,
        context: Context,
        memory_op: MemoryOp,
        span: Span,
        race: Race,
        barrier: Option<StepIndex>,
    ) {
        let mut place = span.place();
        place.offset += (race.address - span.address) as i64;
        if let Some(barrier) = barrier {
            return self.report(Check::Flags, [barrier; 2], Some(span.object), |messages| {
                messages.missing_flag(context, memory_op, place, &race.earlier, barrier)
            });
        }
        let sites = [self.site(context), race.earlier.site];
        self.report(Check::Races, sites, Some(span.object), |messages| {
            messages.race(context, memory_op, place, &race.earlier)
        });
    }

    #[inline]
    pub(super) fn synchronise(
        &mut self,
        context: Context,
        memory_op: MemoryOp,
        span: Span,
        reads: bool,
    ) {
        if memory_op.access.atomic {
            let history = match self.tracking[span.object] {
                Tracking::Threadgroup(_) => &mut self.threadgroup_history,
                _ => &mut self.device_history,
            };
            let reader = reads.then(|| context.thread(memory_op.lane));
            let writes = memory_op.kind == AccessKind::Write;
            history.synchronise(&mut self.happens_before, span.address, reader, writes);
        }
    }
}
