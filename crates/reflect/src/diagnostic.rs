//! Errors, warnings and notes about source code.

use std::fmt;

use serde::{Deserialize, Serialize};

/// How much a [`Diagnostic`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Severity {
    /// The code cannot be compiled.
    Error,
    /// The code compiles but is probably wrong.
    Warning,
    /// More about the diagnostic before it.
    Note,
}

impl Severity {
    /// The word that compilers print.
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

/// A place in the user's source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Location {
    /// The file's name or path.
    pub file: String,
    /// The line, counted from one.
    pub line: u32,
    /// The column in characters, counted from one.
    pub column: u32,
    /// The text of that line, if it could be read.
    pub text: Option<String>,
}

impl Location {
    /// A place with these fields.
    pub fn new(file: String, line: u32, column: u32, text: Option<String>) -> Self {
        Self {
            file,
            line,
            column,
            text,
        }
    }
}

/// One message from a compiler.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// How much it matters.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// Where, unless it concerns the library as a whole.
    pub location: Option<Location>,
}

impl Diagnostic {
    /// A message with these fields.
    pub fn new(severity: Severity, message: impl Into<String>, location: Option<Location>) -> Self {
        Self {
            severity,
            message: message.into(),
            location,
        }
    }

    /// An error.
    pub fn error(message: impl Into<String>, location: Option<Location>) -> Self {
        Self::new(Severity::Error, message, location)
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            severity,
            message,
            location,
        } = self;
        let severity = severity.name();
        let Some(Location {
            file,
            line,
            column,
            text,
        }) = location
        else {
            return write!(formatter, "{severity}: {message}");
        };
        write!(formatter, "{file}:{line}:{column}: {severity}: {message}")?;
        if let Some(text) = text {
            // Keeping the tabs puts the caret under its character at any tab width.
            let indent: String = text
                .chars()
                .take((*column as usize).saturating_sub(1))
                .map(|character| if character == '\t' { '\t' } else { ' ' })
                .collect();
            write!(formatter, "\n{line:>5} | {text}\n      | {indent}^")?;
        }
        Ok(())
    }
}

/// Source code that was refused. It prints as a compiler's report.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CompileError {
    /// The errors, each followed by its notes.
    pub diagnostics: Vec<Diagnostic>,
}

impl From<Diagnostic> for CompileError {
    fn from(diagnostic: Diagnostic) -> Self {
        Self {
            diagnostics: vec![diagnostic],
        }
    }
}

impl fmt::Display for CompileError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let reports: Vec<_> = self.diagnostics.iter().map(Diagnostic::to_string).collect();
        formatter.write_str(&reports.join("\n"))
    }
}

impl std::error::Error for CompileError {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_caret_sits_under_the_column() {
        let text = Some("\té = y;".to_owned());
        let location = Location {
            file: "a.metal".to_owned(),
            line: 7,
            column: 6,
            text,
        };
        assert_eq!(
            Diagnostic::error("no y", Some(location)).to_string(),
            "a.metal:7:6: error: no y\n    7 | \té = y;\n      | \t    ^"
        );
    }
}
