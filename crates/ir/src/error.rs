//! The error for input that the IR cannot express.

/// A place in a source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    /// The file's name as the compiler saw it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1, or 0 where it is unknown.
    pub column: u32,
}

/// A construct that we cannot compile correctly.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{construct} is not supported")]
pub struct Unsupported {
    /// A noun phrase that names it.
    pub construct: String,
    /// Its position, then that of each call that leads there from the kernel, innermost first.
    pub positions: Vec<Position>,
}

impl Unsupported {
    /// An error that has no position yet.
    pub fn new(construct: impl Into<String>) -> Self {
        Self {
            construct: construct.into(),
            positions: Vec::new(),
        }
    }

    /// Adds the next position outwards.
    #[must_use]
    pub fn at(mut self, position: Option<Position>) -> Self {
        self.positions.extend(position);
        self
    }
}
