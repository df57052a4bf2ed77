//! Turns a function's calls of itself into jumps, where it returns right after them.
//!
//! Apple's optimiser does the same, so real kernels recurse in this way without knowing it.

use crate::{Block, Builder, Edge, Function, Location, Op, Terminator, Type, Value};

/// A call of the function by itself, which was left out of its block.
pub struct SelfCall {
    pub block: Block,
    /// The number of instructions before it.
    pub position: usize,
    pub args: Vec<Value>,
    pub location: Option<Location>,
}

/// Returns the first call that a jump cannot replace, and then changes nothing.
pub fn replace<'c>(function: &mut Function, calls: &'c [SelfCall]) -> Option<&'c SelfCall> {
    let refused = calls.iter().find(|call| !can_jump(function, call, calls));
    if refused.is_some() || calls.is_empty() {
        return refused;
    }
    let header = function.entry();
    for call in calls {
        Builder::new(function, call.block).jump(header, &call.args);
    }
    let entry = function.new_block();
    let types: Vec<_> = function
        .params()
        .iter()
        .map(|&param| function[param].ty)
        .collect();
    let args: Vec<_> = types
        .into_iter()
        .map(|ty| function.add_param(entry, ty))
        .collect();
    Builder::new(function, entry).jump(header, &args);
    function.layout.insert(0, entry);
    None
}

fn can_jump(function: &Function, call: &SelfCall, calls: &[SelfCall]) -> bool {
    let calls_in = |block| calls.iter().filter(|other| other.block == block).count();
    let next = |&block: &Block| match function[block].terminator {
        Terminator::Jump(Edge { target, .. })
            if function[target].insts.is_empty() && calls_in(target) == 0 =>
        {
            Some(target)
        }
        _ => None,
    };
    let mut onward = std::iter::successors(Some(call.block), next).take(function.layout.len());
    let ty = |&value: &Value| function[value].ty;
    function[call.block].insts.len() == call.position
        && calls_in(call.block) == 1
        && onward.any(|block| function[block].terminator == Terminator::Return(None))
        && call
            .args
            .iter()
            .map(ty)
            .eq(function.params().iter().map(ty))
        && (call.args.iter().all(|arg| ty(arg) != Type::Ptr) || !may_share_locals(function, call))
}

/// Whether the call could reach the caller's locals, which a jump would make its own.
fn may_share_locals(function: &Function, call: &SelfCall) -> bool {
    let escaping = function.insts().flat_map(|inst| {
        let is_access = matches!(function[inst].op, Op::Load(_) | Op::Store(_));
        function[inst].args.iter().skip(is_access.into())
    });
    let edges = function
        .layout
        .iter()
        .flat_map(|&block| function[block].terminator.edges());
    let mut passed = escaping
        .chain(edges.flat_map(|edge| &edge.args))
        .chain(&call.args);
    passed.any(|&value| matches!(function[value].op, Op::Local(_)))
}
