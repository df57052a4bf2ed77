//! What the `check` device adds to the interpreter: its settings and its reports.

use std::sync::Arc;

use anymetal_compiler::{self as compiler, Function, SourceFile};
use anymetal_interpreter::{Check, Checks, Finding, Remark, Report};
use anymetal_process::environment;
use anymetal_reflect::{Diagnostic, Fault, Severity};

use crate::{Error, PipelineInfo, Result};

const SETTING: &str = "ANYMETAL_CHECK";

pub(super) fn chosen_checks() -> Result<Checks> {
    let checks = environment::text(SETTING).unwrap_or_default().parse();
    checks.map_err(|error| Error::Argument(format!("{SETTING}: {error}")))
}

/// Compiles a file strictly, and with its assertions on, unless those checks are off.
pub(super) fn compile(
    file: &Arc<SourceFile>,
    others: &[Arc<SourceFile>],
) -> Result<compiler::Library> {
    let checks = chosen_checks()?;
    let mut library = compiler::Library::compile(file, others)?;
    if checks.has(Check::Strict) {
        let note = "`check` refuses what a Mac would";
        (file.check_strictly()).map_err(|error| explained(error, note, Check::Strict))?;
    }
    if checks.has(Check::Assertions) {
        let asserting = || {
            let others = others.iter().map(SourceFile::with_assertions);
            let others = others.collect::<compiler::Result<Vec<_>>>()?;
            compiler::Library::compile(&file.with_assertions()?, &others)
        };
        let note = "only `check` compiles the condition of an `assert`";
        library = asserting().map_err(|error| explained(error, note, Check::Assertions))?;
    }
    Ok(library)
}

/// Says why other devices accept source that a check refuses.
fn explained(mut error: compiler::Error, reason: &str, check: Check) -> compiler::Error {
    if let compiler::Error::Compile(error) = &mut error {
        let note = format!("{reason}; {SETTING}=no-{} turns that off", check.name());
        (error.diagnostics).push(Diagnostic::new(Severity::Note, note, None));
    }
    error
}

/// The error for a run, if it found anything.
pub(super) fn outcome(function: &Function, info: &PipelineInfo, report: Report) -> Result<()> {
    let faults = match report.findings.len() {
        0 => return Ok(()),
        1 => "a fault".to_owned(),
        count => format!("{count} faults"),
    };
    let end = match report.is_complete {
        true => "",
        false => ", and was stopped before its end",
    };
    let diagnostic = |severity, remark: Remark| {
        let position = remark.position.as_ref();
        let location = position.map(|it| function.unit().locate(it, &remark.word));
        Diagnostic::new(severity, remark.message, location)
    };
    let fault = |Finding { check, mut remarks }| {
        let error = diagnostic(Severity::Error, remarks.remove(0));
        let notes = remarks.into_iter().map(|it| diagnostic(Severity::Note, it));
        Fault::new(check.name(), error, notes.collect())
    };
    let found = Vec::from_iter(report.findings.into_iter().map(fault));
    let mut lines = vec![format!("kernel `{}` has {faults}{end}", info.name)];
    lines.extend(found.iter().map(Fault::to_string));
    Err(Error::Faults(lines.join("\n"), found.into()))
}
