//! Removes blocks that never run and values that nothing needs.

use anymetal_ir::{Cfg, Function, SecondaryMap, Terminator, Value};

use crate::analysis::Incoming;

pub fn remove_unreachable(function: &mut Function) {
    if function.layout.len() > 1 {
        let cfg = Cfg::new(function);
        function.layout.retain(|&block| cfg.reaches(block));
    }
}

pub fn remove_unused(function: &mut Function) {
    let incoming = Incoming::new(function);
    let mut pending: Vec<Value> = function
        .insts()
        .filter(|&value| function[value].op.has_effect())
        .collect();
    pending.extend(function.params());
    for &block in &function.layout {
        if let Terminator::Branch(value, _) | Terminator::Return(Some(value)) =
            function[block].terminator
        {
            pending.push(value);
        }
    }
    let mut is_needed = SecondaryMap::with_capacity(function.values.len());
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut is_needed[value], true) {
            pending.extend(function[value].operands().chain(incoming.values(value)));
        }
    }
    for &block in &function.layout {
        function.blocks[block]
            .insts
            .retain(|&value| is_needed[value]);
    }
    retain_params(function, |param| is_needed[param]);
}

/// Drops the other parameters, and the arguments that edges pass for them.
pub fn retain_params(function: &mut Function, keep: impl Fn(Value) -> bool) {
    for &block in &function.layout {
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        for edge in terminator.edges_mut() {
            let mut params = function.blocks[edge.target].params.iter();
            edge.args
                .retain(|_| params.next().is_some_and(|&param| keep(param)));
        }
        function.blocks[block].terminator = terminator;
    }
    for &block in &function.layout {
        function.blocks[block].params.retain(|&param| keep(param));
    }
}
