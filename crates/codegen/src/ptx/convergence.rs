//! Makes the lanes of a warp reconverge where those of a SIMD-group do.
//!
//! A warp's lanes run independently, and an instruction such as a shuffle must be told which to
//! wait for. Where the flow is uniform, that is all of them. Elsewhere we put *checkpoints* along
//! the layout and redirect the edges that would jump over one, so that every lane that has not
//! returned passes every checkpoint in the same order, carrying the position of the block that it
//! is bound for. A ballot at the checkpoint before a block then gives exactly the lanes that will
//! run it.
//!
//! Lanes that have left a loop keep going round its checkpoints until all have. So a barrier is
//! always reached by whole warps, and no misplaced one can hang the GPU.
//!
//! **Needs** a canonical function.
//!
//! **Leaves** the [`Lanes`] of each convergent instruction known. The layout is then arbitrary, and
//! definitions no longer dominate their uses until [`crate::ssa::repair`] has run.

use anymetal_ir::{
    Block, Builder, Edge, Function, IntPredicate, LocalData, Op, SecondaryMap, Terminator, Type,
    Value,
};
use rustc_hash::FxHashMap;

use crate::analysis::{Divergence, is_exit};

/// The lanes that run a block together.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Lanes {
    /// All that the warp started with.
    All,
    /// All that have not returned.
    #[default]
    Live,
    /// Those in this mask.
    Mask(Value),
}

/// What a checkpoint does, in the order in which those at one block stand.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// Before a divergent loop's header: starts an iteration.
    Top,
    /// Before a divergent block: finds the lanes that run it, and holds its barrier.
    Gate,
    /// After a divergent loop's latch: goes back to the top at this position if any lane wants to.
    Bottom(usize),
}

struct Checkpoint {
    /// The position of the block that it stands beside.
    position: usize,
    kind: Kind,
    /// Its first block, whose parameter is the position that the lane is bound for.
    block: Block,
    /// The positions of the blocks that lanes leave it for.
    targets: Vec<usize>,
    /// Whether some lanes go on to the next checkpoint.
    passes_on: bool,
}

/// Adds checkpoints, and gives the lanes of each convergent instruction.
pub(super) fn reconverge(
    function: &mut Function,
    is_uniform: impl Fn(Value) -> bool,
) -> SecondaryMap<Value, Lanes> {
    start_blocks_at_barriers(function);
    let divergence = Divergence::new(function, is_uniform);
    let blocks = function.layout.clone();
    let mut rewriter = Rewriter {
        checkpoints: place_checkpoints(function, &divergence),
        function,
        blocks,
        arguments: FxHashMap::default(),
    };
    let mut lanes = SecondaryMap::new();
    for position in 0..rewriter.blocks.len() {
        rewriter.redirect_edges(position, &divergence);
        if position < divergence.first_after_return {
            rewriter.set_lanes(position, Lanes::All, &mut lanes);
        }
    }
    for index in 0..rewriter.checkpoints.len() {
        rewriter.build(index, &mut lanes);
    }
    lanes
}

/// Splits blocks so that a barrier is the first instruction of its own.
fn start_blocks_at_barriers(function: &mut Function) {
    for mut block in std::mem::take(&mut function.layout) {
        function.layout.push(block);
        let later_barrier = |function: &Function, block: Block| {
            let mut insts = function[block].insts.iter().skip(1);
            insts.position(|&inst| function[inst].op == Op::Barrier)
        };
        while let Some(index) = later_barrier(function, block) {
            block = function.split_block(block, index + 1);
        }
    }
}

fn place_checkpoints(function: &mut Function, divergence: &Divergence) -> Vec<Checkpoint> {
    let is_gated = |position: usize| {
        let mut insts = function[function.layout[position]].insts.iter();
        divergence.divergent[position] && insts.any(|&inst| function[inst].op.is_convergent())
    };
    let gated: Vec<bool> = (0..function.layout.len()).map(is_gated).collect();
    let gates = (0..gated.len()).filter(|&position| gated[position]);
    let mut places: Vec<_> = gates.map(|position| (position, Kind::Gate)).collect();
    for blocks in &divergence.loops {
        let (&header, &latch) = (blocks.start(), blocks.end());
        if divergence.divergent[header] && gated[blocks.clone()].contains(&true) {
            places.extend([(header, Kind::Top), (latch, Kind::Bottom(header))]);
        }
    }
    places.sort_unstable();
    let checkpoint = |(position, kind)| {
        let block = function.append_block();
        function.add_param(block, Type::I32);
        Checkpoint {
            position,
            kind,
            block,
            targets: Vec::new(),
            passes_on: false,
        }
    };
    places.into_iter().map(checkpoint).collect()
}

struct Rewriter<'f> {
    function: &'f mut Function,
    /// The layout before checkpoints.
    blocks: Vec<Block>,
    checkpoints: Vec<Checkpoint>,
    /// For a block's parameter, the local that holds its argument on the way through checkpoints.
    arguments: FxHashMap<Value, Value>,
}

impl Rewriter<'_> {
    /// The number of checkpoints that stand before the block at `position`.
    fn count_before(&self, position: usize) -> usize {
        let is_before = |checkpoint: &Checkpoint| {
            (checkpoint.position, checkpoint.kind) <= (position, Kind::Gate)
        };
        self.checkpoints.partition_point(is_before)
    }

    /// The index of the first checkpoint that is at or after this place.
    fn index_from(&self, position: usize, kind: Kind) -> usize {
        let is_before =
            |checkpoint: &Checkpoint| (checkpoint.position, checkpoint.kind) < (position, kind);
        self.checkpoints.partition_point(is_before)
    }

    fn redirect_edges(&mut self, position: usize, divergence: &Divergence) {
        let block = self.blocks[position];
        for index in 0..self.function[block].terminator.edges().len() {
            let edge = self.function[block].terminator.edges()[index].clone();
            if is_exit(self.function, edge.target) {
                continue;
            }
            let target = divergence.positions[edge.target];
            let (own, end) = (
                self.index_from(target, Kind::Top),
                self.count_before(target),
            );
            // A whole warp needs only the target's own checkpoints, as does a lane that loops.
            let forward = target > position;
            let start = if forward && divergence.ends_divergent[position] {
                self.count_before(position)
            } else {
                own
            };
            if start == end {
                continue;
            }
            for passed in &mut self.checkpoints[start..end - 1] {
                passed.passes_on = true;
            }
            let last = &mut self.checkpoints[end - 1];
            if !last.targets.contains(&target) {
                last.targets.push(target);
            }
            let repeats_divergent_loop = !forward && self.checkpoints[start].kind == Kind::Top;
            let first = if repeats_divergent_loop {
                self.index_from(position, Kind::Bottom(target))
            } else {
                start
            };
            let entry = self.enter(edge, target, self.checkpoints[first].block);
            self.function[block].terminator.edges_mut()[index] = entry.into();
        }
    }

    /// A block that spills an edge's arguments and goes to a checkpoint.
    fn enter(&mut self, edge: Edge, target: usize, checkpoint: Block) -> Block {
        let params = self.function[edge.target].params.clone();
        let locals: Vec<_> = params.iter().map(|&param| self.local_for(param)).collect();
        let mut builder = new_block(self.function);
        for (local, argument) in locals.into_iter().zip(edge.args) {
            builder.store(local, argument);
        }
        let bound_for = builder.constant(Type::I32, target as u64);
        builder.jump(checkpoint, &[bound_for]);
        builder.block
    }

    /// A block that reloads the spilled arguments and goes to the block at `target`.
    fn leave(&mut self, target: usize) -> Block {
        let target = self.blocks[target];
        let params = self.function[target].params.clone();
        let mut builder = new_block(self.function);
        let fetch = |param| builder.load(builder.type_of(param), self.arguments[&param]);
        let arguments: Vec<_> = params.into_iter().map(fetch).collect();
        builder.jump(target, &arguments);
        builder.block
    }

    fn local_for(&mut self, param: Value) -> Value {
        let data = LocalData::array(self.function[param].ty, 1);
        *self
            .arguments
            .entry(param)
            .or_insert_with(|| self.function.add_local(data))
    }

    fn build(&mut self, index: usize, lanes: &mut SecondaryMap<Value, Lanes>) {
        let Checkpoint {
            position,
            kind,
            mut block,
            ..
        } = self.checkpoints[index];
        let bound_for = self.function[block].params[0];
        let carrying = |checkpoint: &Checkpoint| Edge {
            target: checkpoint.block,
            args: vec![bound_for],
        };
        let ballot_for = |builder: &mut Builder, position: usize| {
            let wants = builder.compare_with(IntPredicate::Eq, bound_for, position as u64);
            let mask = builder.push(Op::Ballot, Type::I32, &[wants]);
            (mask, builder.compare_with(IntPredicate::Ne, mask, 0))
        };
        match kind {
            Kind::Top => {}
            Kind::Gate => {
                let (mask, any) = ballot_for(&mut Builder::new(self.function, block), position);
                self.set_lanes(position, Lanes::Mask(mask), lanes);
                let gated = self.blocks[position];
                if self.function[self.function[gated].insts[0]].op == Op::Barrier {
                    let barrier = self.function[gated].insts.remove(0);
                    self.function[barrier].guard = Some(any);
                    self.function[block].insts.push(barrier);
                }
            }
            Kind::Bottom(header) => {
                let top = carrying(&self.checkpoints[self.index_from(header, Kind::Top)]);
                let rest = self.function.append_block();
                let mut builder = Builder::new(self.function, block);
                let (_, again) = ballot_for(&mut builder, header);
                builder.branch(again, top, rest);
                block = rest;
            }
        }

        let mut targets = std::mem::take(&mut self.checkpoints[index].targets);
        let otherwise = if self.passes_on(index) {
            carrying(&self.checkpoints[index + 1])
        } else if let Some(last) = targets.pop() {
            self.leave(last).into()
        } else {
            // Only returning ends this loop, so no lane comes here.
            return;
        };
        for target in targets {
            let (leave, rest) = (self.leave(target), self.function.append_block());
            let mut builder = Builder::new(self.function, block);
            let arrived = builder.compare_with(IntPredicate::Eq, bound_for, target as u64);
            builder.branch(arrived, leave, rest);
            block = rest;
        }
        self.function[block].terminator = Terminator::Jump(otherwise);
    }

    /// Whether lanes go from one checkpoint to the next: on their way, or idling round a loop.
    fn passes_on(&self, index: usize) -> bool {
        let top_of = |checkpoint: &Checkpoint| match checkpoint.kind {
            Kind::Bottom(header) => Some(self.index_from(header, Kind::Top)),
            _ => None,
        };
        let mut later_loops = self.checkpoints[index + 1..].iter().filter_map(top_of);
        self.checkpoints[index].passes_on || later_loops.any(|top| top <= index)
    }

    fn set_lanes(&self, position: usize, these: Lanes, lanes: &mut SecondaryMap<Value, Lanes>) {
        for &inst in &self.function[self.blocks[position]].insts {
            lanes[inst] = these;
        }
    }
}

fn new_block(function: &mut Function) -> Builder<'_> {
    let block = function.append_block();
    Builder::new(function, block)
}

#[cfg(test)]
mod tests;
