//! Splits source that has not been preprocessed into identifiers and punctuation.

use std::collections::BTreeMap;

use super::scan;

/// Macros that nest deeper, or that make more tokens than this, are left as they are.
const MAX_EXPANSION_DEPTH: usize = 8;
const MAX_TOKENS: usize = 4096;

/// The tokens of the code, and after them those of each macro's body. Strings are left out.
pub(super) struct Tokens {
    pub(super) list: Vec<String>,
    /// The body of each macro without parameters, unless it has several.
    macros: BTreeMap<String, Option<Vec<String>>>,
}

impl Tokens {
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
    pub(super) fn expand(&self, tokens: &[String]) -> Vec<String> {
        let mut tokens = tokens.to_vec();
        for _ in 0..MAX_EXPANSION_DEPTH {
            let expanded = tokens
                .iter()
                .flat_map(|token| match self.macros.get(token) {
                    Some(Some(body)) => &body[..],
                    _ => std::slice::from_ref(token),
                });
            let expanded = Vec::from_iter(expanded.take(MAX_TOKENS).cloned());
            if expanded == tokens || expanded.len() == MAX_TOKENS {
                break;
            }
            tokens = expanded;
        }
        tokens
    }
}

pub(super) fn is_name(token: &str) -> bool {
    token.starts_with(is_name_character)
}

fn is_name_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn split(mut code: &str) -> Vec<String> {
    let mut tokens = Vec::new();
    while let Some(first) = code.chars().next() {
        let length = match first {
            '"' => code[1..].find('"').map_or(code.len(), |end| end + 2),
            _ if is_name_character(first) => {
                (code.find(|it| !is_name_character(it))).unwrap_or(code.len())
            }
            _ => first.len_utf8(),
        };
        if first != '"' && !first.is_whitespace() {
            tokens.push(code[..length].to_owned());
        }
        code = &code[length..];
    }
    tokens
}

/// The position after a token or, if it opens a bracket that is closed, after the whole group.
pub(super) fn end_of_group(tokens: &[String], start: usize) -> usize {
    let (open, close) = match tokens.get(start).map(String::as_str) {
        Some("(") => ("(", ")"),
        Some("[") => ("[", "]"),
        Some("{") => ("{", "}"),
        Some("<") => ("<", ">"),
        Some(_) => return start + 1,
        None => return start,
    };
    let mut depth = 0;
    let closes = |token: &String| {
        depth += isize::from(token == open) - isize::from(token == close);
        depth == 0
    };
    start + 1 + tokens[start..].iter().position(closes).unwrap_or(0)
}

pub(super) fn split_outside_groups<'a>(tokens: &'a [String], separator: &str) -> Vec<&'a [String]> {
    let (mut pieces, mut start, mut position) = (Vec::new(), 0, 0);
    while let Some(token) = tokens.get(position) {
        if token == separator {
            pieces.push(&tokens[start..position]);
            start = position + 1;
        }
        position = end_of_group(tokens, position);
    }
    pieces.push(&tokens[start..]);
    pieces
}
