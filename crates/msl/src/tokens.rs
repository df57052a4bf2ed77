//! Splits preprocessed text into tokens that know their file, line and matching bracket.

use std::ops::Range;

use anymetal_reflect::Location;

use crate::headers;
use crate::sources::Sources;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// An identifier or keyword.
    Word,
    Number,
    /// A string or character literal.
    Quoted,
    /// `<` and `>` come one at a time, except in `<<`, `<=` and `->`.
    Punctuation,
    /// A whole line that starts with `#`.
    Directive,
}

#[derive(Clone, Debug)]
pub(crate) struct Token {
    pub kind: Kind,
    pub span: Range<usize>,
    /// An index into [`Tokens::files`].
    pub file: usize,
    pub line: u32,
    /// The matching bracket; for other tokens, the token itself.
    partner: usize,
}

/// Preprocessed source. Indices past the end act as empty tokens.
pub(crate) struct Tokens {
    pub text: String,
    pub list: Vec<Token>,
    pub files: Vec<String>,
    /// The name that each `#include` asks for.
    pub includes: Vec<String>,
    /// The first token after our library.
    library_end: usize,
}

impl Tokens {
    /// `display_name` renames the files of line markers.
    pub fn new(text: String, display_name: impl Fn(&str) -> String) -> Self {
        let (mut list, mut files, mut includes) = (Vec::new(), vec![String::new()], Vec::new());
        let (mut file, mut line, mut position) = (0, 1, 0);
        let mut library_end = None;
        while let Some((kind, span)) = next(&text, position) {
            line += text.as_bytes()[position..span.start]
                .iter()
                .filter(|byte| **byte == b'\n')
                .count() as u32;
            position = span.end;
            let spelling = &text[span.clone()];
            // A raw string may span lines.
            let inner_lines = spelling.matches('\n').count() as u32;
            if spelling == headers::END_OF_LIBRARY {
                library_end.get_or_insert(list.len());
            } else if kind != Kind::Directive || spelling.starts_with("#pragma") {
                list.push(Token {
                    kind,
                    span,
                    file,
                    line,
                    partner: list.len(),
                });
                line += inner_lines;
            } else if let Some((number, name)) = line_marker(spelling) {
                let name = display_name(&name);
                file = files
                    .iter()
                    .position(|known| *known == name)
                    .unwrap_or_else(|| {
                        files.push(name);
                        files.len() - 1
                    });
                line = number;
                position = text.len().min(position + 1);
            } else if let Some(name) = spelling.split(['"', '<', '>']).nth(1) {
                includes.push(name.to_owned());
            }
        }
        let mut tokens = Self {
            text,
            list,
            files,
            includes,
            library_end: library_end.unwrap_or(0),
        };
        tokens.match_brackets();
        tokens
    }

    fn match_brackets(&mut self) {
        let mut open: Vec<usize> = Vec::new();
        for index in 0..self.len() {
            match (open.last().map(|&last| self.at(last)), self.at(index)) {
                (_, "(" | "[" | "{") => open.push(index),
                (Some("("), ")") | (Some("["), "]") | (Some("{"), "}") => {
                    let partner = open.pop().unwrap_or(index);
                    self.list[index].partner = partner;
                    self.list[partner].partner = index;
                }
                _ => {}
            }
        }
    }

    pub fn len(&self) -> usize {
        self.list.len()
    }

    /// A token's spelling.
    pub fn at(&self, index: usize) -> &str {
        self.list
            .get(index)
            .map_or("", |token| &self.text[token.span.clone()])
    }

    /// The spelling of the token before this one.
    pub fn before(&self, index: usize) -> &str {
        self.at(index.wrapping_sub(1))
    }

    pub fn is(&self, index: usize, kind: Kind) -> bool {
        self.list.get(index).is_some_and(|token| token.kind == kind)
    }

    /// All that follows the library which goes before every source.
    pub fn user_code(&self) -> Range<usize> {
        self.library_end..self.len()
    }

    /// Whether there is no space between a token and the next.
    pub fn touches_next(&self, index: usize) -> bool {
        matches!(self.list.get(index..index + 2), Some([this, next]) if this.span.end == next.span.start)
    }

    /// The matching bracket, or else the token itself.
    pub fn partner(&self, index: usize) -> usize {
        self.list.get(index).map_or(index, |token| token.partner)
    }

    pub fn is_library(&self, index: usize) -> bool {
        self.list
            .get(index)
            .is_some_and(|token| self.files[token.file].starts_with(headers::PREFIX))
    }

    /// The index after a token or, if it opens a bracket, after the whole group.
    pub fn skip(&self, index: usize) -> usize {
        self.partner(index).max(index) + 1
    }

    /// The tokens between the bracket at `open` and its partner.
    pub fn inside(&self, open: usize) -> Range<usize> {
        open + 1..(self.skip(open) - 1).max(open + 1)
    }

    /// The tokens of a range on one line.
    pub fn join(&self, range: Range<usize>) -> String {
        let mut text = String::new();
        for index in range.clone() {
            if index > range.start && !self.touches_next(index - 1) {
                text.push(' ');
            }
            text.push_str(self.at(index));
        }
        text
    }

    /// Where a token stands in the user's file, whose line still has its macros and comments.
    pub fn locate(&self, index: usize, sources: &Sources, is_past_end: bool) -> Location {
        let Token { file, line, .. } = self.list[index];
        let is_on_line =
            |other: &usize| self.list[*other].file == file && self.list[*other].line == line;
        let earlier: Vec<_> = (0..index)
            .rev()
            .take_while(is_on_line)
            .map(|other| self.at(other))
            .collect();
        let later: Vec<_> = (index..self.len())
            .take_while(is_on_line)
            .map(|other| self.at(other))
            .collect();
        sources.locate(&self.files[file], line, |text| {
            let spans = spans(text);
            let written: Vec<_> = spans.iter().map(|span| &text[span.clone()]).collect();
            let expanded = earlier.iter().rev().chain(&later);
            let agreeing = written
                .iter()
                .zip(expanded)
                .take_while(|(a, b)| a == b)
                .count();
            let found = if agreeing > earlier.len() {
                earlier.len()
            } else if written.ends_with(&later) {
                written.len() - later.len()
            } else {
                // The first token that differs is a macro, and this one may be among its arguments.
                (agreeing..written.len())
                    .find(|&other| written[other] == later[0])
                    .unwrap_or(agreeing)
            };
            spans
                .get(found)
                .or(spans.first())
                .map_or(0, |span| if is_past_end { span.end } else { span.start })
        })
    }
}

/// The tokens of a piece of source.
pub(crate) fn spans(text: &str) -> Vec<Range<usize>> {
    std::iter::successors(next(text, 0), |(_, last)| next(text, last.end))
        .map(|(_, span)| span)
        .collect()
}

/// Text pasted from a web page often has spaces that are not ASCII's, and those end a word too.
fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric()
        || matches!(character, '_' | '$')
        || !character.is_ascii() && !character.is_whitespace()
}

fn word_end(text: &str, start: usize) -> usize {
    let length = text[start..].find(|character| !is_word_character(character));
    length.map_or(text.len(), |length| start + length)
}

fn next(text: &str, mut start: usize) -> Option<(Kind, Range<usize>)> {
    let bytes = text.as_bytes();
    let end_of = |from: usize, end: &str| {
        text[from..]
            .find(end)
            .map_or(text.len(), |length| from + length)
    };
    loop {
        let first = text.get(start..)?.chars().next()?;
        let (kind, end) = match &bytes[start..] {
            _ if first.is_whitespace() => {
                start += first.len_utf8();
                continue;
            }
            [b'R', b'"', ..] => {
                let opening = end_of(start, "(").min(end_of(start + 2, "\n"));
                let closing = format!("){}\"", &text[start + 2..opening]);
                (
                    Kind::Quoted,
                    text.len().min(end_of(opening, &closing) + closing.len()),
                )
            }
            [b'/', b'/', ..] => {
                start = end_of(start, "\n");
                continue;
            }
            [b'/', b'*', ..] => {
                start = end_of(start + 2, "*/") + 2;
                continue;
            }
            [b'#', ..] if start == 0 || bytes[start - 1] == b'\n' => {
                (Kind::Directive, end_of(start, "\n"))
            }
            [b'"' | b'\'', ..] => (Kind::Quoted, quoted_end(bytes, start)),
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => (Kind::Number, number_end(text, start)),
            _ if is_word_character(first) => (Kind::Word, word_end(text, start)),
            [b'.', b'.', b'.', ..] => (Kind::Punctuation, start + 3),
            [b':', b':', ..]
            | [b'-', b'>', ..]
            | [b'<', b'<', ..]
            | [b'&', b'&', ..]
            | [b'<' | b'=' | b'!', b'=', ..] => (Kind::Punctuation, start + 2),
            _ => (Kind::Punctuation, start + 1),
        };
        return Some((kind, start..end));
    }
}

fn quoted_end(bytes: &[u8], start: usize) -> usize {
    let mut end = start + 1;
    loop {
        match bytes.get(end) {
            None | Some(b'\n') => return end.min(bytes.len()),
            Some(b'\\') => end += 2,
            Some(byte) if *byte == bytes[start] => return end + 1,
            Some(_) => end += 1,
        }
    }
}

fn number_end(text: &str, mut end: usize) -> usize {
    loop {
        end += match text.as_bytes()[end..] {
            [b'e' | b'E' | b'p' | b'P', b'+' | b'-', ..] => 2,
            [b'\'', next, ..] if next.is_ascii_alphanumeric() => 2,
            _ => match text[end..].chars().next() {
                Some(next) if is_word_character(next) || next == '.' => next.len_utf8(),
                _ => return end,
            },
        };
    }
}

/// The line and file of `# 12 "name" flags`.
fn line_marker(directive: &str) -> Option<(u32, String)> {
    let (line, rest) = directive.strip_prefix("# ")?.split_once(" \"")?;
    let mut escaped = rest[..rest.rfind('"')?].bytes();
    let mut name = Vec::new();
    while let Some(byte) = escaped.next() {
        name.push(match (byte, byte == b'\\') {
            (byte, false) => byte,
            _ => match escaped.next()? {
                b'n' => b'\n',
                b't' => b'\t',
                first @ b'0'..=b'3' => [escaped.next()?, escaped.next()?]
                    .iter()
                    .fold(first & 7, |value, digit| value << 3 | digit & 7),
                other => other,
            },
        });
    }
    Some((
        line.parse().ok()?,
        String::from_utf8_lossy(&name).into_owned(),
    ))
}
