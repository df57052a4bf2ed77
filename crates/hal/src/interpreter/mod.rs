//! The reference interpreter as a device. It shares only the front end with generated code.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::{ptr, slice};

use anymetal_interpreter::{self as interpreter, Program};
use anymetal_ir::{self as ir, BindingKind, Op};
use anymetal_reflect::{CompileOptions, Source};

use crate::host::{self, Engine};
use crate::portable::{self, Function, StrayWrite};
use crate::{Argument, Bounds, Device, Dispatch, Geometry, KernelInfo, Library, Result};

pub(crate) fn open() -> Arc<dyn Device> {
    host::Device::open(Interpreter, "Reference interpreter".to_owned(), 2, 1)
}

struct Interpreter;

struct Kernel {
    function: Function,
    info: KernelInfo,
    program: Program,
}

impl Engine for Interpreter {
    fn compile(
        &self,
        source: &Source,
        options: &CompileOptions,
        bounds: Bounds,
    ) -> Result<Box<dyn Library>> {
        portable::Library::compile(source, options, bounds, |function| {
            Ok(Arc::new(Kernel::new(function)?))
        })
    }

    unsafe fn run(dispatch: &Dispatch, geometry: Geometry, _stop: &AtomicBool) -> Result<()> {
        let Kernel {
            function,
            info,
            program,
        } = dispatch.downcast_kernel();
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
                    Argument::Bytes(bytes) => (bytes.as_ptr(), bytes.len()),
                    Argument::Threadgroup(length) => {
                        return interpreter::Argument::Threadgroup(*length as u64);
                    }
                };
                // SAFETY: the bytes are this batch's to read, and to write if `writable`, without which
                // the interpreter sets no cell.
                let bytes = unsafe { slice::from_raw_parts(start.cast::<Cell<u8>>(), length) };
                interpreter::Argument::Buffer { bytes, writable }
            });
        let arguments: Vec<_> = arguments.collect();
        let launch = interpreter::Launch {
            grid_size: geometry.threads,
            group_size: dispatch.group_size,
            arguments: &arguments,
        };
        match program.run(&launch) {
            Some(write) if function.bounds == Bounds::Raise => {
                Err(function.stray_write(StrayWrite {
                    object: write.object.as_deref(),
                    offset: write.offset,
                    size: write.size,
                    position: write.position.as_ref(),
                }))
            }
            _ => Ok(()),
        }
    }
}

impl Kernel {
    fn new(function: Function) -> Result<Self> {
        let kernel = function.lower()?;
        let program = Program::new(&kernel).map_err(|error| function.unsupported(error))?;
        let writes = kernel
            .bindings
            .iter()
            .map(|binding| binding.writable)
            .collect();
        let threadgroup_bytes = threadgroup_bytes(&kernel.module);
        let synchronises = threadgroup_bytes > 0
            || kernel
                .bindings
                .iter()
                .any(|binding| binding.kind == BindingKind::Threadgroup)
            || kernel.module.functions.values().any(has_barrier);
        let info = function.info(
            function.parameters(&kernel)?,
            writes,
            synchronises,
            threadgroup_bytes,
        );
        Ok(Self {
            function,
            info,
            program,
        })
    }
}

fn threadgroup_bytes(module: &ir::Module) -> u64 {
    let variables = module
        .globals
        .values()
        .filter(|global| global.storage == ir::Storage::Threadgroup);
    let end = variables.fold(0, |end: u64, global| {
        end.next_multiple_of(global.align.into()) + global.size
    });
    end.next_multiple_of(16)
}

fn has_barrier(function: &ir::Function) -> bool {
    function
        .insts()
        .any(|value| function.values[value].op == Op::Barrier)
}

impl crate::Kernel for Kernel {
    fn info(&self) -> &KernelInfo {
        &self.info
    }

    fn prepare(&self, _: &Dispatch) -> Result<()> {
        Ok(())
    }

    fn prepare_typical(&self, _: [u32; 3]) -> Result<()> {
        Ok(())
    }
}
