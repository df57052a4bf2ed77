//! What the `check` device adds to the interpreter: its settings and its reports.

use anymetal_compiler::Function;
use anymetal_interpreter::{Checker, Checks, Finding, Report};
use anymetal_ir::{self as ir, Unsupported};
use anymetal_msl::Unit;
use anymetal_process::environment;
use anymetal_reflect::{DataType, Diagnostic, Parameter, Severity, Shape};

use crate::{Error, PipelineInfo, Result};

const SETTING: &str = "ANYMETAL_CHECK";

pub(super) fn chosen_checks() -> Result<Checks> {
    let checks = environment::text(SETTING).unwrap_or_default().parse();
    checks.map_err(|error| Error::Argument(format!("{SETTING}: {error}")))
}

pub(super) fn checker(
    kernel: &ir::Kernel,
    parameters: &[Parameter],
    checks: Checks,
) -> std::result::Result<Checker, Unsupported> {
    let strides: Vec<_> = parameters.iter().map(strides).collect();
    Checker::new(kernel, checks, &strides, Unit::is_library)
}

/// The bytes that each index of a parameter steps by.
fn strides(parameter: &Parameter) -> Vec<u64> {
    fn inner<'a>(outer: &&'a DataType) -> Option<&'a DataType> {
        match &outer.shape {
            Shape::Array { element, .. } => Some(element),
            _ => None,
        }
    }
    let is_reference = parameter.type_name.contains('&');
    let levels = std::iter::successors(Some(&parameter.element), inner);
    levels
        .skip(is_reference.into())
        .map(|level| level.size)
        .collect()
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
    let mut lines = vec![format!("kernel `{}` has {faults}{end}", info.name)];
    for Finding { check, remarks } in report.findings {
        for (index, remark) in remarks.into_iter().enumerate() {
            let (severity, message) = match index {
                0 => (
                    Severity::Error,
                    format!("{} [{}]", remark.message, check.name()),
                ),
                _ => (Severity::Note, remark.message),
            };
            let location = (remark.position.as_ref())
                .map(|position| function.unit().locate(position, &remark.word));
            lines.push(Diagnostic::new(severity, message, location).to_string());
        }
    }
    Err(Error::Kernel(lines.join("\n")))
}
