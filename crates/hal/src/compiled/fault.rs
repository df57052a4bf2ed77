//! The errors that a kernel raises while it runs.

use anymetal_interpreter::Check;
use anymetal_ir::Position;
use anymetal_reflect::{Diagnostic, Fault, Location};

use crate::Error;

/// A write that a guard dropped.
pub(crate) struct StrayWrite<'a> {
    /// The name of what the pointer came from.
    pub(crate) object: Option<&'a str>,
    /// Its distance in bytes from the object's start, or else its address.
    pub(crate) offset: i64,
    /// The object's size in bytes.
    pub(crate) size: u64,
    pub(crate) position: Option<&'a Position>,
}

impl StrayWrite<'_> {
    pub(crate) fn into_error(self, kernel: &str) -> Error {
        let Self {
            object,
            offset,
            size,
            position,
        } = self;
        let what = match object {
            Some(name) => {
                format!("out of bounds of `{name}`: offset {offset}, size {size} (in bytes)")
            }
            None => format!(
                "out of bounds, to the address {offset:#x}, which is in nothing bound to it"
            ),
        };
        let place = position.map_or_else(String::new, |Position { file, line, .. }| {
            format!(" at {file}:{line}")
        });
        let message = format!("kernel `{kernel}` wrote {what}; the write{place} was dropped");
        let location = position.map(|it| Location::new(it.file.clone(), it.line, 1, None));
        error(message, location)
    }
}

/// The error for a trap with this message.
pub(crate) fn trap_error(kernel: &str, message: &str) -> Error {
    error(format!("kernel `{kernel}` {message}"), None)
}

fn error(message: String, location: Option<Location>) -> Error {
    let error = Diagnostic::error(message.clone(), location);
    Error::Faults(
        message,
        [Fault::new(Check::Writes.name(), error, Vec::new())].into(),
    )
}
