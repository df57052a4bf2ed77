//! A kernel's code and passes as text, for `anymetal inspect`. Nothing here is cached.

use std::time::Duration;

use anymetal_codegen::{Output, PassManager, Prepared, Step, Variant, cpu, ptx};

use crate::kernel::explain;
use crate::source_lines::{SourceLines, forget_library_lines};
use crate::{Error, Function, Kernel, Result, toolchain};

/// One variant's code, and how it came about.
#[derive(Clone, Debug)]
pub struct Inspection {
    /// The code in the form that was asked for.
    pub code: String,
    /// Each pass that ran, in order.
    pub passes: Vec<PassReport>,
}

/// One run of one pass.
#[derive(Clone, Debug)]
pub struct PassReport {
    /// The pass's name.
    pub name: &'static str,
    /// How long it took.
    pub time: Duration,
    /// What it left, if that was asked for.
    pub output: Option<String>,
}

impl Kernel {
    /// Compiles one variant anew, and keeps the output of the passes whose names `is_shown`
    /// accepts.
    ///
    /// `form` is `ir`, `asm` for this machine, or an architecture of PTX such as `sm_90`, which
    /// needs no GPU. `has_lines` adds the user's lines to the code and the outputs, as comments.
    pub fn inspect(
        &self,
        variant: &Variant,
        form: &str,
        has_lines: bool,
        is_shown: &dyn Fn(&str) -> bool,
    ) -> Result<Inspection> {
        let mut passes = Vec::new();
        let mut record = |step: Step| {
            passes.push(PassReport {
                name: step.pass,
                time: step.time,
                output: is_shown(step.pass).then(|| match has_lines {
                    true => step.output.print_marked(),
                    false => step.output.print(),
                }),
            });
        };
        let manager = &mut PassManager::observed(&mut record);
        manager.keeps_lines = has_lines;
        let function = self.function();
        let mut kernel = function.unit.observed_kernel(
            &function.signature.name,
            &function.constants,
            &function.specialization,
            &mut |pass, module, time| manager.report(pass, time, Output::Module(module)),
        )?;
        let lines = has_lines.then(|| {
            forget_library_lines(&mut kernel.module);
            SourceLines::new(&function.unit, &kernel.module, architecture(form).is_ok())
        });
        let mut code = generate_text(function, kernel, variant, form, manager)?;
        if let Some(lines) = lines {
            let outputs = passes.iter_mut().filter_map(|pass| pass.output.as_mut());
            for text in outputs.chain([&mut code]) {
                *text = lines.interleave(text);
            }
        }
        Ok(Inspection { code, passes })
    }
}

fn generate_text(
    function: &Function,
    kernel: anymetal_ir::Kernel,
    variant: &Variant,
    form: &str,
    manager: &mut PassManager,
) -> Result<String> {
    let prepared = &Prepared::new(kernel, manager).map_err(|error| explain(function, error))?;
    let toolchain = toolchain()?;
    let mut on_host = |stage| {
        let host = cpu::Target::host()?;
        cpu::text(prepared, variant, &host, toolchain, stage, manager)
    };
    let code = match form {
        "ir" => on_host(cpu::Stage::Scalar),
        "asm" => on_host(cpu::Stage::Assembly),
        _ => ptx::generate(prepared, variant, architecture(form)?, toolchain, manager)
            .map(|code| code.ptx),
    };
    code.map_err(|error| explain(function, error))
}

fn architecture(name: &str) -> Result<ptx::Target> {
    let mut targets = ptx::Target::ALL.into_iter();
    targets.find(|each| each.name() == name).ok_or_else(|| {
        let known = ptx::Target::ALL.map(ptx::Target::name).join(", ");
        Error::Argument(format!("the architecture `{name}` is none of {known}"))
    })
}
