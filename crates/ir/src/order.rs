//! Puts blocks in an order that structured source could have had.

use crate::{Block, Cfg, Function, SecondaryMap};

/// For each block, the header of the innermost loop that it lies in but does not head.
fn enclosing_headers(cfg: &Cfg) -> SecondaryMap<Block, Option<Block>> {
    let mut enclosing: SecondaryMap<Block, Option<Block>> = SecondaryMap::new();
    for &header in cfg.order().iter().rev() {
        let sources = cfg.predecessors(header).iter().copied();
        let mut pending: Vec<Block> = sources
            .filter(|&from| cfg.is_retreating(from, header))
            .collect();
        while let Some(mut block) = pending.pop() {
            while let Some(outer) = enclosing[block] {
                block = outer;
            }
            if block != header {
                enclosing[block] = Some(header);
                pending.extend(cfg.predecessors(block));
            }
        }
    }
    enclosing
}

/// The reachable blocks, each after its predecessors but for back edges, and with each loop
/// contiguous. `None` if the control flow is irreducible.
pub fn topological_order(function: &Function) -> Option<Vec<Block>> {
    let cfg = Cfg::new(function);
    let has_second_entry = |&header: &Block| {
        let mut sources = cfg.predecessors(header).iter();
        sources.any(|&from| cfg.is_retreating(from, header) && !cfg.dominates(header, from))
    };
    if cfg.order().iter().any(has_second_entry) {
        return None;
    }
    let enclosing = enclosing_headers(&cfg);
    let forward = |block: Block| {
        let cfg = &cfg;
        function[block]
            .terminator
            .successors()
            .filter(move |&to| !cfg.is_retreating(block, to))
    };
    let mut unplaced_predecessors = SecondaryMap::with_default(0u32);
    let mut leads_to_barrier = SecondaryMap::new();
    for &block in cfg.order().iter().rev() {
        forward(block).for_each(|to| unplaced_predecessors[to] += 1);
        let has_barrier = function[block]
            .insts
            .iter()
            .any(|&inst| function[inst].op.is_barrier());
        leads_to_barrier[block] = has_barrier || forward(block).any(|to| leads_to_barrier[to]);
    }

    let mut order = Vec::new();
    let mut ready = vec![function.entry()];
    let mut open_loop = None;
    while !ready.is_empty() {
        // Blocks that lead to no barrier go first, so that a barrier sees the writes of lanes that
        // return early.
        let Some(position) = (0..ready.len())
            .filter(|&position| enclosing[ready[position]] == open_loop)
            .max_by_key(|&position| !leads_to_barrier[ready[position]])
        else {
            open_loop = open_loop.and_then(|header| enclosing[header]);
            continue;
        };
        let block = ready.remove(position);
        order.push(block);
        if cfg
            .predecessors(block)
            .iter()
            .any(|&from| cfg.is_retreating(from, block))
        {
            open_loop = Some(block);
        }
        let successors: Vec<Block> = forward(block).collect();
        for to in successors.into_iter().rev() {
            unplaced_predecessors[to] -= 1;
            ready.extend((unplaced_predecessors[to] == 0).then_some(to));
        }
    }
    Some(order)
}
