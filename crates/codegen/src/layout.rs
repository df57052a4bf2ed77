//! Gives a function the control-flow shape that analyses and back ends rely on.

use anymetal_ir::{Block, Builder, Cfg, Edge, Function, Location, Op, SecondaryMap, Terminator};

use crate::analysis::Loops;
use crate::passes::remove_unreachable;

/// A cycle with two entries, and where one of them is.
#[derive(Debug)]
pub struct Irreducible(pub Option<Location>);

impl From<Irreducible> for crate::Error {
    fn from(_: Irreducible) -> Self {
        Self::Internal("a pass gave a loop a second entry".to_owned())
    }
}

/// Arranges a function that returns nothing so that:
///
/// - every block is reachable, and at most one returns;
/// - each loop is entered by a jump from its preheader, and repeated by a jump from its latch;
/// - the layout is topological but for those back edges, and each loop is a contiguous part of it.
///
/// A cycle with two entries is refused.
pub fn arrange(function: &mut Function) -> Result<Loops, Irreducible> {
    remove_unreachable(function);
    unify_returns(function);
    let cfg = Cfg::new(function);
    for &header in cfg.order() {
        let sources = cfg.predecessors(header).iter();
        let (latches, entries): (Vec<Block>, _) =
            sources.partition(|&&from| cfg.is_retreating(from, header));
        if !latches.iter().all(|&latch| cfg.dominates(header, latch)) {
            let mut locations = function[header]
                .insts
                .iter()
                .map(|&value| function[value].location);
            return Err(Irreducible(locations.find_map(|location| location)));
        }
        if !latches.is_empty() {
            funnel(function, &entries, header);
            funnel(function, &latches, header);
        }
    }
    function.layout = topological_order(function);
    Ok(Loops::new(function))
}

fn unify_returns(function: &mut Function) {
    let returns = |block: &Block| matches!(function[*block].terminator, Terminator::Return(_));
    let returning: Vec<Block> = function.layout.iter().copied().filter(returns).collect();
    if returning.len() > 1 {
        let exit = function.new_block();
        function.layout.push(exit);
        for block in returning {
            Builder::new(function, block).jump(exit, &[]);
        }
    }
}

/// Makes the edges from `sources` to `target` into one jump, and gives the block that holds it.
/// A new block goes at the end of the layout.
pub fn funnel(function: &mut Function, sources: &[Block], target: Block) -> Block {
    if let [only] = *sources
        && matches!(function[only].terminator, Terminator::Jump(_))
    {
        return only;
    }
    let between = function.new_block();
    function.layout.push(between);
    let mut args = Vec::new();
    if sources.len() > 1 {
        for param in function[target].params.clone() {
            args.push(function.add_param(between, function[param].ty));
        }
    }
    for &source in sources {
        for edge in function[source].terminator.edges_mut() {
            if edge.target == target {
                edge.target = between;
                if sources.len() == 1 {
                    args = std::mem::take(&mut edge.args);
                }
            }
        }
    }
    function[between].terminator = Terminator::Jump(Edge { target, args });
    between
}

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

fn topological_order(function: &Function) -> Vec<Block> {
    let cfg = Cfg::new(function);
    let enclosing = enclosing_headers(&cfg);
    let forward = |block: Block| {
        let cfg = &cfg;
        function[block]
            .terminator
            .successors()
            .filter(move |&to| !cfg.is_retreating(block, to))
    };
    let mut unplaced_sources = SecondaryMap::with_default(0u32);
    let mut leads_to_barrier = SecondaryMap::new();
    for &block in cfg.order().iter().rev() {
        forward(block).for_each(|to| unplaced_sources[to] += 1);
        let has_barrier = function[block]
            .insts
            .iter()
            .any(|&inst| function[inst].op == Op::Barrier);
        leads_to_barrier[block] = has_barrier || forward(block).any(|to| leads_to_barrier[to]);
    }

    let mut order = Vec::new();
    let mut ready = vec![function.entry()];
    let mut open_loop = None;
    while !ready.is_empty() {
        let Some(position) = ready
            .iter()
            .rposition(|&block| enclosing[block] == open_loop)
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
        let mut successors: Vec<Block> = forward(block).collect();
        // Lanes on their way out go first, so that a barrier sees what they write.
        successors.sort_by_key(|&to| leads_to_barrier[to]);
        for to in successors.into_iter().rev() {
            unplaced_sources[to] -= 1;
            ready.extend((unplaced_sources[to] == 0).then_some(to));
        }
    }
    order
}
