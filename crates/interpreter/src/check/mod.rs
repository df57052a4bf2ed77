//! The checker: a sanitizer that runs as the interpreter's hooks.
//!
//! | File | Job |
//! |---|---|
//! | `sanitizer` | The hooks, and the state that the checks share |
//! | `access` | Bounds and alignment |
//! | `definedness`, `shadow_memory` | Which bits of registers and of memory are undefined, and why |
//! | `select_branches` | Which branches act as a `select` |
//! | `races`, `happens_before`, `history` | Data races |
//! | `nan` | Where a NaN first appears |
//! | `report`, `messages` | Collects the findings, and formats them |
//!
//! Where it cannot be exact it prefers a false negative to a false positive.

mod access;
mod checks;
mod definedness;
mod happens_before;
mod history;
mod messages;
mod nan;
mod races;
mod report;
mod sanitizer;
mod select_branches;
mod shadow_memory;

use anymetal_ir::{Kernel, Location, Unsupported};

pub use checks::{Check, Checks, UnknownCheck};
pub use report::{Finding, Remark, Report};

use self::sanitizer::Sanitizer;
use crate::decode::Marks;
use crate::memory::Memory;
use crate::program::{Placement, StepIndex};
use crate::{Launch, Program};

/// A kernel decoded for a checked [run](Checker::run).
#[derive(Debug)]
pub struct Checker {
    program: Program,
    checks: Checks,
    /// For each step, whether it is the user's code rather than the library's.
    is_user_code: Vec<bool>,
}

impl Checker {
    /// Decodes a kernel as the front end made it.
    ///
    /// `strides` says how each binding is indexed, as [`anymetal_ir::GlobalData::strides`] does.
    /// What happens in a file that `is_library` is attributed to the call in the user's code.
    pub fn new(
        kernel: &Kernel,
        checks: Checks,
        strides: &[Vec<u64>],
        is_library: fn(&str) -> bool,
    ) -> Result<Self, Unsupported> {
        let mut program = Program::decode(kernel, Marks::Keep)?;
        for object in &mut program.objects {
            if let Placement::Binding(binding) = object.placement {
                object.strides = strides.get(binding).cloned().unwrap_or_default();
            }
        }
        let is_user_code = |location: &Option<Location>| {
            location.is_some_and(|location| !is_library(&program.files[location.file]))
        };
        Ok(Self {
            is_user_code: program.locations.iter().map(is_user_code).collect(),
            program,
            checks,
        })
    }

    /// Runs the kernel as [`Program::run`] would, except that it may stop after a finding.
    #[must_use]
    pub fn run(&self, launch: &Launch) -> Report {
        let memory = Memory::new(&self.program, launch.arguments);
        let mut sanitizer = Sanitizer::new(self, launch, &memory);
        let flow = self.program.run_with_hooks(launch, &memory, &mut sanitizer);
        Report {
            findings: sanitizer.findings.finish(),
            is_complete: flow.is_continue(),
        }
    }

    #[inline]
    fn is_user_code(&self, step: StepIndex) -> bool {
        self.is_user_code[step as usize]
    }

    /// The backtrace of `step` through `calls`, innermost first, without the library's frames.
    #[inline]
    fn user_frames(&self, calls: &[StepIndex], step: StepIndex) -> impl Iterator<Item = StepIndex> {
        let outwards = std::iter::once(step).chain(calls.iter().rev().copied());
        outwards.filter(|&step| self.is_user_code(step))
    }

    /// The step that a report names for something that happens at `step`.
    #[inline]
    fn site(&self, calls: &[StepIndex], step: StepIndex) -> StepIndex {
        self.user_frames(calls, step).next().unwrap_or(step)
    }
}
