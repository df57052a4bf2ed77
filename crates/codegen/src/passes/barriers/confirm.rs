//! Keeps the tentative barriers that the optimised code needs, and drops the others.
//!
//! **Needs** a canonical function.
//!
//! **Leaves** no tentative barrier. One that only the lanes of a SIMD-group need is a SIMD-group
//! barrier.

use std::collections::BTreeMap;

use anymetal_ir::{EntitySet, Function, Op, Value};

use super::accesses::SharedAccesses;
use super::{SIMD_GROUP, Scope, THREADGROUP};
use crate::analysis::{Loops, Overlaps, Pending, PendingAccesses, Point};
use crate::passes::remove_anchors;
use crate::{Prepared, Variant, ssa};

pub fn confirm_barriers(
    function: &mut Function,
    loops: &Loops,
    prepared: &Prepared,
    variant: &Variant,
) {
    let mut barriers = BTreeMap::new();
    for &block in &function.layout {
        for (position, &value) in function[block].insts.iter().enumerate() {
            if let op @ (Op::TentativeBarrier | Op::TentativeSimdBarrier) = function[value].op {
                barriers.insert((block, position), op);
            }
        }
    }
    if barriers.is_empty() {
        return;
    }
    let mut closed = function.clone();
    ssa::form_lcssa(&mut closed, loops);
    let accesses = SharedAccesses::new(&closed, prepared);
    let uniformity = accesses.uniformity(loops, prepared, variant);
    let mut confirmation = Confirmation {
        function: &closed,
        loops,
        accesses: &accesses,
        overlaps: Overlaps::new(&closed, loops, &uniformity, variant.threads()),
        barriers,
    };
    confirmation.decide(THREADGROUP, SIMD_GROUP.tentative);
    confirmation.decide(SIMD_GROUP, Op::Anchor);
    for ((block, position), op) in confirmation.barriers {
        let value = function[block].insts[position];
        function[value].op = op;
    }
    remove_anchors(function);
}

struct Confirmation<'a> {
    function: &'a Function,
    loops: &'a Loops,
    accesses: &'a SharedAccesses<'a>,
    overlaps: Overlaps<'a>,
    /// What each tentative barrier has become so far.
    barriers: BTreeMap<Point, Op>,
}

impl Confirmation<'_> {
    /// Takes a scope's barriers away one at a time, and puts back those that turn out to be needed.
    fn decide(&mut self, scope: Scope, weaker: Op) {
        for (point, op) in self.barriers.clone() {
            if op == scope.tentative {
                self.barriers.insert(point, weaker);
                if self.is_needed(scope, point) {
                    self.barriers.insert(point, scope.barrier);
                }
            }
        }
    }

    /// Whether a read that is pending at a point goes on to a write that may overlap it.
    fn is_needed(&mut self, scope: Scope, point: Point) -> bool {
        let (function, loops, accesses) = (self.function, self.loops, self.accesses);
        let stands = |at: Point| {
            let op = self.barriers.get(&at);
            op.is_some_and(|&op| op == scope.tentative || (scope.is_barrier)(op))
        };
        let follow = |reads: &EntitySet<Value>, visit: &mut dyn FnMut(Point, &Pending)| {
            PendingAccesses::new(function, loops, reads, scope.is_barrier)
                .for_each_point(stands, visit);
        };
        let mut passing = EntitySet::new();
        follow(&accesses.reads, &mut |at, pending| {
            if at == point {
                passing.extend(pending.keys().copied());
            }
        });
        let mut is_needed = false;
        follow(&passing, &mut |(block, position), pending| {
            if let Some(&write) = function[block].insts.get(position)
                && accesses.writes.contains(write)
            {
                is_needed =
                    is_needed || accesses.may_overwrite(&mut self.overlaps, scope, pending, write);
            }
        });
        is_needed
    }
}
