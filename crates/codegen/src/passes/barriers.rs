//! Lets every thread finish a read of threadgroup memory before another overwrites it.
//!
//! `tile[t] = tile[t ^ 32]` is a race, but one that published kernels have, since a GPU's threads
//! run nearly in step and usually win it. Threads that run in turn would always lose. So where a
//! read and a later write may overlap, and the group's flow is uniform somewhere between them, a
//! barrier goes there. It is added before the optimiser, which could reorder the two or move them
//! into divergent code.

use std::collections::BTreeMap;

use anymetal_ir::{EntitySet, Function, Inst, Op, SIMD_WIDTH, Storage, Type, Value};

use super::invariants::hoist_invariants;
use super::pin::pin_loops_around;
use crate::analysis::{
    GroupFlow, Loops, Origins, Overlaps, Pending, PendingAccesses, Point, Uniformity,
};
use crate::{Error, Prepared, Variant, layout, ssa};

/// The threads that a kind of barrier brings together.
#[derive(Clone, Copy)]
struct Scope {
    barrier: Op,
    /// Whether an operation does at least as much.
    is_barrier: fn(Op) -> bool,
    /// How many consecutive threads a narrower scope takes care of.
    team_size: u32,
}

const THREADGROUP: Scope = Scope {
    barrier: Op::Barrier,
    is_barrier: |op| op == Op::Barrier,
    team_size: SIMD_WIDTH,
};

const SIMD_GROUP: Scope = Scope {
    barrier: Op::SimdBarrier,
    is_barrier: Op::is_barrier,
    team_size: 1,
};

/// Takes a specialised function that has no guards yet.
pub fn insert_barriers(
    function: &mut Function,
    prepared: &Prepared,
    variant: &Variant,
) -> Result<(), Error> {
    if !prepared.facts().uses_threadgroup || variant.threads() == 1 {
        return Ok(());
    }
    let mut copy = function.clone();
    let loops = layout::arrange(&mut copy)?;
    // A uniform value would seem to vary once it had left a divergent loop.
    hoist_invariants(&mut copy, &loops);
    ssa::close_loops(&mut copy, &loops);
    let barriers = choose_barriers(&copy, &loops, prepared, variant);
    if barriers.is_empty() {
        return Ok(());
    }
    *function = copy;
    for (&(block, position), &op) in barriers.iter().rev() {
        let barrier = function.values.push(Inst::new(op, Type::Void, &[]));
        function[block].insts.insert(position, barrier);
    }
    pin_loops_around(function, &loops, barriers.keys().map(|point| point.0));
    super::simplify(function);
    Ok(())
}

fn choose_barriers(
    function: &Function,
    loops: &Loops,
    prepared: &Prepared,
    variant: &Variant,
) -> BTreeMap<Point, Op> {
    let accesses = SharedAccesses::new(function, prepared);
    let unsteady = accesses.unsteady_loads(loops, prepared, variant);
    let uniformity = Uniformity::of_threadgroup(function, loops, variant.threads(), unsteady);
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
        // The barriers that one iteration needs often serve between iterations too, so they go first.
        reads.sweep(|point, pending| placement.separate(scope, point, pending));
        reads.settle(|point| placement.barriers.contains_key(&point));
        reads.sweep(|point, pending| placement.separate(scope, point, pending));
    }
    placement.barriers
}

/// The accesses that may be to threadgroup memory.
struct SharedAccesses<'a> {
    function: &'a Function,
    origins: Origins,
    reads: EntitySet<Value>,
    /// An atomic update counts as a write alone: updates need no order among themselves.
    writes: EntitySet<Value>,
}

impl<'a> SharedAccesses<'a> {
    fn new(function: &'a Function, prepared: &Prepared) -> Self {
        let origins = Origins::new(function);
        let is_shared = |&root: &Value| prepared.is_threadgroup_object(function[root].op);
        let has_escaped = origins.escaped.iter().any(is_shared);
        let (mut reads, mut writes) = (EntitySet::new(), EntitySet::new());
        for value in function.insts().filter(|&at| function[at].op.is_access()) {
            let origin = origins.of(function[value].args[0]);
            if origin.roots.iter().any(is_shared) || origin.is_unknown && has_escaped {
                match function[value].op.writes_memory() {
                    true => writes.insert(value),
                    false => reads.insert(value),
                };
            }
        }
        Self {
            function,
            origins,
            reads,
            writes,
        }
    }

    fn may_share_object(&self, accesses: [Value; 2]) -> bool {
        let [a, b] = accesses.map(|access| self.origins.of(self.function[access].args[0]));
        a.is_unknown || b.is_unknown || a.roots.iter().any(|root| b.roots.contains(root))
    }

    /// The loads that may give threads different values from one address, as it changes meanwhile.
    fn unsteady_loads(
        &self,
        loops: &Loops,
        prepared: &Prepared,
        variant: &Variant,
    ) -> EntitySet<Value> {
        let function = self.function;
        let no_other_group_writes = |&root: &Value| match function[root].op {
            Op::Global(global) => {
                matches!(prepared.globals[global].storage, Storage::Constant(_))
                    || prepared.is_threadgroup(global)
                    || prepared.is_constant(variant, global)
            }
            _ => true,
        };
        let mut unsteady = EntitySet::new();
        let writes = PendingAccesses::new(function, loops, &self.writes, THREADGROUP.is_barrier);
        writes.for_each_point(|(block, position), pending| {
            if let Some(&load) = function[block].insts.get(position)
                && let Op::Load(_) = function[load].op
            {
                let origin = self.origins.of(function[load].args[0]);
                let is_steady = !origin.is_unknown
                    && origin.roots.iter().all(no_other_group_writes)
                    && !(pending.keys()).any(|&write| self.may_share_object([load, write]));
                unsteady.extend((!is_steady).then_some(load));
            }
        });
        unsteady
    }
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
        let is_needed = self.next_writes(scope, point).into_iter().any(|write| {
            reads.iter().any(|(&read, repeated)| {
                let repeated = repeated.and_then(|index| self.loops.iter().nth(index));
                self.accesses.may_share_object([read, write])
                    && (self.overlaps).may_overlap([read, write], repeated, scope.team_size)
            })
        });
        if is_needed {
            self.barriers.insert(point, scope.barrier);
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
