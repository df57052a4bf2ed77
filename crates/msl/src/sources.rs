//! The user's files: their lines, for diagnostics, and their hashes, for caches.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use anymetal_reflect::{Location, Source};
use serde::{Deserialize, Serialize};

use crate::tokens;

/// What the preprocessor calls the main source, whose real name may be any text.
pub(crate) const MAIN: &str = "<source>";

/// All that a unit was made from.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Sources {
    main: Source,
    /// Each place where an included file was or might have been found, and what was there.
    consulted: BTreeMap<PathBuf, Option<[u8; 32]>>,
}

fn hash(path: &Path) -> Option<[u8; 32]> {
    let file = path.is_file().then(|| File::open(path).ok())??;
    Some(
        blake3::Hasher::new()
            .update_reader(file)
            .ok()?
            .finalize()
            .into(),
    )
}

impl Sources {
    pub fn new(main: &Source) -> Self {
        Self {
            main: main.clone(),
            consulted: BTreeMap::new(),
        }
    }

    /// Makes the unit depend on the contents, or the absence, of a file.
    pub fn consult(&mut self, path: PathBuf) {
        self.consulted
            .entry(path)
            .or_insert_with_key(|path| hash(path));
    }

    pub fn is_current(&self) -> bool {
        self.consulted
            .iter()
            .all(|(path, recorded)| hash(path) == *recorded)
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
        self.consulted.get(Path::new(file))?.as_ref()?;
        Some(Source::read(Path::new(file)).ok()?.text)
    }

    fn line(&self, file: &str, line: u32) -> Option<String> {
        let text = self.text(file)?;
        let mut lines = text.lines().flat_map(|line| line.split('\r'));
        lines
            .nth((line as usize).checked_sub(1)?)
            .map(str::to_owned)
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
