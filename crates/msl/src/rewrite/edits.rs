//! Changes to tokens, and the text that results.

use std::fmt::Write;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::methods::ExplicitObject;
use crate::diagnostics::Point;
use crate::tokens::{Kind, Tokens};

/// The text before and after an expression.
pub(crate) type Wrapper = (&'static str, &'static str);

#[derive(Default)]
struct Edit {
    /// Innermost first, each with the token that an error in it points at.
    before: Vec<(usize, String)>,
    replacement: Option<String>,
    after: String,
}

/// Every change is attached to an original token, so any place in the result leads back to one.
pub(crate) struct Edits<'t> {
    pub tokens: &'t Tokens,
    edits: FxHashMap<usize, Edit>,
    omitted: Vec<bool>,
    /// Text that goes before and after the library.
    around_library: (String, String),
    /// The methods that were given an explicit object parameter.
    pub explicit_objects: Vec<ExplicitObject>,
    /// The members in them that are now named through that object.
    pub qualified_members: FxHashSet<usize>,
}

impl<'t> Edits<'t> {
    pub fn new(tokens: &'t Tokens) -> Self {
        Self {
            tokens,
            edits: FxHashMap::default(),
            omitted: vec![false; tokens.len()],
            around_library: Default::default(),
            explicit_objects: Vec::new(),
            qualified_members: FxHashSet::default(),
        }
    }

    pub fn replace(&mut self, token: usize, text: impl Into<String>) {
        self.edits.entry(token).or_default().replacement = Some(text.into());
    }

    /// Replaces a token together with all that was inserted around it.
    pub fn replace_alone(&mut self, token: usize, text: String) {
        self.edits.remove(&token);
        self.omitted[token] = false;
        self.replace(token, text);
    }

    pub fn is_replaced(&self, token: usize) -> bool {
        (self.edits.get(&token)).is_some_and(|edit| edit.replacement.is_some())
    }

    /// A token's replacement, or else its own text.
    pub fn spelling(&self, token: usize) -> &str {
        let replacement = (self.edits.get(&token)).and_then(|edit| edit.replacement.as_deref());
        replacement.unwrap_or(self.tokens.at(token))
    }

    /// The tokens of a range as they are rewritten so far, on one line, for repeating elsewhere.
    pub fn text(&self, range: Range<usize>) -> String {
        let mut text = String::new();
        for token in range {
            let edit = self.edits.get(&token);
            let before = edit.iter().flat_map(|edit| edit.before.iter().rev());
            text.extend(before.map(|(_, inserted)| inserted.as_str()));
            text.extend([self.spelling(token), edit.map_or("", |edit| &edit.after)]);
            text.extend((!self.tokens.touches_next(token)).then_some(' '));
        }
        text
    }

    /// Puts text around an expression, outside all that is there already.
    pub fn wrap(&mut self, expression: Range<usize>, (opening, closing): Wrapper) {
        self.insert_before(expression.start, opening);
        self.insert_after(expression.end - 1, closing);
    }

    /// Removes tokens, but keeps what is inserted beside them.
    pub fn erase(&mut self, range: Range<usize>) {
        range.for_each(|token| self.replace(token, ""));
    }

    /// Removes tokens with all their edits.
    pub fn omit(&mut self, range: Range<usize>) {
        self.omitted[range].fill(true);
    }

    pub fn is_omitted(&self, token: usize) -> bool {
        self.omitted[token]
    }

    /// Inserts text before a token and all that was already inserted there.
    pub fn insert_before(&mut self, token: usize, text: &str) {
        self.move_before(token, token, text);
    }

    /// The same, for text that the user wrote at `origin`.
    pub fn move_before(&mut self, token: usize, origin: usize, text: &str) {
        self.edits
            .entry(token)
            .or_default()
            .before
            .push((origin, format!(" {text} ")));
    }

    /// Inserts text after a token and all that was already inserted there.
    pub fn insert_after(&mut self, token: usize, text: &str) {
        self.edits
            .entry(token)
            .or_default()
            .after
            .extend([" ", text, " "]);
    }

    /// Puts a directive before the library, and another between it and the user's code.
    pub fn surround_library(&mut self, opening: &str, closing: &str) {
        self.around_library.0.extend([opening, "\n"]);
        self.around_library.1.insert_str(0, &format!("\n{closing}"));
    }

    /// The C++ text. Its line markers keep each token on its own file and line.
    pub fn render(&self) -> Rendered {
        let tokens = self.tokens;
        let mut text = self.around_library.0.clone();
        let mut closing = Some(&self.around_library.1);
        let (mut placed, mut source_lines) = (Vec::new(), Vec::new());
        let mut previous: Option<usize> = None;
        for (index, token) in tokens
            .list
            .iter()
            .enumerate()
            .filter(|(index, _)| !self.omitted[*index])
        {
            let last = previous
                .map(|last| &tokens.list[last])
                .filter(|last| last.file == token.file)
                .filter(|last| !tokens.text[last.span.clone()].contains('\n'));
            let library_end = closing.take_if(|_| index >= tokens.user_code().start);
            text.extend(library_end.map(String::as_str));
            let last = last.filter(|_| library_end.is_none());
            let needs_own_line = token.kind == Kind::Directive
                || last.is_some_and(|last| last.kind == Kind::Directive);
            match last.and_then(|last| Some((last, token.line.checked_sub(last.line)?))) {
                Some((last, 0)) if !needs_own_line => {
                    text.extend((last.span.end < token.span.start).then_some(' '))
                }
                Some((_, lines @ 1..8)) => text.extend((0..lines).map(|_| '\n')),
                _ => {
                    // The flag marks a system header, in which clang gives no warnings.
                    let flag = if tokens.is_library(index) { " 3" } else { "" };
                    let _ = writeln!(
                        text,
                        "\n# {} \"{}\"{flag}",
                        token.line,
                        escape(&tokens.files[token.file])
                    );
                }
            }
            if text.ends_with('\n') {
                source_lines.push((token.file, token.line, text.len()));
            }
            let mut place = |origin, parts: &[&str]| {
                let start = text.len();
                text.extend(parts.iter().copied());
                placed.push((origin, start..text.len()));
            };
            if let Some(edit) = self.edits.get(&index) {
                edit.before
                    .iter()
                    .rev()
                    .for_each(|(origin, text)| place(*origin, &[text]));
                place(
                    index,
                    &[
                        edit.replacement.as_deref().unwrap_or(tokens.at(index)),
                        &edit.after,
                    ],
                );
            } else {
                place(index, &[tokens.at(index)]);
            }
            previous = Some(index);
        }
        text.extend(closing.map(String::as_str));
        let line_starts = std::iter::once(0)
            .chain(text.match_indices('\n').map(|(offset, _)| offset + 1))
            .collect();
        source_lines.sort_unstable();
        Rendered {
            text,
            line_starts,
            source_lines,
            placed,
        }
    }
}

fn escape(name: &str) -> String {
    name.replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace('\n', "\\n")
        .replace('\r', "\\r")
}

/// C++ text, and where each token went.
pub(crate) struct Rendered {
    pub text: String,
    line_starts: Vec<usize>,
    /// For each line, the file and the line that its marker gives it, and its start. They are sorted.
    source_lines: Vec<(usize, u32, usize)>,
    placed: Vec<(usize, Range<usize>)>,
}

impl Rendered {
    /// The last token that starts at or before a point, and whether the point is past its end.
    pub fn token_at(&self, point: Point) -> Option<(usize, bool)> {
        let offset = self
            .line_starts
            .get((point.line as usize).checked_sub(1)?)?
            + point.byte();
        self.token_at_offset(offset)
    }

    /// The token at a place that debug information gives: a line of one of the tokens' files, and a
    /// column of this text. It gives none if the line is here twice, with different tokens there.
    pub fn token_on_line(&self, file: usize, line: u32, column: usize) -> Option<usize> {
        let first = (self.source_lines).partition_point(|it| (it.0, it.1) < (file, line));
        let lines = self.source_lines[first..]
            .iter()
            .take_while(|it| (it.0, it.1) == (file, line));
        let mut found = lines.filter_map(|&(.., start)| {
            let offset = start + column.checked_sub(1)?;
            let (token, is_past_end) = self.token_at_offset(offset)?;
            let before = self.text.as_bytes().get(start..offset)?;
            (!is_past_end && !before.contains(&b'\n')).then_some((token, before))
        });
        let (token, before) = found.next()?;
        found.all(|(_, other)| other == before).then_some(token)
    }

    fn token_at_offset(&self, offset: usize) -> Option<(usize, bool)> {
        let count = self
            .placed
            .partition_point(|(_, span)| span.start <= offset);
        let (token, span) = &self.placed[count.checked_sub(1)?];
        Some((*token, offset >= span.end))
    }
}
