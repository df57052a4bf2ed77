//! Makes the calls of one function into a single call, in a loop that goes from each to the next.
//!
//! ```text
//! a; f(); b; f(); c    becomes    for (at = 0;; f()) {
//!                                     if (at == 0) { a; at = 1; }
//!                                     else if (at == 1) { b; at = 2; }
//!                                     else break;
//!                                 }
//!                                 c
//! ```
//!
//! The places where it goes on are *resume points*. A loop that has one gets another on its back
//! edge, so that it is no longer a cycle that could be entered in the middle.

use anymetal_ir::{
    Block, Builder, Cfg, Function, FunctionId, IntPredicate, Op, SecondaryMap, Type, Unroll, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::cell::Cell;
use crate::passes::canonicalize_cfg::merge_edges;

/// Up to this many values of one type each have their own slot, which keeps apart what is known of
/// them. More take turns, or all would seem to be live at once.
const UNSHARED_SLOTS: usize = 64;

/// **Needs** all the calls of `callee` to be alike, with constant arguments and no result.
///
/// **Leaves** one such call, and locals to be scalarised. An irreducible function stays as it is.
pub fn merge_calls(function: &mut Function, callee: FunctionId) {
    let cfg = Cfg::new(function);
    let enters_a_loop = |&block: &Block| {
        let mut sources = cfg.predecessors(block).iter();
        sources.any(|&it| cfg.is_retreating(it, block) && !cfg.dominates(block, it))
    };
    let calls =
        Vec::from_iter((function.insts()).filter(|&it| function[it].op == Op::Call(callee)));
    if calls.len() < 2 || cfg.order().iter().any(enters_a_loop) {
        return;
    }
    hoist_fixed_addresses(function);
    let after_calls = split_at_calls(function, callee);
    let start = common_start(function, &after_calls);
    let resumes = [
        &after_calls[..],
        &split_back_edges(function, start, &after_calls),
    ]
    .concat();
    let cfg = Cfg::new(function);
    save_live_values(function, &cfg, start, &resumes);

    let position = Cell::new(function, Type::I32);
    let [header, call, latch] = [(); 3].map(|()| function.append_block());
    function[header].unroll = Some(Unroll::Never);
    let points = [&[start], &resumes[..]].concat();
    for (number, &point) in points.iter().enumerate() {
        let mut builder = Builder::new(function, cfg.predecessors(point)[0]);
        let constant = builder.constant(Type::I32, number as u64);
        position.write(&mut builder, constant);
        let next = match number {
            0 => header,
            _ if number <= after_calls.len() => call,
            _ => latch,
        };
        builder.jump(next, &[]);
    }
    // It now stands for the calls on many lines.
    function[calls[0]].location = None;
    function[call].insts.push(calls[0]);
    Builder::new(function, call).jump(latch, &[]);
    Builder::new(function, latch).jump(header, &[]);
    let mut builder = Builder::new(function, header);
    let position = position.read(&mut builder);
    dispatch(&mut builder, position, 0, &points);
}

/// Moves the addresses of fields to the entry. Were they saved, their objects would stay in memory.
fn hoist_fixed_addresses(function: &mut Function) {
    let mut fixed = FxHashSet::from_iter(function.params().iter().copied());
    let mut hoisted = Vec::new();
    for &block in Cfg::new(function).order() {
        let mut insts = std::mem::take(&mut function[block].insts);
        insts.retain(|&value| {
            let is_fixed = |it: &Value| function[*it].op.is_constant() || fixed.contains(it);
            let hoists =
                function[value].op == Op::Offset && function[value].args.iter().all(is_fixed);
            if hoists {
                fixed.insert(value);
                hoisted.push(value);
            }
            !hoists
        });
        function[block].insts = insts;
    }
    let entry = function.entry();
    function[entry].insts.splice(0..0, hoisted);
}

/// Removes the calls, and gives the new block that follows each.
fn split_at_calls(function: &mut Function, callee: FunctionId) -> Vec<Block> {
    let mut resumes = Vec::new();
    for &block in Cfg::new(function).order() {
        let first = resumes.len();
        while let Some(position) =
            (function[block].insts.iter()).rposition(|&it| function[it].op == Op::Call(callee))
        {
            resumes.push(function.split_block(block, position + 1));
            function[block].insts.pop();
        }
        resumes[first..].reverse();
    }
    resumes
}

/// Makes an empty block, with one predecessor, that every way to a call passes as late as can be.
fn common_start(function: &mut Function, after_calls: &[Block]) -> Block {
    let cfg = Cfg::new(function);
    let mut common = cfg.predecessors(after_calls[0])[0];
    for &resume in after_calls {
        while !cfg.dominates(common, cfg.predecessors(resume)[0]) {
            common = cfg.dominator(common).expect("the entry dominates all");
        }
    }
    function.split_block(common, function[common].insts.len())
}

/// Gives a resume point to each loop after `start` that has a call.
fn split_back_edges(function: &mut Function, start: Block, after_calls: &[Block]) -> Vec<Block> {
    let (cfg, mut resumes) = (Cfg::new(function), Vec::new());
    let after_calls = FxHashSet::from_iter(after_calls);
    for &header in cfg.order().iter().filter(|&&it| cfg.dominates(start, it)) {
        let sources = cfg.predecessors(header).iter().copied();
        let latches = Vec::from_iter(sources.filter(|&it| cfg.is_retreating(it, header)));
        let body = blocks_between(&cfg, header, latches.clone());
        if body.iter().any(|it| after_calls.contains(it)) {
            let latch = merge_edges(function, &latches, header);
            resumes.push(function.split_block(latch, function[latch].insts.len()));
            function[header].unroll = None;
        }
    }
    resumes
}

/// The blocks that lie on the ways from `first`, which is left out, to those in `pending`.
fn blocks_between(cfg: &Cfg, first: Block, mut pending: Vec<Block>) -> FxHashSet<Block> {
    let mut found = FxHashSet::default();
    while let Some(block) = pending.pop() {
        if block != first && found.insert(block) {
            pending.extend(cfg.predecessors(block));
        }
    }
    found
}

/// Carries what is computed after `start` past each resume point in slots.
fn save_live_values(function: &mut Function, cfg: &Cfg, start: Block, resumes: &[Block]) {
    let region =
        Vec::from_iter((cfg.order().iter().copied()).filter(|&it| cfg.dominates(start, it)));
    let mut users = SecondaryMap::<Value, Vec<Block>>::new();
    for &block in &region {
        function.uses_in(block).for_each(|it| users[it].push(block));
    }
    let mut live = FxHashMap::from_iter(resumes.iter().map(|&it| (it, Vec::new())));
    for &block in &region {
        for &value in function[block].params.iter().chain(&function[block].insts) {
            for passed in blocks_between(cfg, block, std::mem::take(&mut users[value])) {
                live.entry(passed).and_modify(|values| values.push(value));
            }
        }
    }

    let (mut variables, mut slots) = (FxHashMap::default(), Slots::default());
    for &resume in resumes {
        let rest = std::mem::take(&mut function[resume].insts);
        for (value, slot) in slots.assign(function, &live[&resume]) {
            let make = || Cell::new(function, function[value].ty);
            let variable = *variables.entry(value).or_insert_with(make);
            slot.write(
                &mut Builder::new(function, cfg.predecessors(resume)[0]),
                value,
            );
            let builder = &mut Builder::new(function, resume);
            let saved = slot.read(builder);
            variable.write(builder, saved);
        }
        function[resume].insts.extend(rest);
    }
    for block in region {
        demote(&mut Builder::new(function, block), &variables);
    }
}

#[derive(Default)]
struct Slots {
    by_type: FxHashMap<Type, Vec<Cell>>,
    /// The number that each value's slot had last, within its type.
    last: FxHashMap<Value, usize>,
}

impl Slots {
    /// Gives each of the values a different slot, and the same as before where it can.
    fn assign(&mut self, function: &mut Function, values: &[Value]) -> Vec<(Value, Cell)> {
        let mut taken = FxHashSet::default();
        let keeps = |it: &Value| {
            (self.last.get(it)).is_some_and(|&at| taken.insert((function[*it].ty, at)))
        };
        let (_, homeless): (Vec<_>, Vec<_>) = values.iter().copied().partition(keeps);
        for value in homeless {
            let ty = function[value].ty;
            let slots = self.by_type.entry(ty).or_default();
            let free = (UNSHARED_SLOTS..slots.len()).find(|&at| !taken.contains(&(ty, at)));
            let at = free.unwrap_or(slots.len());
            if free.is_none() {
                slots.push(Cell::new(function, ty));
            }
            taken.insert((ty, at));
            self.last.insert(value, at);
        }
        let slot = |it: Value| self.by_type[&function[it].ty][self.last[&it]];
        values.iter().map(|&it| (it, slot(it))).collect()
    }
}

/// In the builder's block, writes these values to their variables, and reads each use from there.
fn demote(builder: &mut Builder, variables: &FxHashMap<Value, Cell>) {
    let block = builder.block;
    let write = |builder: &mut Builder, value| {
        if let Some(variable) = variables.get(&value) {
            variable.write(builder, value);
        }
    };
    let read = |builder: &mut Builder, operand: &mut Value| {
        if let Some(variable) = variables.get(operand) {
            *operand = variable.read(builder);
        }
    };
    let insts = std::mem::take(&mut builder.function[block].insts);
    for param in builder.function[block].params.clone() {
        write(builder, param);
    }
    for value in insts {
        let mut inst = builder.function[value].clone();
        inst.operands_mut().for_each(|it| read(builder, it));
        builder.function[value] = inst;
        builder.keep(value);
        write(builder, value);
    }
    let mut terminator = builder.function[block].terminator.clone();
    terminator.operands_mut().for_each(|it| read(builder, it));
    builder.function[block].terminator = terminator;
}

/// Ends the builder's block with a binary search for the point whose number is `position`.
fn dispatch(builder: &mut Builder, position: Value, first: usize, points: &[Block]) {
    if let [only] = *points {
        return builder.jump(only, &[]);
    }
    let half = points.len() / 2;
    let [lower, upper] = [(); 2].map(|()| builder.function.append_block());
    let is_lower = builder.compare_with(IntPredicate::Ult, position, (first + half) as u64);
    builder.branch(is_lower, lower, upper);
    builder.block = lower;
    dispatch(builder, position, first, &points[..half]);
    builder.block = upper;
    dispatch(builder, position, first + half, &points[half..]);
}
