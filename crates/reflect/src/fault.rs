//! What a kernel did wrong while it ran.

use std::fmt;

use crate::Diagnostic;

/// One fault of a running kernel. It prints as a compiler's error with its notes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The name of the check that finds its kind, such as `races`.
    pub check: &'static str,
    /// What happened, and where if the device knows.
    pub error: Diagnostic,
    /// The other places that are involved.
    pub notes: Vec<Diagnostic>,
}

impl Fault {
    /// A fault with these fields.
    pub fn new(check: &'static str, error: Diagnostic, notes: Vec<Diagnostic>) -> Self {
        Self {
            check,
            error,
            notes,
        }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let message = format!("{} [{}]", self.error.message, self.check);
        Diagnostic::error(message, self.error.location.clone()).fmt(formatter)?;
        (self.notes.iter()).try_for_each(|note| write!(formatter, "\n{note}"))
    }
}
