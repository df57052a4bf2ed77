//! Adds a tentative barrier wherever a read of threadgroup memory may race with a later write.
//!
//! **Needs** a specialised function with no guards yet.
//!
//! **Leaves** the barriers only where the threadgroup's flow is uniform, and the loops around them
//! anchored.

use std::collections::BTreeMap;

use anymetal_ir::{EntitySet, Function, Inst, Op, Type, Value};

use super::accesses::SharedAccesses;
use super::{SIMD_GROUP, Scope, THREADGROUP};
use crate::analysis::{GroupFlow, Loops, Overlaps, Pending, PendingAccesses, Point};
use crate::passes::anchors::anchor_loops_around;
use crate::passes::invariants::hoist_invariants;
use crate::passes::{canonicalize_cfg, simplify};
use crate::{Error, Prepared, Variant, ssa};

pub fn place_barriers(
    function: &mut Function,
    prepared: &Prepared,
    variant: &Variant,
) -> Result<(), Error> {
    if !prepared.facts().uses_threadgroup || variant.threads() == 1 {
        return Ok(());
    }
    let mut copy = function.clone();
    let loops = canonicalize_cfg(&mut copy)?;
    // A uniform value would seem to vary once it had left a divergent loop.
    hoist_invariants(&mut copy, &loops);
    ssa::form_lcssa(&mut copy, &loops);
    let barriers = choose_barriers(&copy, &loops, prepared, variant);
    if barriers.is_empty() {
        return Ok(());
    }
    *function = copy;
    for (&(block, position), &op) in barriers.iter().rev() {
        let barrier = function.values.push(Inst::new(op, Type::Void, &[]));
        function[block].insts.insert(position, barrier);
    }
    anchor_loops_around(function, &loops, barriers.keys().map(|point| point.0));
    simplify(function);
    Ok(())
}

fn choose_barriers(
    function: &Function,
    loops: &Loops,
    prepared: &Prepared,
    variant: &Variant,
) -> BTreeMap<Point, Op> {
    let accesses = SharedAccesses::new(function, prepared);
    let uniformity = accesses.uniformity(loops, prepared, variant);
    let mut placement = Placement {
        function,
        loops,
        accesses: &accesses,
        flow: GroupFlow::new(function, loops, &uniformity),
        overlaps: Overlaps::new(function, loops, &uniformity, variant.threads()),
        barriers: BTreeMap::new(),
    };
    for scope in [THREADGROUP, SIMD_GROUP] {
        let mut reads = PendingAccesses::new(function, loops, &accesses.reads, scope.is_barrier);
        // The barriers that one iteration needs often serve between iterations too, so they go
        // first.
        reads.sweep(|point, pending| placement.separate(scope, point, pending));
        reads.settle(|point| placement.barriers.contains_key(&point));
        reads.sweep(|point, pending| placement.separate(scope, point, pending));
    }
    placement.barriers
}

struct Placement<'a> {
    function: &'a Function,
    loops: &'a Loops,
    accesses: &'a SharedAccesses<'a>,
    flow: GroupFlow,
    overlaps: Overlaps<'a>,
    barriers: BTreeMap<Point, Op>,
}

impl Placement<'_> {
    /// Adds a barrier at a point if the pending reads need one there. True if it now has one.
    fn separate(&mut self, scope: Scope, point: Point, reads: &Pending) -> bool {
        if self.barriers.contains_key(&point) {
            return true;
        }
        if reads.is_empty() || !self.flow.admits_barrier(point) {
            return false;
        }
        let is_needed = (self.next_writes(scope, point).into_iter())
            .any(|write| (self.accesses).may_overwrite(&mut self.overlaps, scope, reads, write));
        if is_needed {
            self.barriers.insert(point, scope.tentative);
        }
        is_needed
    }

    /// The writes for which a point is the last good place for a barrier: the instruction there, or
    /// at a block's end those in the divergent code or the loop that follows.
    fn next_writes(&self, scope: Scope, (block, position): Point) -> Vec<Value> {
        let (function, writes) = (self.function, &self.accesses.writes);
        if let Some(&value) = function[block].insts.get(position) {
            return Vec::from_iter(writes.contains(value).then_some(value));
        }
        let entered = self.loops.iter().find(|each| each.preheader == block);
        let is_ahead = |to| {
            !self.flow.is_uniform(to) || entered.is_some_and(|each| self.loops.contains(each, to))
        };
        let (mut found, mut seen, mut passed) = (Vec::new(), EntitySet::new(), vec![block]);
        while let Some(from) = passed.pop() {
            let successors = function[from].terminator.successors();
            for to in successors.filter(|&to| is_ahead(to) && seen.insert(to)) {
                let insts = &function[to].insts;
                let barrier = (0..=insts.len()).find(|&at| {
                    self.barriers.contains_key(&(to, at))
                        || (insts.get(at))
                            .is_some_and(|&inst| (scope.is_barrier)(function[inst].op))
                });
                let before = insts[..barrier.unwrap_or(insts.len())].iter();
                found.extend(before.filter(|&&value| writes.contains(value)));
                passed.extend(barrier.is_none().then_some(to));
            }
        }
        found
    }
}
