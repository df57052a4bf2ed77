//! Interprets one dispatch on the calling thread.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::{ptr, slice};

use anymetal_interpreter as interpreter;

use super::check;
use super::kernel::{Code, Kernel};
use crate::compiled::{StrayWrite, trap_error};
use crate::host::Memory;
use crate::{Argument, Bounds, Dispatch, Geometry, Result};

/// # Safety
///
/// As for [`crate::Queue::start`].
pub(super) unsafe fn run(dispatch: &Dispatch, geometry: Geometry, stop: &AtomicBool) -> Result<()> {
    let Kernel {
        function,
        bounds,
        info,
        code,
        ..
    } = dispatch.downcast_kernel();
    let mut copies = Vec::new();
    let arguments = dispatch
        .arguments
        .iter()
        .zip(&info.writes)
        .map(|(argument, &writable)| {
            let (start, length) = match argument {
                Argument::Buffer(range) => (
                    ptr::with_exposed_provenance(range.address() as usize),
                    range.length,
                ),
                Argument::Bytes(bytes) => {
                    let copy = aligned_copy(bytes)?;
                    let start = copy.start().as_ptr().cast_const();
                    copies.push(copy);
                    (start, bytes.len())
                }
                Argument::Threadgroup(length) => {
                    return Ok(interpreter::Argument::Threadgroup(*length as u64));
                }
            };
            // SAFETY: the bytes are this batch's to read, and to write if `writable`, without which
            // the interpreter sets no cell. `copies` outlives the run.
            let bytes = unsafe { slice::from_raw_parts(start.cast::<Cell<u8>>(), length) };
            Ok(interpreter::Argument::Buffer { bytes, writable })
        });
    let arguments = arguments.collect::<Result<Vec<_>>>()?;
    let launch = interpreter::Launch {
        grid_size: geometry.threads,
        group_size: dispatch.group_size,
        arguments: &arguments,
        stop,
    };
    let program = match code {
        Code::Plain(program) => program,
        Code::Checked(checker) => return check::outcome(function, info, checker.run(&launch)),
    };
    match program.run(&launch).filter(|_| *bounds == Bounds::Raise) {
        Some(interpreter::Fault::Trap(message)) => Err(trap_error(&info.name, &message)),
        Some(interpreter::Fault::DroppedWrite(write)) => Err(StrayWrite {
            object: write.object.as_deref(),
            offset: write.offset,
            size: write.size,
            position: write.position.as_ref(),
        }
        .into_error(&info.name)),
        None => Ok(()),
    }
}

/// Bytes passed by value may lie at any address, which is not the kernel's fault.
fn aligned_copy(bytes: &[u8]) -> Result<Memory> {
    let copy = Memory::zeroed(bytes.len())?;
    // SAFETY: the block is as long as `bytes`, and nobody else has it yet.
    unsafe { crate::Buffer::write(&copy, 0, bytes)? };
    Ok(copy)
}
