//! Runs IR in the interpreter, to show that a pass kept its meaning.

use std::cell::Cell;
use std::fmt::Write;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use anymetal_interpreter::{Argument, Launch, Program};
use anymetal_ir::{BindingKind, Kernel, Module, passes};

/// Runs one threadgroup of `module` in the place of the kernel's own. Each buffer starts with
/// `words` words that count from 0. The result has a line for each writable buffer, and one for any
/// fault.
pub fn interpret(kernel: &Kernel, module: &Module, group: [u32; 3], words: u32) -> Result<String> {
    let mut kernel = Kernel {
        module: Module {
            files: kernel.module.files.clone(),
            ..module.clone()
        },
        ..kernel.clone()
    };
    if module.functions.len() == 1 {
        kernel.entry = module.functions.keys().next().unwrap_or(kernel.entry);
    } else {
        // The interpreter has no call stack.
        passes::run(&mut kernel.module, &mut |_, _, _| {})?;
    }

    let counting: Vec<_> = (0..words)
        .flat_map(u32::to_le_bytes)
        .map(Cell::new)
        .collect();
    let buffers = vec![counting; kernel.bindings.len()];
    let arguments: Vec<Argument> = (kernel.bindings.iter().zip(&buffers))
        .map(|(binding, bytes)| match binding.kind {
            BindingKind::Threadgroup => Argument::Threadgroup(bytes.len() as u64),
            BindingKind::Buffer => Argument::Buffer {
                bytes,
                writable: binding.writable,
            },
        })
        .collect();
    let fault = Program::new(&kernel)?.run(&Launch {
        grid_size: group,
        group_size: group,
        arguments: &arguments,
        stop: &AtomicBool::new(false),
    });

    let mut result = String::new();
    for (binding, bytes) in kernel.bindings.iter().zip(&buffers) {
        if binding.writable && binding.kind == BindingKind::Buffer {
            write!(result, "{} =", binding.name)?;
            for word in bytes.as_chunks::<4>().0 {
                write!(
                    result,
                    " {}",
                    i32::from_le_bytes(word.each_ref().map(Cell::get))
                )?;
            }
            result.push('\n');
        }
    }
    // Once guards are in place, a fault knows its object only by number.
    result.extend(fault.map(|_| "a fault was reported\n"));
    Ok(result)
}
