//! Reads clang's messages, and chooses which to show and where.

use anymetal_reflect::{CompileError, Diagnostic, Location, Severity};
use anymetal_toolchain::Output;

use crate::Error;
use crate::messages::{in_metal_terms, reword};

/// Later errors mostly follow from earlier ones.
pub(crate) const MAX_REPORTED: usize = 20;
const MAX_NOTES: usize = 8;

/// A line and a column in bytes, both counted from one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Point {
    pub line: u32,
    pub column: u32,
}

impl Point {
    fn parse(text: &str) -> Option<Self> {
        let (line, column) = text.split_once(':')?;
        Some(Self {
            line: line.parse().ok()?,
            column: column.parse().ok()?,
        })
    }

    /// The offset in its line.
    pub fn byte(self) -> usize {
        (self.column as usize).saturating_sub(1)
    }
}

/// What a message points at, in the text that clang was given.
#[derive(Debug)]
pub(crate) struct Place<'a> {
    pub file: &'a str,
    pub point: Point,
    /// The start and the exclusive end of each expression that it concerns.
    pub ranges: Vec<(Point, Point)>,
}

impl<'a> Place<'a> {
    /// Reads `file:line:column`, and any `:{line:column-line:column}` after it.
    fn parse(text: &'a str) -> Option<Self> {
        let (text, ranges) = text
            .strip_suffix('}')
            .and_then(|text| text.rsplit_once(":{"))
            .unwrap_or((text, ""));
        let range = |text: &str| {
            let (start, end) = text.split_once('-')?;
            Point::parse(start).zip(Point::parse(end))
        };
        let file = text.rsplitn(3, ':').nth(2)?;
        Some(Self {
            file,
            point: Point::parse(&text[file.len() + 1..])?,
            ranges: ranges.split("}{").filter_map(range).collect(),
        })
    }
}

/// One line of clang's report.
#[derive(Debug)]
pub(crate) struct Message<'a> {
    pub severity: Severity,
    pub text: &'a str,
    pub place: Option<Place<'a>>,
    /// The types of the arguments of the call that it concerns, once `arguments` has found them.
    pub arguments: Option<String>,
}

pub(crate) fn parse(stderr: &str) -> Vec<Message<'_>> {
    const MARKS: [(&str, Severity); 4] = [
        (": error: ", Severity::Error),
        (": fatal error: ", Severity::Error),
        (": warning: ", Severity::Warning),
        (": note: ", Severity::Note),
    ];
    let message = |line| {
        let splits = MARKS
            .iter()
            .filter_map(|(mark, severity)| Some((str::split_once(line, mark)?, *severity)));
        let ((place, text), severity) = splits.min_by_key(|((place, _), _)| place.len())?;
        Some(Message {
            severity,
            text,
            place: Place::parse(place),
            arguments: None,
        })
    };
    // Clang gives some errors no place, and then a note has it.
    let placeless = |line, next: Option<&&str>| {
        let text = str::strip_prefix(line, "error: ")
            .filter(|_| next.is_some_and(|it| it.contains(": note: ")))?;
        Some(Message {
            severity: Severity::Error,
            text,
            place: None,
            arguments: None,
        })
    };
    let lines = Vec::from_iter(stderr.lines());
    let each = lines.iter().enumerate();
    each.filter_map(|(index, line)| placeless(line, lines.get(index + 1)).or_else(|| message(line)))
        .collect()
}

/// Turns messages into diagnostics. `locate` gives nothing for a place in the library: an error
/// there moves to the user's code that led to it, and a note there is left out.
pub(crate) fn present(
    messages: &[Message],
    locate: impl Fn(&Place) -> Option<Location>,
) -> Vec<Diagnostic> {
    let has_errors = messages
        .iter()
        .any(|message| message.severity == Severity::Error);
    let wanted = if has_errors {
        Severity::Error
    } else {
        Severity::Warning
    };
    let mut diagnostics = Vec::new();
    let mut seen = Vec::new();
    for group in messages.chunk_by(|_, next| next.severity == Severity::Note) {
        if group[0].severity != wanted || seen.len() == MAX_REPORTED {
            continue;
        }
        let location = |message: &Message| locate(message.place.as_ref()?);
        let mut located = group
            .iter()
            .filter_map(|message| Some((message, location(message)?)));
        let location = located.next().map(|(_, location)| location);
        let text = match &group[0].arguments {
            Some(types) => &format!("{}; the arguments are ({types})", group[0].text),
            None => group[0].text,
        };
        let first = Diagnostic::new(wanted, reword(text, location.as_ref()), location);
        // A template repeats its errors in each instantiation.
        if seen.contains(&first) {
            continue;
        }
        seen.push(first.clone());
        diagnostics.push(first);
        diagnostics.extend(located.take(MAX_NOTES).map(|(note, location)| {
            Diagnostic::new(Severity::Note, in_metal_terms(note.text), Some(location))
        }));
    }
    diagnostics
}

/// The warnings and the output of a run of clang that succeeded.
pub(crate) fn outcome(
    diagnostics: Vec<Diagnostic>,
    output: Output,
) -> Result<(Vec<Diagnostic>, Vec<u8>), Error> {
    if diagnostics
        .iter()
        .any(|diagnostic| diagnostic.severity == Severity::Error)
    {
        return Err(CompileError { diagnostics }.into());
    }
    Ok((diagnostics, output.into_stdout()?))
}
