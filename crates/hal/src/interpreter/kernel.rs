//! A kernel's unoptimised IR, made ready for the interpreter.

use std::sync::{Arc, OnceLock};

use anymetal_compiler::{self as compiler, Function};
use anymetal_interpreter::{Checker, Checks, Program};
use anymetal_ir::{self as ir, BindingKind, Op};

use super::annotations::annotations;
use super::observer::Observer;
use crate::compiled::{pipeline_info, usage};
use crate::{Bounds, Observation, Observed, PipelineInfo, Result, Usage};

/// How a kernel is to be run.
#[derive(Clone)]
pub(super) enum Mode {
    Plain,
    Checked(Checks),
    Observed(Observation, Arc<OnceLock<Observed>>),
}

pub(super) enum Code {
    Plain(Program),
    Checked(Checker),
    Observed(Observer, Arc<OnceLock<Observed>>),
}

pub(super) struct Kernel {
    pub(super) function: Function,
    pub(super) bounds: Bounds,
    pub(super) info: PipelineInfo,
    pub(super) code: Code,
    /// The compiler's own view of it, which only [`crate::Kernel::usage`] needs.
    prepared: OnceLock<Option<compiler::Kernel>>,
}

impl Kernel {
    pub(super) fn new(function: Function, bounds: Bounds, mode: Mode) -> Result<Self> {
        let kernel = function.ir()?;
        let parameters = function.parameters(&kernel);
        let annotations = annotations(&kernel, &parameters);
        let code = match mode {
            Mode::Plain => Program::new(&kernel).map(Code::Plain),
            Mode::Checked(checks) => Checker::new(&kernel, checks, &annotations).map(Code::Checked),
            Mode::Observed(observation, result) => {
                Observer::new(&kernel, observation, &annotations)
                    .map(|observer| Code::Observed(observer, result))
            }
        };
        let code = code.map_err(|error| function.unsupported(error))?;
        let writes = kernel
            .bindings
            .iter()
            .map(|binding| binding.writable)
            .collect();
        let threadgroup_bytes = threadgroup_bytes(&kernel.module);
        let uses_threadgroup = threadgroup_bytes > 0
            || kernel
                .bindings
                .iter()
                .any(|binding| binding.kind == BindingKind::Threadgroup)
            || kernel.module.functions.values().any(has_barrier);
        let info = pipeline_info(
            function.signature(),
            parameters,
            writes,
            uses_threadgroup,
            threadgroup_bytes,
        );
        Ok(Self {
            function,
            bounds,
            info,
            code,
            prepared: OnceLock::new(),
        })
    }
}

fn threadgroup_bytes(module: &ir::Module) -> u64 {
    let variables =
        (module.globals.iter()).filter(|(_, data)| data.storage == ir::Storage::Threadgroup);
    ir::ThreadgroupLayout::new(variables).bytes
}

fn has_barrier(function: &ir::Function) -> bool {
    function
        .insts()
        .any(|value| function.values[value].op == Op::Barrier)
}

impl crate::Kernel for Kernel {
    fn info(&self) -> &PipelineInfo {
        &self.info
    }

    fn observed(
        &self,
        observation: Observation,
        result: Arc<OnceLock<Observed>>,
    ) -> Result<Arc<dyn crate::Kernel>> {
        let mode = Mode::Observed(observation, result);
        Ok(Arc::new(Self::new(
            self.function.clone(),
            self.bounds,
            mode,
        )?))
    }

    fn usage(&self) -> Option<Usage<'_>> {
        let prepare = || compiler::Kernel::new(self.function.clone()).ok();
        let prepared = self.prepared.get_or_init(prepare).as_ref()?;
        Some(usage(prepared.facts()))
    }
}
