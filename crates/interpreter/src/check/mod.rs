//! The checker: a sanitizer that runs as the interpreter's hooks.
//!
//! | File | Job |
//! |---|---|
//! | `sanitizer` | The hooks, and the state that the checks share |
//! | `access` | Bounds and alignment |
//! | `definedness`, `shadow_memory` | Which bits of registers and of memory are undefined, and why |
//! | `select_branches` | Which branches act as a `select` |
//! | `races`, `happens_before`, `history` | Data races |
//! | `overlaps` | Parameters that share bytes |
//! | `non_finite` | Where a NaN or an infinity first appears |
//! | `report`, `messages` | Collects the findings, and formats them |
//!
//! Where it cannot be exact it prefers a false negative to a false positive.

mod access;
mod checks;
mod definedness;
mod happens_before;
mod history;
mod messages;
mod non_finite;
mod overlaps;
mod races;
mod report;
mod sanitizer;
mod select_branches;
mod shadow_memory;

use anymetal_ir::{Kernel, Unsupported};

pub use checks::{Check, Checks, UnknownCheck};
pub use report::{Finding, Remark, Report};

use self::sanitizer::Sanitizer;
use crate::decode::Marks;
use crate::memory::Memory;
use crate::{Annotations, Launch, Program, WrittenRange};

/// A kernel decoded for a checked [run](Checker::run).
#[derive(Debug)]
pub struct Checker {
    program: Program,
    checks: Checks,
}

impl Checker {
    /// Decodes a kernel as the front end made it.
    pub fn new(
        kernel: &Kernel,
        checks: Checks,
        annotations: &Annotations,
    ) -> Result<Self, Unsupported> {
        let program = Program::annotated(kernel, Marks::Checks, annotations)?;
        Ok(Self { program, checks })
    }

    /// Runs the kernel as [`Program::run`] would, except that it may stop after a finding.
    ///
    /// `written` has a record for each argument that may have unwritten bytes, which the run keeps
    /// up to date.
    #[must_use]
    pub fn run(&self, launch: &Launch, written: &[Option<WrittenRange>]) -> Report {
        let memory = Memory::new(&self.program, launch.arguments);
        let mut sanitizer = Sanitizer::new(self, launch, &memory, written);
        let flow = self.program.run_with_hooks(launch, &memory, &mut sanitizer);
        Report {
            findings: sanitizer.findings.finish(),
            is_complete: flow.is_continue(),
        }
    }
}
