//! Reads the report of Apple's compiler, which is clang's.

use anymetal_reflect::{CompileError, Diagnostic, Location, Severity};

use super::includes::Expanded;

const LABELS: [(&str, Severity); 4] = [
    (": fatal error: ", Severity::Error),
    (": error: ", Severity::Error),
    (": warning: ", Severity::Warning),
    (": note: ", Severity::Note),
];

/// The errors with their notes, placed in the user's files. A report in any other form is kept
/// whole.
pub fn parse(report: &str, source: &Expanded) -> CompileError {
    let mut diagnostics = select(report, source, Severity::Error);
    if diagnostics.is_empty() {
        diagnostics.push(Diagnostic::error(report.trim(), None));
    }
    CompileError { diagnostics }
}

/// The warnings with their notes, from the report that comes with a library.
pub fn warnings(report: &str, source: &Expanded) -> Vec<Diagnostic> {
    select(report, source, Severity::Warning)
}

fn select(report: &str, source: &Expanded, severity: Severity) -> Vec<Diagnostic> {
    let mut is_wanted = false;
    let all = report.lines().filter_map(|line| parse_line(line, source));
    all.filter(|diagnostic| {
        if diagnostic.severity != Severity::Note {
            is_wanted = diagnostic.severity == severity;
        }
        is_wanted
    })
    .collect()
}

fn parse_line(text: &str, source: &Expanded) -> Option<Diagnostic> {
    let labels = LABELS
        .iter()
        .filter_map(|&(label, severity)| Some((text.split_once(label)?, severity)));
    let ((place, message), severity) = labels.min_by_key(|((place, _), _)| place.len())?;
    let (place, column) = place.rsplit_once(':')?;
    let (file, line) = place.rsplit_once(':')?;
    let (line, column) = (line.parse().ok()?, column.parse().ok()?);
    // Some systems put a sentence before the first line.
    let in_program = source.locate(file, line, column);
    let location = in_program.unwrap_or_else(|| Location::new(file.to_owned(), line, column, None));
    Some(Diagnostic::new(severity, message, Some(location)))
}

#[cfg(test)]
mod tests {
    use anymetal_reflect::{CompileOptions, Source};

    use super::*;

    fn explain(report: &str) -> String {
        let options = CompileOptions {
            defines: [("N".to_owned(), "1".to_owned())].into(),
            ..CompileOptions::default()
        };
        parse(
            report,
            &Expanded::new(&Source::from_text("int unused;\nx = f(y);"), &options).unwrap(),
        )
        .to_string()
    }

    #[test]
    fn errors_and_their_notes_point_into_the_users_source() {
        let report = "Compilation failed: \n\n\
            <source>:1:5: warning: unused variable 'unused'\nint unused;\n    ^\n\
            <source>:1:5: note: about the warning\n\
            <source>:2:5: error: no matching function: note: none\nx = f(y);\n    ^\n\
            /System/Library/include/metal/metal_math:12:3: note: candidate function\n";
        assert_eq!(
            explain(report),
            "<source>:2:5: error: no matching function: note: none\n    2 | x = f(y);\n      |     ^\n\
             /System/Library/include/metal/metal_math:12:3: note: candidate function"
        );
    }

    #[test]
    fn warnings_come_with_their_notes() {
        let source = Source::from_text("int unused;");
        let source = Expanded::new(&source, &CompileOptions::default()).unwrap();
        let report = "Compilation succeeded with: \n\n\
            <source>:1:5: warning: unused variable 'unused'\nint unused;\n    ^\n\
            <source>:1:1: note: here\n";
        let found = warnings(report, &source);
        let severities = found.iter().map(|diagnostic| diagnostic.severity);
        assert!(severities.eq([Severity::Warning, Severity::Note]));
        assert!(found[0].to_string().starts_with("<source>:1:5: warning"));
    }

    #[test]
    fn a_fatal_error_is_an_error() {
        assert!(
            explain("<source>:1:1: fatal error: 'a.h' file not found")
                .starts_with("<source>:1:1: error: 'a.h'")
        );
    }

    #[test]
    fn an_unknown_report_is_kept() {
        assert_eq!(
            explain("Compiler encountered an internal error\n"),
            "error: Compiler encountered an internal error"
        );
    }
}
