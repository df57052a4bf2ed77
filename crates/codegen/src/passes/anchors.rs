//! Convergence anchors: they fix where lanes reconverge, before anything may change the control
//! flow.
//!
//! In the source, a loop is a stretch of the layout. For an optimiser it is a cycle, and a block
//! that ends in `break` is outside it:
//!
//! ```text
//! for (;;)
//!     if (simd_broadcast_first(key) == key) { sum = simd_sum(x); break; }
//! ```
//!
//! Moved after the loop, `simd_sum` would add up lanes that reached it in different iterations. So
//! a loop with convergent operations gets one latch, and such blocks leave the loop through it. The
//! latch holds an [`Op::Anchor`], which LLVM may neither duplicate nor bypass.
//!
//! Each pass here says what it needs and leaves.

use std::collections::BTreeSet;

use anymetal_ir::{
    Block, Builder, Cfg, Edge, Function, FunctionId, IntPredicate, Op, SecondaryMap, Terminator,
    Type,
};

use super::canonicalize_cfg::merge_edges;
use crate::analysis::Loops;
use crate::ssa;

/// **Needs** the layout still in source order. **Leaves** one anchored latch in each loop that has
/// a convergent operation, through which every exit passes that could otherwise change its lanes.
pub fn anchor_loops(function: &mut Function, is_convergent: impl Fn(FunctionId) -> bool) {
    let communicates =
        |op: Op| op.is_simd() || matches!(op, Op::Call(callee) if is_convergent(callee));
    let converges = |op: Op| communicates(op) || op == Op::Barrier;
    if !function.insts().any(|value| converges(function[value].op)) {
        return;
    }
    for start in (0..function.layout.len()).rev() {
        let header = function.layout[start];
        let repeats = |block: &Block| {
            function[*block]
                .terminator
                .successors()
                .any(|to| to == header)
        };
        let Some(length) = function.layout[start..].iter().rposition(repeats) else {
            continue;
        };
        let extent = function.layout[start..=start + length].to_vec();
        if !extent.iter().any(|&block| has(function, block, converges)) {
            continue;
        }
        let latches: Vec<Block> = (extent.iter())
            .flat_map(|&block| {
                function[block]
                    .terminator
                    .successors()
                    .filter(|&to| to == header)
                    .map(move |_| block)
            })
            .collect();
        let latch = merge_edges(function, &latches, header);
        if !extent.contains(&latch) {
            function.layout.pop();
            function.layout.insert(start + extent.len(), latch);
        }

        let cfg = Cfg::new(function);
        let mut repeats = SecondaryMap::new();
        repeats[latch] = true;
        for &block in extent.iter().rev() {
            repeats[block] |= function[block]
                .terminator
                .successors()
                .any(|to| repeats[to]);
        }
        let is_at_risk = |&block: &Block| {
            let may_leave_cycle =
                has(function, block, communicates) && !cfg.dominates(block, latch);
            // A write just before a `break` must happen before the barriers of later iterations.
            may_leave_cycle || !repeats[block] && has(function, block, Op::writes_memory)
        };
        let first_at_risk = extent.iter().position(is_at_risk).unwrap_or(extent.len());
        leave_through_latch(function, &extent, &extent[first_at_risk..], latch);
    }
    ssa::repair(function);
}

fn has(function: &Function, block: Block, test: impl Fn(Op) -> bool) -> bool {
    function[block]
        .insts
        .iter()
        .any(|&value| test(function[value].op))
}

/// Ends the loop with an anchored block, which the exits from `sources` pass through.
fn leave_through_latch(function: &mut Function, extent: &[Block], sources: &[Block], latch: Block) {
    let anchored = function.new_block();
    let choice = function.add_param(anchored, Type::I32);
    let mut exits: Vec<Edge> = Vec::new();
    let others = sources.iter().filter(|&&source| source != latch);
    for &source in [&latch].into_iter().chain(others) {
        let mut terminator = function[source].terminator.clone();
        for edge in terminator.edges_mut() {
            if source == latch || !(extent.contains(&edge.target) || edge.target == latch) {
                let known = exits.iter().position(|exit| exit == edge);
                let args = vec![function.constant(Type::I32, known.unwrap_or(exits.len()) as u64)];
                let exit = std::mem::replace(
                    edge,
                    Edge {
                        target: anchored,
                        args,
                    },
                );
                exits.extend(known.is_none().then_some(exit));
            }
        }
        function[source].terminator = terminator;
    }

    let mut blocks = vec![anchored];
    let mut builder = Builder::new(function, anchored);
    builder.push(Op::Anchor, Type::Void, &[]);
    let last = exits.pop().expect("the latch has an edge");
    for (number, exit) in exits.into_iter().enumerate() {
        let next = builder.function.new_block();
        let is_chosen = builder.compare_with(IntPredicate::Eq, choice, number as u64);
        builder.branch(is_chosen, exit, next);
        builder.block = next;
        blocks.push(next);
    }
    builder.function[builder.block].terminator = Terminator::Jump(last);
    let place = function.layout.iter().position(|&block| block == latch);
    let place = place.expect("the latch is in the layout") + 1;
    function.layout.splice(place..place, blocks);
}

/// Keeps the optimiser from merging an anchored loop's header with that of a loop inside it.
///
/// **Needs** a canonical function. **Leaves** an anchor in the preheader of each such inner loop.
pub fn anchor_nested_loops(function: &mut Function, loops: &Loops) {
    let is_anchored: Vec<bool> = (loops.iter())
        .map(|each| {
            each.blocks(function)
                .iter()
                .any(|&block| has(function, block, |op| op == Op::Anchor))
        })
        .collect();
    for inner in loops
        .iter()
        .filter(|inner| inner.parent.is_some_and(|parent| is_anchored[parent]))
    {
        Builder::new(function, inner.preheader).push(Op::Anchor, Type::Void, &[]);
    }
}

/// Anchors the loops of a canonical function around blocks that have just become convergent. The
/// flow there is uniform, so no exit needs to pass the latch.
pub fn anchor_loops_around(
    function: &mut Function,
    loops: &Loops,
    blocks: impl Iterator<Item = Block>,
) {
    let around = blocks.flat_map(|block| loops.around(block));
    let latches: BTreeSet<Block> = around.map(|each| each.latch).collect();
    for &latch in &latches {
        Builder::new(function, latch).push(Op::Anchor, Type::Void, &[]);
    }
    if !latches.is_empty() {
        anchor_nested_loops(function, loops);
    }
}

/// Keeps the optimiser from sinking a write past a barrier that its thread bypasses:
///
/// ```text
/// if (t == 0) { shared = 1; return; }
/// threadgroup_barrier(mem_flags::mem_threadgroup);
/// out[t] = shared;                       // LLVM would merge the two stores here.
/// ```
///
/// **Needs** nothing. **Leaves** an anchor on each edge by which threads that bypassed a barrier
/// rejoin the others after the last one.
pub fn anchor_barrier_bypasses(function: &mut Function) {
    let cfg = Cfg::new(function);
    let barriers: Vec<Block> = (cfg.order().iter().copied())
        .filter(|&block| has(function, block, Op::is_barrier))
        .collect();
    let before_a_barrier = reachable(&barriers, |block| cfg.predecessors(block).to_vec());
    let mut edges = BTreeSet::new();
    for barrier in &barriers {
        let after = reachable([barrier], |block| {
            function[block].terminator.successors().collect()
        });
        for &join in after.difference(&before_a_barrier) {
            let skipping = cfg.predecessors(join).iter();
            let skipping = skipping.filter(|&from| !after.contains(from));
            edges.extend(skipping.map(|&from| (from, join)));
        }
    }
    for (from, join) in edges {
        let between = merge_edges(function, &[from], join);
        Builder::new(function, between).push(Op::Anchor, Type::Void, &[]);
    }
}

/// The blocks in `starts`, and all that `next` leads to from them.
fn reachable<'a>(
    starts: impl IntoIterator<Item = &'a Block>,
    next: impl Fn(Block) -> Vec<Block>,
) -> BTreeSet<Block> {
    let mut pending: Vec<Block> = starts.into_iter().copied().collect();
    let mut found = BTreeSet::new();
    while let Some(block) = pending.pop() {
        if found.insert(block) {
            pending.extend(next(block));
        }
    }
    found
}

/// **Needs** LLVM to be done with the control flow. **Leaves** no [`Op::Anchor`].
pub fn remove_anchors(function: &mut Function) {
    super::rewrite(function, |builder, value| {
        (builder.function[value].op == Op::Anchor).then_some(value)
    });
}
