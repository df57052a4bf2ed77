//! Gives a function the *canonical* control-flow graph that analyses and back ends rely on.
//!
//! **Needs** a function that returns nothing. It refuses an irreducible one, which has a cycle with
//! two entries.
//!
//! **Leaves** the function so that:
//!
//! - every block is reachable, and at most one returns;
//! - each loop is entered by a jump from its preheader, and repeated by a jump from its latch;
//! - the layout is topological but for those back edges, and each loop is a contiguous part of it.

use anymetal_ir::{Block, Builder, Cfg, Edge, Function, Location, Terminator, topological_order};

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

pub fn canonicalize_cfg(function: &mut Function) -> Result<Loops, Irreducible> {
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
            merge_edges(function, &entries, header);
            merge_edges(function, &latches, header);
        }
    }
    function.layout = topological_order(function).ok_or(Irreducible(None))?;
    Ok(Loops::new(function))
}

fn unify_returns(function: &mut Function) {
    let returns = |block: &Block| matches!(function[*block].terminator, Terminator::Return(_));
    let returning: Vec<Block> = function.layout.iter().copied().filter(returns).collect();
    if returning.len() > 1 {
        let exit = function.append_block();
        for block in returning {
            Builder::new(function, block).jump(exit, &[]);
        }
    }
}

/// Makes the edges from `sources` to `target` into one jump, and gives the block that holds it.
/// A new block goes at the end of the layout.
pub fn merge_edges(function: &mut Function, sources: &[Block], target: Block) -> Block {
    if let [only] = *sources
        && matches!(function[only].terminator, Terminator::Jump(_))
    {
        return only;
    }
    let between = function.append_block();
    let edges = (sources.iter()).flat_map(|&source| function[source].terminator.edges());
    let is_one_edge = edges.filter(|edge| edge.target == target).count() == 1;
    let mut args = Vec::new();
    if !is_one_edge {
        for param in function[target].params.clone() {
            args.push(function.add_param(between, function[param].ty));
        }
    }
    for &source in sources {
        for edge in function[source].terminator.edges_mut() {
            if edge.target == target {
                edge.target = between;
                if is_one_edge {
                    args = std::mem::take(&mut edge.args);
                }
            }
        }
    }
    function[between].terminator = Terminator::Jump(Edge { target, args });
    between
}
