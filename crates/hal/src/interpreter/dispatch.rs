//! Interprets one dispatch on the calling thread.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::{ptr, slice};

use anymetal_interpreter as interpreter;

use super::check;
use super::kernel::{Code, Kernel};
use crate::compiled::{StrayWrite, trap_error};
use crate::host::Memory;
use crate::{Argument, Bounds, Dispatch, Error, Geometry, Result};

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
    let error = |fault: Option<_>| {
        let fault = fault.filter(|_| *bounds == Bounds::Raise);
        fault.map(|fault| fault_error(fault, &info.name))
    };
    match code {
        Code::Plain(program) => error(program.run(&launch)).map_or(Ok(()), Err),
        Code::Checked(checker) => {
            let written = Vec::from_iter(dispatch.arguments.iter().map(written_range));
            check::outcome(function, info, checker.run(&launch, &written))
        }
        Code::Observed(observer, result) => {
            let (mut observed, fault) = observer.run(&launch, function.unit(), &info.parameters)?;
            observed.error = error(fault).map(|error| error.to_string());
            result.get_or_init(|| observed);
            Ok(())
        }
    }
}

fn written_range(argument: &Argument) -> Option<interpreter::WrittenRange<'_>> {
    let Argument::Buffer(range) = argument else {
        return None;
    };
    Some(interpreter::WrittenRange {
        bytes: range.downcast::<Memory>().written()?,
        start: range.offset,
    })
}

fn fault_error(fault: interpreter::Fault, kernel: &str) -> Error {
    match fault {
        interpreter::Fault::Trap(message) => trap_error(kernel, &message),
        interpreter::Fault::DroppedWrite(write) => StrayWrite {
            object: write.object.as_deref(),
            offset: write.offset,
            size: write.size,
            position: write.position.as_ref(),
        }
        .into_error(kernel),
    }
}

/// Bytes passed by value may lie at any address, which is not the kernel's fault.
fn aligned_copy(bytes: &[u8]) -> Result<Memory> {
    let copy = Memory::zeroed(bytes.len())?;
    // SAFETY: the block is as long as `bytes`, and nobody else has it yet.
    unsafe { crate::Buffer::write(&copy, 0, bytes)? };
    Ok(copy)
}
