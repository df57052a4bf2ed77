//! The user's files: their lines, for diagnostics, and their hashes, for caches.

mod snapshot;

use std::path::Path;

use anymetal_reflect::{Location, Source};
use serde::{Deserialize, Serialize};

use crate::tokens;
use snapshot::Fingerprint;
pub(crate) use snapshot::Snapshot;

/// What the preprocessor calls the main source, whose real name may be any text. It differs from
/// the default name, which a `#line` directive may have.
pub(crate) const MAIN: &str = "<main source>";

/// All that a unit was made from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Sources {
    main: Source,
    /// Each place where an included file was or might have been found, and what was there.
    pub files: Fingerprint,
    /// A hash of the preprocessor's output, unless the files are known to decide it.
    pub output: Option<[u8; 32]>,
    /// Those of the units that were linked into this one.
    pub linked: Vec<Self>,
}

impl Sources {
    pub fn new(main: &Source) -> Self {
        Self {
            main: main.clone(),
            files: Fingerprint::default(),
            output: None,
            linked: Vec::new(),
        }
    }

    /// Whether the files alone show that nothing has changed.
    pub fn is_current(&self) -> bool {
        self.output.is_none() && self.files.is_current()
    }

    pub fn main(&self) -> &Source {
        &self.main
    }

    /// The name to show for a file that the preprocessor calls `name`.
    pub fn display_name(&self, name: &str) -> String {
        match (name.strip_prefix("./"), &self.main.directory) {
            _ if name == MAIN => self.main.name.clone(),
            (Some(relative), Some(directory)) => directory.join(relative).display().to_string(),
            _ => name.to_owned(),
        }
    }

    /// The contents of one of the unit's own files.
    pub fn text(&self, file: &str) -> Option<String> {
        if file == self.main.name {
            return Some(self.main.text.clone());
        }
        let path = Some(Path::new(file)).filter(|path| self.files.has_file(path))?;
        Some(Source::read(path).ok()?.text)
    }

    /// The contents of all its own files.
    pub fn texts(&self) -> impl Iterator<Item = String> {
        let included = self.files.files().filter_map(|it| Source::read(it).ok());
        [self.main.clone()]
            .into_iter()
            .chain(included)
            .map(|it| it.text)
    }

    fn line(&self, file: &str, line: u32) -> Option<String> {
        let Some(text) = self.text(file) else {
            let in_linked = || self.linked.iter().find_map(|it| it.line(file, line));
            return self.pasted_line(file, line).or_else(in_linked);
        };
        let mut lines = text.lines().flat_map(|line| line.split('\r'));
        lines
            .nth((line as usize).checked_sub(1)?)
            .map(str::to_owned)
    }

    /// The line of the main source that `#line` directives say came from `file`.
    fn pasted_line(&self, file: &str, line: u32) -> Option<String> {
        let (quoted, mut next) = (format!("\"{file}\""), None);
        for text in self.main.text.lines() {
            match text
                .strip_prefix("#line ")
                .and_then(|rest| rest.split_once(' '))
            {
                Some((number, name)) => next = number.parse().ok().filter(|_| name == quoted),
                None if next == Some(line) => return Some(text.to_owned()),
                None => next = next.map(|number: u32| number.saturating_add(1)),
            }
        }
        None
    }

    /// A location whose byte offset in the line is chosen by `find`, given the line's text.
    pub fn locate(&self, file: &str, line: u32, find: impl FnOnce(&str) -> usize) -> Location {
        let text = self.line(file, line);
        let before = text.as_deref().map_or(0, |text| {
            let offset = find(text);
            text.char_indices()
                .take_while(|(index, _)| *index < offset)
                .count()
        });
        Location::new(file.to_owned(), line, before as u32 + 1, text)
    }

    /// The location of a word in a line, or else of the line's first token.
    pub fn locate_word(&self, file: &str, line: u32, word: &str) -> Location {
        self.locate(file, line, |text| {
            let spans = tokens::spans(text);
            let found = spans
                .iter()
                .find(|span| &text[span.start..span.end] == word);
            found.or(spans.first()).map_or(0, |span| span.start)
        })
    }
}
