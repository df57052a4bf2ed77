//! Finds where a threadgroup's flow is uniform, so that a barrier may be added there.

use anymetal_ir::{Block, Cfg, EntitySet, Function, Op, SecondaryMap, Terminator, Value};
use rustc_hash::FxHashSet;

use super::{Divergence, Incoming, Loop, Loops, PendingAccesses, Point, Uniformity, is_exit};

/// The flow of a canonical function in LCSSA form.
pub struct GroupFlow {
    /// The blocks that all threads that have not returned run equally often.
    uniform: EntitySet<Block>,
    /// Where some threads may arrive only once others have gone further.
    after_waits: FxHashSet<Point>,
}

impl GroupFlow {
    /// `uniformity` is that of the whole threadgroup.
    pub fn new(function: &Function, loops: &Loops, uniformity: &Uniformity) -> Self {
        let divergence = Divergence::new(function, |value| uniformity.is_uniform(value));
        let is_divergent = |block: Block| divergence.divergent[loops.position(block)];

        // Metal requires the whole group to reach each barrier, whatever the conditions around it.
        let leaders = control_equivalence(function, loops);
        let blocks = || function.layout.iter().copied();
        let with_barrier: FxHashSet<_> = blocks()
            .filter(|&block| function.has_barrier_in(&[block]))
            .map(|block| leaders[block])
            .collect();
        let mut uniform = EntitySet::new();
        uniform.extend(
            blocks()
                .filter(|&block| !is_divergent(block) || with_barrier.contains(&leaders[block])),
        );

        let incoming = Incoming::new(function);
        let mut polls = EntitySet::new();
        for each in loops.iter().filter(|each| !uniform.contains(each.header)) {
            polls.extend(polled(function, &incoming, each));
        }
        let mut after_waits = FxHashSet::default();
        PendingAccesses::new(function, loops, &polls, |op| op == Op::Barrier).for_each_point(
            |_| false,
            |point, pending| after_waits.extend((!pending.is_empty()).then_some(point)),
        );
        Self {
            uniform,
            after_waits,
        }
    }

    pub fn is_uniform(&self, block: Block) -> bool {
        self.uniform.contains(block)
    }

    /// Whether all threads come to a point together, and can wait there without a deadlock.
    pub fn admits_barrier(&self, point: Point) -> bool {
        self.is_uniform(point.0) && !self.after_waits.contains(&point)
    }
}

/// For each block, the earliest that a thread runs just as often, unless it returns between them.
fn control_equivalence(function: &Function, loops: &Loops) -> SecondaryMap<Block, Option<Block>> {
    let cfg = Cfg::new(function);
    let loop_of = |block| loops.innermost(block).map(|each| each.index);
    let mut leaders = SecondaryMap::<_, Option<Block>>::new();
    for (position, &block) in function.layout.iter().enumerate() {
        let mut dominators = std::iter::successors(cfg.dominator(block), |&at| cfg.dominator(at));
        let is_never_bypassed = |&above: &Block| {
            let between = &function.layout[loops.position(above)..position];
            (between.iter())
                .flat_map(|&from| function[from].terminator.successors())
                .all(|to| loops.position(to) <= position || is_exit(function, to))
        };
        let above = dominators.find(|&above| loop_of(above) == loop_of(block));
        let above = above.filter(is_never_bypassed);
        leaders[block] = above.map_or(Some(block), |above| leaders[above]);
    }
    leaders
}

/// The atomic and volatile accesses that a loop branches on. With them it may wait for a thread.
fn polled(function: &Function, incoming: &Incoming, each: &Loop) -> Vec<Value> {
    let (mut inside, mut pending) = (FxHashSet::<Value>::default(), Vec::new());
    for &block in each.blocks(function) {
        inside.extend(function[block].params.iter().chain(&function[block].insts));
        if let Terminator::Branch(condition, _) = function[block].terminator {
            pending.push(condition);
        }
    }
    let mut polled = Vec::new();
    while let Some(value) = pending.pop() {
        if inside.remove(&value) {
            let inst = &function[value];
            polled.extend((inst.op.is_access() && inst.op.has_effect()).then_some(value));
            pending.extend(inst.operands().chain(incoming.values(value)));
        }
    }
    polled
}
