//! The reasons for which a thread cannot make a call.

use crate::{File, Location, PrimaryMap};

/// What an [`Op::Trap`](crate::Op::Trap) reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trap {
    /// A call through a pointer that is not the address of a function of the call's type.
    BadFunctionPointer,
    /// A recursive call beyond the last copy that unrolling made.
    RecursionLimit {
        /// The number of copies.
        levels: u8,
        /// The recursive call. Like every location, it is left out of printed IR.
        call: Option<Location>,
    },
}

impl Trap {
    /// What the thread did, as the rest of a sentence that starts with "thread 3" or "kernel `k`".
    pub fn message(self, files: &PrimaryMap<File, String>) -> String {
        match self {
            Self::BadFunctionPointer => "called a null or stray function pointer".to_owned(),
            Self::RecursionLimit { levels, call } => {
                let place = call.map(|call| format!(" at {}:{}", files[call.file], call.line));
                let place = place.unwrap_or_default();
                format!("went deeper than the {levels} levels of recursion that fit{place}")
            }
        }
    }
}
