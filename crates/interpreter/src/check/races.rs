//! Connects each access to the race detector: [`AccessHistory`](super::history::AccessHistory)
//! holds the earlier accesses, and [`HappensBefore`](super::happens_before::HappensBefore) orders
//! them.

use super::Check;
use super::access::{MemoryOp, Span, Tracking};
use super::happens_before::AccessKind;
use super::history::Race;
use super::sanitizer::Sanitizer;
use crate::hooks::Context;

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
        let history = match self.tracking[span.object] {
            Tracking::Private(_) | Tracking::ReadOnly => return,
            Tracking::Threadgroup(_) => &mut self.threadgroup_history,
            Tracking::Device => &mut self.device_history,
        };
        if !self.checker.checks.has(Check::Races) {
            return;
        }
        let site = self.checker.site(context.lane_group.calls(), context.index);
        let thread = context.thread(memory_op.lane);
        let record =
            self.happens_before
                .record(thread, site, memory_op.kind, memory_op.qualifier());
        if let Some(race) = history.add(
            &self.happens_before,
            &record,
            span.address,
            memory_op.size,
            is_silent_store,
        ) {
            self.report_race(context, memory_op, span, race);
        }
    }

    #[cold]
    fn report_race(&mut self, context: Context, memory_op: MemoryOp, span: Span, race: Race) {
        let mut place = span.place();
        place.offset += (race.address - span.address) as i64;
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
