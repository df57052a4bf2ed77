//! Gives a function that calls itself a copy for each level of recursion, so that it can be
//! inlined.
//!
//! ```text
//! f calls f    becomes    f calls f1, f1 calls f2, ..., and the last one traps
//! ```
//!
//! **Needs** tail calls eliminated, or their depth would be limited too.
//!
//! **Leaves** no cycle of direct calls. It refuses mutual recursion, and a function that calls
//! itself in two places, whose code would double at each level.

use super::call_graph::CallGraph;
use super::eliminate_tail_calls::{is_eliminable, self_calls};
use crate::{Builder, Function, FunctionId, Module, Op, SecondaryMap, Trap, Unsupported, Value};

const MAX_LEVELS: usize = 64;
/// Enough for a function that calls itself once with a simpler case, as in `x < 0 ? -f(-x) : ...`.
const MIN_LEVELS: usize = 2;
/// The instructions of all levels together, which bounds the time to compile them.
const INSTRUCTION_BUDGET: usize = 20_000;

pub fn run(module: &mut Module) -> Result<bool, Unsupported> {
    let graph = CallGraph::new(module);
    if let Some(site) = graph.back_edge {
        return Err(graph.error_at(module, site, "recursion through another function"));
    }
    let mut changed = false;
    // Callees come first, since their unrolled size counts against the caller's budget.
    for &id in &graph.postorder {
        let function = &module.functions[id];
        match self_calls(id, function)[..] {
            [] => continue,
            [call] => unroll(module, id, call.value),
            ref calls => {
                let obstacle = calls.iter().find(|&&call| !is_eliminable(function, call));
                let site = (id, obstacle.unwrap_or(&calls[0]).value);
                let construct = "recursion from more than one place in a function";
                return Err(graph.error_at(module, site, construct));
            }
        }
        changed = true;
    }
    Ok(changed)
}

/// The function keeps its identity, as the outermost level.
fn unroll(module: &mut Module, id: FunctionId, call: Value) {
    let mut function = module.functions[id].clone();
    let too_deep = module.functions.push(Function::with_params(
        &function.name,
        function.result,
        &function.param_types(),
    ));
    function[call].op = Op::Call(too_deep);

    let size = inlined_size(module, &function, &mut SecondaryMap::new());
    let levels = (INSTRUCTION_BUDGET / size).clamp(MIN_LEVELS, MAX_LEVELS);
    let too_deep = &mut module.functions[too_deep];
    Builder::new(too_deep, too_deep.entry()).trap_and_return(Trap::RecursionLimit {
        levels: levels as u8,
        call: function[call].location,
    });

    for _ in 1..levels {
        function[call].op = Op::Call(module.functions.push(function.clone()));
    }
    module.functions[id] = function;
}

fn inlined_size(
    module: &Module,
    function: &Function,
    known: &mut SecondaryMap<FunctionId, Option<usize>>,
) -> usize {
    let size = |value: Value| match function[value].op {
        Op::Call(callee) => known[callee].unwrap_or_else(|| {
            let size = inlined_size(module, &module.functions[callee], known);
            *known[callee].insert(size)
        }),
        _ => 1,
    };
    function.insts().map(size).fold(1, usize::saturating_add)
}
