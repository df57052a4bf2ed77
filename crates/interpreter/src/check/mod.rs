//! Finds the faults in a run of a kernel.
//!
//! | File | Job |
//! |---|---|
//! | `inspector` | Follows the control flow and the values, and holds the rest together |
//! | `access` | Judges each access to memory |
//! | `doubt` | Which bits of registers and of memory are undefined, and why |
//! | `choice` | Which branches only choose between values |
//! | `order`, `history` | What happens before what, and which accesses a later one may race with |
//! | `nan` | Where a NaN first appears |
//! | `report`, `words` | Collects the findings, and words them |
//!
//! Where it cannot be exact it stays silent, since false alarms would make it useless.

mod access;
mod checks;
mod choice;
mod doubt;
mod history;
mod inspector;
mod nan;
mod order;
mod report;
mod words;

use anymetal_ir::{Kernel, Location, Unsupported};

pub use checks::{Check, Checks, UnknownCheck};
pub use report::{Finding, Remark, Report};

use self::inspector::Inspector;
use crate::decode::Marks;
use crate::memory::Memory;
use crate::program::{Home, StepIndex};
use crate::{Launch, Program};

/// A kernel made ready to [run](Checker::run) under watch.
#[derive(Debug)]
pub struct Checker {
    program: Program,
    checks: Checks,
    /// For each step, whether it is the user's code rather than the library's.
    is_users: Vec<bool>,
}

impl Checker {
    /// Decodes a kernel as the front end made it.
    ///
    /// `strides` says how each binding is indexed, as [`anymetal_ir::GlobalData::strides`] does.
    /// What happens in a file that `is_library` is laid at the call in the user's code.
    pub fn new(
        kernel: &Kernel,
        checks: Checks,
        strides: &[Vec<u64>],
        is_library: fn(&str) -> bool,
    ) -> Result<Self, Unsupported> {
        let mut program = Program::decode(kernel, Marks::Keep)?;
        for object in &mut program.objects {
            if let Home::Binding(binding) = object.home {
                object.strides = strides.get(binding).cloned().unwrap_or_default();
            }
        }
        let is_users = |location: &Option<Location>| {
            location.is_some_and(|location| !is_library(&program.files[location.file]))
        };
        Ok(Self {
            is_users: program.locations.iter().map(is_users).collect(),
            program,
            checks,
        })
    }

    /// Runs the kernel as [`Program::run`] would, except that it may stop after a finding.
    #[must_use]
    pub fn run(&self, launch: &Launch) -> Report {
        let memory = Memory::new(&self.program, launch.arguments);
        let mut inspector = Inspector::new(self, launch, &memory);
        let flow = self.program.run_watched(launch, &memory, &mut inspector);
        Report {
            findings: inspector.findings.finish(),
            is_complete: flow.is_continue(),
        }
    }

    #[inline]
    fn is_users(&self, step: StepIndex) -> bool {
        self.is_users[step as usize]
    }

    /// The steps of the user's code that lead to `step` through `calls`, innermost first.
    #[inline]
    fn trail(&self, calls: &[StepIndex], step: StepIndex) -> impl Iterator<Item = StepIndex> {
        let outwards = std::iter::once(step).chain(calls.iter().rev().copied());
        outwards.filter(|&step| self.is_users(step))
    }

    /// The step that a report names for something that happens at `step`.
    #[inline]
    fn site(&self, calls: &[StepIndex], step: StepIndex) -> StepIndex {
        self.trail(calls, step).next().unwrap_or(step)
    }
}
