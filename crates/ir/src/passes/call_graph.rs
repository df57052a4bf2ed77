//! A depth-first search of a module's direct calls.

use crate::{EntitySet, Function, FunctionId, Module, Op, SecondaryMap, Unsupported, Value};

/// A call instruction and the function that holds it.
pub type CallSite = (FunctionId, Value);

/// The direct calls of a function, each with its callee, in layout order.
pub fn direct_calls(function: &Function) -> impl Iterator<Item = (Value, FunctionId)> {
    function
        .insts()
        .filter_map(|value| match function[value].op {
            Op::Call(callee) => Some((value, callee)),
            _ => None,
        })
}

/// The result of the search. A function's calls of itself are left out.
#[derive(Default)]
pub struct CallGraph {
    /// Every function, after those that it calls unless they share a cycle with it.
    pub postorder: Vec<FunctionId>,
    /// The first call found that closes a cycle of two or more functions.
    pub back_edge: Option<CallSite>,
    /// The call through which the search first reached each function.
    parents: SecondaryMap<FunctionId, Option<CallSite>>,
}

impl CallGraph {
    pub fn new(module: &Module) -> Self {
        let mut graph = Self::default();
        let (mut seen, mut finished) = (EntitySet::new(), EntitySet::new());
        let frame = |id| (id, direct_calls(&module.functions[id]));
        let mut stack = Vec::new();
        for root in module.functions.keys() {
            stack.extend(seen.insert(root).then(|| frame(root)));
            while let Some((caller, calls)) = stack.last_mut() {
                let caller = *caller;
                match calls.next() {
                    Some((call, callee)) if seen.insert(callee) => {
                        graph.parents[callee] = Some((caller, call));
                        stack.push(frame(callee));
                    }
                    Some((call, callee)) if callee != caller && !finished.contains(callee) => {
                        graph.back_edge.get_or_insert((caller, call));
                    }
                    Some(_) => {}
                    None => {
                        finished.insert(caller);
                        graph.postorder.push(caller);
                        stack.pop();
                    }
                }
            }
        }
        graph
    }

    /// An error at a call, with the positions of the calls that lead there.
    pub fn error_at(&self, module: &Module, site: CallSite, construct: &str) -> Unsupported {
        let outwards = std::iter::successors(Some(site), |&(caller, _)| self.parents[caller]);
        outwards.fold(Unsupported::new(construct), |error, (caller, call)| {
            let location = module.functions[caller][call].location;
            error.at(location.map(|location| module.position(location)))
        })
    }
}
