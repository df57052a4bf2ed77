//! Splits unprocessed source into names and marks.

use std::collections::BTreeMap;

use super::scan;

/// Macros that nest deeper, or that make more words than this, are left as they are.
const MOST_ROUNDS: usize = 8;
const MOST_WORDS: usize = 4096;

/// The words of the code, and after them those of each macro's body. Strings are left out.
pub(super) struct Words {
    pub(super) list: Vec<String>,
    /// The body of each macro without parameters, unless it has several.
    macros: BTreeMap<String, Option<Vec<String>>>,
}

impl Words {
    pub(super) fn new(text: &str) -> Self {
        let (mut list, mut bodies, mut macros) = (Vec::new(), Vec::new(), BTreeMap::new());
        for line in scan::lines(text) {
            match line.directive() {
                None => list.extend(split(&line.code)),
                Some(("define", definition)) => {
                    let length = definition.find(|it| !is_name_character(it));
                    let (name, body) = definition.split_at(length.unwrap_or(definition.len()));
                    let plain = (!body.starts_with('(')).then(|| split(body));
                    let known = macros.entry(name.to_owned()).or_insert(plain.clone());
                    known.take_if(|known| Some(&*known) != plain.as_ref());
                    bodies.push(";".to_owned());
                    bodies.extend(split(body));
                }
                Some(_) => {}
            }
        }
        list.append(&mut bodies);
        Self { list, macros }
    }

    /// Replaces the macros that have no parameters.
    pub(super) fn expand(&self, words: &[String]) -> Vec<String> {
        let mut words = words.to_vec();
        for _ in 0..MOST_ROUNDS {
            let expanded = words.iter().flat_map(|word| match self.macros.get(word) {
                Some(Some(body)) => &body[..],
                _ => std::slice::from_ref(word),
            });
            let expanded = Vec::from_iter(expanded.take(MOST_WORDS).cloned());
            if expanded == words || expanded.len() == MOST_WORDS {
                break;
            }
            words = expanded;
        }
        words
    }
}

pub(super) fn is_name(word: &str) -> bool {
    word.starts_with(is_name_character)
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn split(mut code: &str) -> Vec<String> {
    let mut words = Vec::new();
    while let Some(first) = code.chars().next() {
        let length = match first {
            '"' => code[1..].find('"').map_or(code.len(), |end| end + 2),
            _ if is_name_character(first) => {
                (code.find(|it| !is_name_character(it))).unwrap_or(code.len())
            }
            _ => first.len_utf8(),
        };
        if first != '"' && !first.is_whitespace() {
            words.push(code[..length].to_owned());
        }
        code = &code[length..];
    }
    words
}

/// The position after a word or, if it opens a bracket that is closed, after the whole group.
pub(super) fn past_group(words: &[String], start: usize) -> usize {
    let (open, close) = match words.get(start).map(String::as_str) {
        Some("(") => ("(", ")"),
        Some("[") => ("[", "]"),
        Some("{") => ("{", "}"),
        Some("<") => ("<", ">"),
        Some(_) => return start + 1,
        None => return start,
    };
    let mut depth = 0;
    let closes = |word: &String| {
        depth += isize::from(word == open) - isize::from(word == close);
        depth == 0
    };
    start + 1 + words[start..].iter().position(closes).unwrap_or(0)
}

pub(super) fn split_outside_groups<'a>(words: &'a [String], separator: &str) -> Vec<&'a [String]> {
    let (mut pieces, mut start, mut position) = (Vec::new(), 0, 0);
    while let Some(word) = words.get(position) {
        if word == separator {
            pieces.push(&words[start..position]);
            start = position + 1;
        }
        position = past_group(words, position);
    }
    pieces.push(&words[start..]);
    pieces
}
