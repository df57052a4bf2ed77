//! What the `check` device adds to the interpreter: its settings and its reports.

use anymetal_compiler::Function;
use anymetal_interpreter::{Checks, Finding, Remark, Report};
use anymetal_process::environment;
use anymetal_reflect::{Diagnostic, Fault, Severity};

use crate::{Error, PipelineInfo, Result};

const SETTING: &str = "ANYMETAL_CHECK";

pub(super) fn chosen_checks() -> Result<Checks> {
    let checks = environment::text(SETTING).unwrap_or_default().parse();
    checks.map_err(|error| Error::Argument(format!("{SETTING}: {error}")))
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
