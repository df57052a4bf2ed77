//! Fixes where lanes meet, before anything may change the control flow.
//!
//! In the source, a loop is a stretch of the layout; for an optimiser it is a cycle, and a block
//! that ends in `break` is outside it. Lanes would then run that block together, although they
//! reached it in different iterations. So a loop with convergent operations gets one latch that
//! cannot be copied or bypassed, and such blocks leave through it.

use std::collections::BTreeSet;

use anymetal_ir::{
    Block, Builder, Cfg, Edge, Function, FunctionId, IntPredicate, Op, SecondaryMap, Terminator,
    Type,
};

use crate::analysis::Loops;
use crate::layout::funnel;
use crate::ssa;

/// Pins the loops of a function whose layout is still the source's.
pub fn pin_loops(function: &mut Function, is_convergent: impl Fn(FunctionId) -> bool) {
    let talks = |op: Op| op.is_simd() || matches!(op, Op::Call(callee) if is_convergent(callee));
    let converges = |op: Op| talks(op) || op == Op::Barrier;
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
        let latch = funnel(function, &latches, header);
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
            let may_leave_cycle = has(function, block, talks) && !cfg.dominates(block, latch);
            // What a thread writes on its way out must not wait for the others' barriers.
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

/// Ends the loop with a pinned block, which the exits from `sources` pass through.
fn leave_through_latch(function: &mut Function, extent: &[Block], sources: &[Block], latch: Block) {
    let pinned = function.new_block();
    let choice = function.add_param(pinned, Type::I32);
    let mut ways: Vec<Edge> = Vec::new();
    let others = sources.iter().filter(|&&source| source != latch);
    for &source in [&latch].into_iter().chain(others) {
        let mut terminator = function[source].terminator.clone();
        for edge in terminator.edges_mut() {
            if source == latch || !(extent.contains(&edge.target) || edge.target == latch) {
                let known = ways.iter().position(|way| way == edge);
                let args = vec![function.constant(Type::I32, known.unwrap_or(ways.len()) as u64)];
                let way = std::mem::replace(
                    edge,
                    Edge {
                        target: pinned,
                        args,
                    },
                );
                ways.extend(known.is_none().then_some(way));
            }
        }
        function[source].terminator = terminator;
    }

    let mut blocks = vec![pinned];
    let mut builder = Builder::new(function, pinned);
    builder.push(Op::Pin, Type::Void, &[]);
    let last = ways.pop().expect("the latch has an edge");
    for (number, way) in ways.into_iter().enumerate() {
        let next = builder.function.new_block();
        let is_chosen = builder.compare_with(IntPredicate::Eq, choice, number as u64);
        builder.branch(is_chosen, way, next);
        builder.block = next;
        blocks.push(next);
    }
    builder.function[builder.block].terminator = Terminator::Jump(last);
    let place = function.layout.iter().position(|&block| block == latch);
    let place = place.expect("the latch is in the layout") + 1;
    function.layout.splice(place..place, blocks);
}

/// Keeps the optimiser from merging a pinned loop's header with that of a loop inside it.
pub fn separate_nested_loops(function: &mut Function, loops: &Loops) {
    let is_pinned: Vec<bool> = (loops.iter())
        .map(|each| {
            each.blocks(function)
                .iter()
                .any(|&block| has(function, block, |op| op == Op::Pin))
        })
        .collect();
    for inner in loops
        .iter()
        .filter(|inner| inner.parent.is_some_and(|parent| is_pinned[parent]))
    {
        Builder::new(function, inner.preheader).push(Op::Pin, Type::Void, &[]);
    }
}

/// Pins the loops of an arranged function around blocks that have just become convergent. The flow
/// there is uniform, so no exit needs to pass the latch.
pub fn pin_loops_around(
    function: &mut Function,
    loops: &Loops,
    blocks: impl Iterator<Item = Block>,
) {
    let around = blocks.flat_map(|block| loops.around(block));
    let latches: BTreeSet<Block> = around.map(|each| each.latch).collect();
    for &latch in &latches {
        Builder::new(function, latch).push(Op::Pin, Type::Void, &[]);
    }
    if !latches.is_empty() {
        separate_nested_loops(function, loops);
    }
}

/// Pins each edge by which lanes that skipped a barrier rejoin the others on the way to the end. The
/// optimiser would otherwise merge a write before that edge with one after the barrier.
pub fn pin_ways_out(function: &mut Function) {
    let cfg = Cfg::new(function);
    let barriers: Vec<Block> = (cfg.order().iter().copied())
        .filter(|&block| has(function, block, Op::is_barrier))
        .collect();
    let before_a_barrier = flood(&barriers, |block| cfg.predecessors(block).to_vec());
    let mut edges = BTreeSet::new();
    for barrier in &barriers {
        let after = flood([barrier], |block| {
            function[block].terminator.successors().collect()
        });
        for &join in after.difference(&before_a_barrier) {
            let skipping = cfg.predecessors(join).iter();
            let skipping = skipping.filter(|&from| !after.contains(from));
            edges.extend(skipping.map(|&from| (from, join)));
        }
    }
    for (from, join) in edges {
        let between = funnel(function, &[from], join);
        Builder::new(function, between).push(Op::Pin, Type::Void, &[]);
    }
}

/// The blocks in `starts`, and all that `next` leads to from them.
fn flood<'a>(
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

/// Removes the pins, once the control flow is final.
pub fn remove_pins(function: &mut Function) {
    super::rewrite(function, |builder, value| {
        (builder.function[value].op == Op::Pin).then_some(value)
    });
}
