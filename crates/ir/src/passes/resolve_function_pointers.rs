//! Turns indirect calls into direct ones, which can be inlined.
//!
//! A function's address becomes a small number. All indirect calls of one type go to a
//! *dispatcher*, which compares the pointer with the address of each function of that type whose
//! address is taken. Where the pointer is known, as it usually is, the comparisons fold away.
//!
//! ```text
//! float dispatcher(p, x) { if (p == 16) return f(x); if (p == 32) return g(x); trap; }
//! ```
//!
//! **Needs** no cycle of direct calls.
//!
//! **Leaves** no [`Op::CallIndirect`], no function address in code or in an initialiser, and still
//! no cycle: it refuses a dispatcher that could reach itself.

use std::collections::BTreeSet;

use super::call_graph::direct_calls;
use crate::{
    Builder, EntitySet, Function, FunctionId, IntPredicate, Module, Op, Storage, Terminator, Trap,
    Type, Unsupported, Value,
};

/// The distance between two addresses. They must be even, since in a C++ pointer to a method the
/// low bit means that the method is virtual.
const SPACING: u64 = 16;

/// The functions whose address is taken, in ascending order.
struct Targets(Vec<FunctionId>);

impl Targets {
    fn new(module: &Module) -> Self {
        let mut targets = BTreeSet::new();
        for function in module.functions.values() {
            targets.extend(function.values.values().filter_map(|inst| match inst.op {
                Op::FunctionAddress(target) => Some(target),
                _ => None,
            }));
        }
        for global in module.globals.values() {
            if let Storage::Constant(contents) | Storage::Private(contents) = &global.storage {
                targets.extend(contents.functions.iter().map(|&(_, target)| target));
            }
        }
        Self(targets.into_iter().collect())
    }

    fn address(&self, target: FunctionId) -> u64 {
        (self.0.partition_point(|&other| other < target) as u64 + 1) * SPACING
    }
}

pub fn run(module: &mut Module) -> Result<bool, Unsupported> {
    let targets = Targets::new(module);
    if !targets.0.is_empty() {
        replace_addresses(module, &targets);
    }
    let mut dispatchers: Vec<FunctionId> = Vec::new();
    for (caller, call) in indirect_calls(module) {
        let function = &module.functions[caller];
        let (result, args) = (function[call].ty, &function[call].args);
        let params: Vec<Type> = args.iter().map(|&arg| function[arg].ty).collect();
        let mut known = dispatchers.iter().copied();
        let known = known.find(|&id| has_type(&module.functions[id], result, &params));
        let callee = known.unwrap_or_else(|| {
            let function = dispatcher(module, &targets, result, &params);
            let id = module.functions.push(function);
            dispatchers.push(id);
            id
        });
        module.functions[caller][call].op = Op::Call(callee);
    }
    (dispatchers.iter()).try_for_each(|&id| refuse_recursion(module, id))?;
    Ok(!targets.0.is_empty() || !dispatchers.is_empty())
}

fn replace_addresses(module: &mut Module, targets: &Targets) {
    for function in module.functions.values_mut() {
        let mut numbers = Vec::new();
        for value in function.values.keys() {
            if let Op::FunctionAddress(target) = function[value].op {
                numbers.push((value, function.constant(Type::Ptr, targets.address(target))));
            }
        }
        function.map_uses(|value| {
            let number = numbers.iter().find(|&&(address, _)| address == value);
            number.map_or(value, |&(_, number)| number)
        });
    }
    for global in module.globals.values_mut() {
        if let Storage::Constant(contents) | Storage::Private(contents) = &mut global.storage {
            for (offset, target) in std::mem::take(&mut contents.functions) {
                let bytes = contents.bytes[offset as usize..].first_chunk_mut();
                let bytes = bytes.expect("a pointer has eight bytes");
                let address = u64::from_le_bytes(*bytes).wrapping_add(targets.address(target));
                *bytes = address.to_le_bytes();
            }
        }
    }
}

fn indirect_calls(module: &Module) -> Vec<(FunctionId, Value)> {
    let mut calls = Vec::new();
    for (id, function) in &module.functions {
        let is_indirect = |&value: &Value| function[value].op == Op::CallIndirect;
        calls.extend(function.insts().filter(is_indirect).map(|call| (id, call)));
    }
    calls
}

fn has_type(function: &Function, result: Type, params: &[Type]) -> bool {
    function.result == result && function.param_types() == params
}

/// A dispatcher that takes these types: the pointer, and then the arguments.
fn dispatcher(module: &Module, targets: &Targets, result: Type, types: &[Type]) -> Function {
    let mut function = Function::with_params("a call through a pointer", result, types);
    let (entry, params) = (function.entry(), function.params().to_vec());
    let mut builder = Builder::new(&mut function, entry);
    let pointer = builder.int_bits(params[0]);
    for &target in &targets.0 {
        if has_type(&module.functions[target], result, &types[1..]) {
            let address = targets.address(target);
            let is_target = builder.compare_with(IntPredicate::Eq, pointer, address);
            let [call, next] = [(); 2].map(|()| builder.function.append_block());
            builder.branch(is_target, call, next);
            builder.block = call;
            let value = builder.call(target, result, &params[1..]);
            builder.function[call].terminator =
                Terminator::Return((result != Type::Void).then_some(value));
            builder.block = next;
        }
    }
    builder.trap_and_return(Trap::BadFunctionPointer);
    function
}

/// Fails, with the position of the call, if a dispatcher can lead back to itself.
fn refuse_recursion(module: &Module, dispatcher: FunctionId) -> Result<(), Unsupported> {
    let (mut pending, mut seen) = (vec![dispatcher], EntitySet::new());
    while let Some(id) = pending.pop() {
        let function = &module.functions[id];
        for (call, callee) in direct_calls(function) {
            if callee == dispatcher {
                let position = function[call].location.map(|at| module.position(at));
                let construct = "a call through a pointer that may lead to recursion";
                return Err(Unsupported::new(construct).at(position));
            }
            pending.extend(seen.insert(callee).then_some(callee));
        }
    }
    Ok(())
}
