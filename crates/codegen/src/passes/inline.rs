//! Makes a kernel one function.
//!
//! It works from the leaves of the call graph up. In each function it [anchors the
//! loops](anchor_loops), inlines the callees and [scalarises](scalarize), so that what gets copied
//! is already small. A large callee with many calls is [shared](share) between them.
//!
//! **Needs** what the module passes leave: direct calls only, no recursion, and blocks in source
//! order.
//!
//! **Leaves** no call. The library's product of tiles has become [`Op::TileProduct`].

use anymetal_ir::{
    Block, Builder, Function, FunctionId, Module, Op, SecondaryMap, Terminator, Type, Unsupported,
    Value, tile,
};

use super::anchors::anchor_loops;
use super::{Copies, Replacements, remove_unreachable, scalarize, share};

/// The most instructions that a kernel may have once it is inlined.
const MAX_INSTRUCTIONS: usize = 1_000_000;

/// Takes the entry function out of the module, with every call inlined.
pub fn inline(
    module: &mut Module,
    entry: FunctionId,
    may_share: bool,
) -> Result<Function, Unsupported> {
    inline_into(module, entry, may_share, &mut SecondaryMap::new())?;
    Ok(take(module, entry))
}

fn take(module: &mut Module, id: FunctionId) -> Function {
    std::mem::replace(&mut module.functions[id], Function::new("", Type::Void))
}

/// `done` holds, for each finished function, whether it has convergent operations.
fn inline_into(
    module: &mut Module,
    id: FunctionId,
    may_share: bool,
    done: &mut SecondaryMap<FunctionId, Option<bool>>,
) -> Result<(), Unsupported> {
    let mut function = take(module, id);
    if function.name == tile::PRODUCT_SYMBOL {
        function = tile_product();
    }
    let mut converges = false;
    for value in function.insts() {
        let op = function[value].op;
        if let Op::Call(callee) = op {
            if done[callee].is_none() {
                inline_into(module, callee, may_share, done)?;
            }
            converges |= done[callee] == Some(true);
        }
        converges |= op.is_convergent();
    }
    anchor_loops(&mut function, |callee| done[callee] == Some(true));
    remove_unreachable(&mut function);
    let cores = match may_share && !converges {
        true => share::call_wrappers(&mut function, module),
        false => Vec::new(),
    };
    inline_calls(&mut function, module)?;
    scalarize(&mut function);
    if !cores.is_empty() {
        for core in cores {
            share::merge_calls(&mut function, core);
            scalarize(&mut function);
        }
        inline_calls(&mut function, module)?;
        scalarize(&mut function);
    }
    done[id] = Some(
        function
            .insts()
            .any(|value| function[value].op.is_convergent()),
    );
    module.functions[id] = function;
    Ok(())
}

/// Stands in for the library's definition, whose many shuffles no back end could make much of.
fn tile_product() -> Function {
    let mut function = Function::with_params(tile::PRODUCT_SYMBOL, Type::Float, &[Type::Float; 4]);
    let (entry, args) = (function.entry(), function.params().to_vec());
    let product = Builder::new(&mut function, entry).push(Op::TileProduct, Type::Float, &args);
    function[entry].terminator = Terminator::Return(Some(product));
    function
}

fn inline_calls(function: &mut Function, module: &Module) -> Result<(), Unsupported> {
    let size = |value: Value| match function[value].op {
        Op::Call(id) => module.functions[id].insts().count() + module.functions[id].layout.len(),
        _ => 0,
    };
    if function.insts().map(size).sum::<usize>() > MAX_INSTRUCTIONS {
        return Err(Unsupported::new(format!(
            "a kernel of more than {MAX_INSTRUCTIONS} instructions"
        )));
    }
    let mut replacements = Replacements::default();
    for mut block in std::mem::take(&mut function.layout) {
        function.layout.push(block);
        let terminator = std::mem::take(&mut function[block].terminator);
        for value in std::mem::take(&mut function[block].insts) {
            match function[value].op {
                Op::Call(callee) => {
                    block = inline_call(
                        function,
                        block,
                        value,
                        &module.functions[callee],
                        &mut replacements,
                    )
                }
                _ => function[block].insts.push(value),
            }
        }
        function[block].terminator = terminator;
    }
    replacements.apply(function);
    Ok(())
}

/// Ends `block` with a copy of the callee, and gives the block where the caller goes on.
fn inline_call(
    function: &mut Function,
    block: Block,
    call: Value,
    callee: &Function,
    replacements: &mut Replacements,
) -> Block {
    let mut copies = Copies::default();
    for value in callee
        .layout
        .iter()
        .flat_map(|&block| callee.uses_in(block))
    {
        let inst = &callee[value];
        if inst.op.is_constant() {
            copies.values.entry(value).or_insert_with(|| match inst.op {
                Op::Local(local) => function.add_local(callee[local].clone()),
                op => function.intern(op, inst.ty),
            });
        }
    }
    copies.add(function, Some(callee), &callee.layout);
    let args = function[call].args.clone();
    Builder::new(function, block).jump(copies.block(callee.entry()), &args);

    let after = function.new_block();
    if callee.result != Type::Void {
        replacements.insert(call, function.add_param(after, callee.result));
    }
    for copy in callee.layout.iter().map(|&block| copies.block(block)) {
        if let Terminator::Return(result) = function[copy].terminator {
            Builder::new(function, copy).jump(after, result.as_slice());
        }
        // The library's code has no lines of its own, and counts as part of the call.
        for position in 0..function[copy].insts.len() {
            let value = function[copy].insts[position];
            function[value].location = function[value].location.or(function[call].location);
        }
        function.layout.push(copy);
    }
    function.layout.push(after);
    after
}
