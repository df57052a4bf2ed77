//! Cheap clean-ups: constant folding, value numbering, block merging and dead-code elimination.
//!
//! **Needs** nothing.
//!
//! **Leaves** every block reachable, and no branch or guard on a constant. It never duplicates a
//! block or threads a jump, so lanes reconverge where they did.

use anymetal_ir::{Block, Cfg, FastMath, Function, Op, SecondaryMap, Terminator, Type, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::dead_code::{remove_unused, retain_params};
use super::fold::fold;
use super::{Replacements, remove_unreachable};
use crate::analysis::Incoming;

pub fn simplify(function: &mut Function) {
    loop {
        remove_unreachable(function);
        remove_redundant_params(function);
        merge_blocks(function);
        if !fold_and_share(function) {
            break;
        }
    }
    remove_unused(function);
}

type Expression = (Op, Type, FastMath, SmallVec<[Value; 3]>);

/// True if a branch was decided.
fn fold_and_share(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let mut replacements = Replacements::default();
    let mut available: FxHashMap<Expression, (Value, Block)> = FxHashMap::default();
    let mut decided = false;
    for &block in cfg.order() {
        let mut shuffles = FxHashMap::default();
        for value in std::mem::take(&mut function[block].insts) {
            for operand in function[value].operands_mut() {
                *operand = replacements.resolve(*operand);
            }
            let equal = match function[value]
                .guard
                .and_then(|guard| function.bits_of(guard))
            {
                Some(0) => Some(function.constant(function[value].ty, 0)),
                Some(_) => function[value].guard.take().and(None),
                None if function[value].op.is_pure() => fold(function, value).or_else(|| {
                    let inst = &function[value];
                    let key = (inst.op, inst.ty, inst.math, inst.args.clone());
                    let earlier = available.entry(key).or_insert((value, block));
                    if !cfg.dominates(earlier.1, block) {
                        *earlier = (value, block);
                    }
                    Some(earlier.0).filter(|&earlier| earlier != value)
                }),
                // The same lanes are active all through a block.
                None if function[value].op == Op::Shuffle => {
                    let earlier = *shuffles
                        .entry(function[value].args.clone())
                        .or_insert(value);
                    Some(earlier).filter(|&earlier| earlier != value)
                }
                None => None,
            };
            match equal {
                Some(equal) => replacements.insert(value, equal),
                None => function[block].insts.push(value),
            }
        }
        if let Terminator::Branch(condition, edges) = &function[block].terminator {
            let known = function.bits_of(replacements.resolve(*condition));
            if known.is_some() || edges[0] == edges[1] {
                let taken = edges[usize::from(known == Some(0))].clone();
                function[block].terminator = Terminator::Jump(taken);
                decided = true;
            }
        }
    }
    replacements.apply(function);
    decided
}

/// Removes parameters that only ever receive one value.
fn remove_redundant_params(function: &mut Function) {
    let incoming = Incoming::new(function);
    let mut replacements = Replacements::default();
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &param in function
            .layout
            .iter()
            .flat_map(|&block| &function[block].params)
        {
            let values = incoming
                .values(param)
                .map(|value| replacements.resolve(value));
            let mut others = values.filter(|&value| value != param);
            let only = others
                .next()
                .filter(|&first| others.all(|other| other == first));
            drop(others);
            if let Some(only) = only.filter(|_| replacements.resolve(param) == param) {
                replacements.insert(param, only);
                changed = true;
            }
        }
    }
    retain_params(function, |param| replacements.resolve(param) == param);
    replacements.apply(function);
}

fn merge_blocks(function: &mut Function) {
    let mut entries = SecondaryMap::with_default(0u32);
    for &block in &function.layout {
        function[block]
            .terminator
            .successors()
            .for_each(|to| entries[to] += 1);
    }
    let mut is_merged = SecondaryMap::<Block, bool>::new();
    for block in function.layout.clone() {
        while !is_merged[block]
            && let Terminator::Jump(edge) = &function[block].terminator
            && entries[edge.target] == 1
            && edge.args.is_empty()
        {
            let next = edge.target;
            is_merged[next] = true;
            let absorbed = std::mem::take(&mut function[next]);
            function[block].insts.extend(absorbed.insts);
            function[block].terminator = absorbed.terminator;
        }
    }
    function.layout.retain(|&block| !is_merged[block]);
}
