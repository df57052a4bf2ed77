//! Finds where the declarations of a namespace or class begin and end, and what they declare.

use std::ops::Range;

use crate::tokens::{Kind, Tokens};

/// Token indices: `body` is at a `{` and `parameters` at a `(`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Namespace {
        body: usize,
    },
    Class {
        body: usize,
    },
    Function {
        parameters: usize,
        body: Option<usize>,
    },
    Other,
}

#[derive(Clone, Debug)]
pub(crate) struct Declaration {
    pub range: Range<usize>,
    /// The first token after `template <...>`.
    pub specifiers: usize,
    /// The unqualified name, which may be `operator`; `None` if there is not exactly one.
    pub name: Option<usize>,
    pub form: Form,
}

impl Declaration {
    /// Where to insert an `__attribute__`, which must follow the standard ones.
    pub fn first_specifier(&self, tokens: &Tokens) -> usize {
        skip_attributes(tokens, self.specifiers).min(self.range.end - 1)
    }

    pub fn is_template(&self) -> bool {
        self.specifiers > self.range.start
    }

    /// The class or namespace that qualifies the name, as in `int Scope<T>::name()`.
    pub fn scope(&self, tokens: &Tokens) -> Option<usize> {
        let name = self
            .name
            .filter(|&name| matches!(tokens.before(name), "::" | "~"))?;
        parts(tokens, self.specifiers..name)
            .filter(|&index| tokens.is(index, Kind::Word))
            .last()
    }

    /// The name of the class that this defines, which is empty if it has none.
    pub fn class_name<'t>(&self, tokens: &'t Tokens) -> &'t str {
        let head = parts(tokens, self.specifiers..self.range.end)
            .take_while(|&index| !matches!(tokens.at(index), "{" | ":" | "final"));
        let words =
            head.filter(|&index| tokens.is(index, Kind::Word) && tokens.at(index + 1) != "(");
        words
            .last()
            .map(|index| tokens.at(index))
            .filter(|word| !matches!(*word, "struct" | "class" | "union"))
            .unwrap_or_default()
    }
}

/// The one-word names of integer types, but for `int`.
pub(crate) const OTHER_INTEGERS: [&str; 13] = [
    "unsigned", "uint", "uint32_t", "short", "ushort", "uint16_t", "uchar", "uint8_t", "long",
    "ulong", "uint64_t", "int64_t", "size_t",
];

/// Words whose parentheses hold no parameters.
const TAKES_OPERAND: &[&str] = &[
    "decltype",
    "alignas",
    "__attribute__",
    "__declspec",
    "requires",
    "noexcept",
    "explicit",
    "sizeof",
    "coherent",
    "__typeof__",
    "__typeof_unqual__",
];

/// Words that may follow a function's parameters.
const FOLLOWS_PARAMETERS: &[&str] = &[
    "const",
    "volatile",
    "noexcept",
    "requires",
    "__attribute__",
    "thread",
    "device",
    "constant",
    "threadgroup",
    "threadgroup_imageblock",
    "ray_data",
    "object_data",
    "coherent",
    "asm",
    "__asm",
    "__asm__",
];

pub(crate) fn all(tokens: &Tokens, mut range: Range<usize>) -> Vec<Declaration> {
    let mut declarations = Vec::new();
    while !range.is_empty() {
        if tokens.is(range.start, Kind::Directive)
            || matches!(
                tokens.at(range.start),
                "public" | "protected" | "private" | ":" | ";"
            )
        {
            range.start += 1;
        } else {
            let declaration = parse(tokens, range.clone());
            range.start = declaration.range.end;
            declarations.push(declaration);
        }
    }
    declarations
}

/// The declaration at the start of a range, which is not empty.
pub(crate) fn parse(tokens: &Tokens, range: Range<usize>) -> Declaration {
    let mut specifiers = range.start;
    while tokens.at(specifiers) == "template" {
        specifiers = skip_part(tokens, specifiers);
    }
    let (mut name, mut class_name, mut keyword) = (None, None, "");
    let mut index = specifiers;
    let (form, end) = loop {
        match tokens.at(index) {
            _ if index >= range.end => break (Form::Other, range.end),
            ";" => break (Form::Other, index + 1),
            "," | "=" if class_name.is_none() || tokens.at(index) == "=" => {
                let end = statement_end(tokens, index..range.end);
                name = name.filter(|_| keyword != "enum" && split(tokens, index..end).len() == 1);
                break (Form::Other, end);
            }
            "{" if keyword == "namespace" || tokens.is(index.wrapping_sub(1), Kind::Quoted) => {
                break (Form::Namespace { body: index }, tokens.skip(index));
            }
            "{" if matches!(keyword, "struct" | "class" | "union") => {
                name = class_name
                    .unwrap_or(name)
                    .filter(|_| tokens.at(tokens.skip(index)) == ";");
                break (
                    Form::Class { body: index },
                    statement_end(tokens, index..range.end),
                );
            }
            "{" if keyword == "enum" => {
                name = None;
                break (Form::Other, statement_end(tokens, index..range.end));
            }
            ":" if class_name.is_none() => class_name = Some(name),
            word @ ("namespace" | "struct" | "class" | "union" | "enum") => {
                keyword = if keyword.is_empty() { word } else { keyword };
                name = None;
            }
            "operator" => {
                name = Some(index);
                let first = if tokens.at(index + 1) == "(" {
                    index + 3
                } else {
                    index + 2
                };
                let parameters =
                    (first..range.end).find(|&other| matches!(tokens.at(other), "(" | ";"));
                index = parameters.unwrap_or(range.end);
                if tokens.at(index) == "(" {
                    break function(tokens, index, range.end);
                }
                continue;
            }
            word if TAKES_OPERAND.contains(&word) && tokens.at(index + 1) == "(" => index += 1,
            "final" => {}
            _ if tokens.is(index, Kind::Word) => {
                name = Some(index);
                let next = skip_attributes(tokens, skip_part(tokens, index));
                let after = tokens.skip(next);
                if tokens.at(next) == "("
                    && (!tokens.is(after, Kind::Word)
                        || FOLLOWS_PARAMETERS.contains(&tokens.at(after)))
                {
                    break function(tokens, next, range.end);
                }
            }
            _ => {}
        }
        index = skip_part(tokens, index);
    };
    let end = end.clamp(range.start + 1, range.end);
    Declaration {
        range: range.start..end,
        specifiers: specifiers.min(end - 1),
        name,
        form,
    }
}

fn function(tokens: &Tokens, parameters: usize, limit: usize) -> (Form, usize) {
    let mut has_initializers = false;
    let mut index = tokens.skip(parameters);
    while index < limit && tokens.at(index) != ";" {
        has_initializers |= tokens.at(index) == ":";
        if tokens.at(index) == "{"
            && (!has_initializers || matches!(tokens.before(index), ")" | "}" | "..."))
        {
            return (
                Form::Function {
                    parameters,
                    body: Some(index),
                },
                tokens.skip(index),
            );
        }
        index = tokens.skip(index);
    }
    (
        Form::Function {
            parameters,
            body: None,
        },
        index + 1,
    )
}

/// The classes that a range of statements defines, each with the index of its `{`.
pub(crate) fn local_classes(
    tokens: &Tokens,
    range: Range<usize>,
) -> impl Iterator<Item = (Declaration, usize)> {
    let mut rest = range;
    std::iter::from_fn(move || {
        loop {
            let keyword = rest.find(|&index| {
                matches!(tokens.at(index), "struct" | "class" | "union")
                    && tokens.before(index) != "enum"
            })?;
            let class = parse(tokens, keyword..rest.end);
            if let Form::Class { body } = class.form {
                rest.start = class.range.end;
                return Some((class, body));
            }
        }
    })
}

/// The index after the next `;` outside brackets.
pub(crate) fn statement_end(tokens: &Tokens, range: Range<usize>) -> usize {
    let mut index = range.start;
    while index < range.end && tokens.at(index) != ";" {
        index = tokens.skip(index);
    }
    range.end.min(index + 1)
}

pub(crate) fn is_attribute(tokens: &Tokens, index: usize) -> bool {
    tokens.at(index) == "[" && tokens.at(index + 1) == "["
}

fn skip_attributes(tokens: &Tokens, mut index: usize) -> usize {
    while is_attribute(tokens, index) {
        index = tokens.skip(index);
    }
    index
}

/// The index after a token, a bracketed group, or a word with its template arguments.
pub(crate) fn skip_part(tokens: &Tokens, index: usize) -> usize {
    if tokens.at(index + 1) != "<" || !tokens.is(index, Kind::Word) {
        return tokens.skip(index);
    }
    // Only name lookup could tell `N < 4` from `T<4>`. If the angle brackets do not balance, only a
    // `<` with no space before it opens arguments.
    let is_tight = |open: usize| tokens.touches_next(open - 1);
    angles_end(tokens, index + 1, |_| true)
        .or_else(|| {
            angles_end(tokens, index + 1, |open| {
                is_tight(open) || tokens.before(open) == "template"
            })
        })
        .unwrap_or(index + 1)
}

fn angles_end(tokens: &Tokens, open: usize, may_open: impl Fn(usize) -> bool) -> Option<usize> {
    let (mut index, mut depth) = (open + 1, 1);
    while depth > 0 {
        match tokens.at(index) {
            "<" if tokens.is(index - 1, Kind::Word) && may_open(index) => depth += 1,
            ">" if tokens.at(index + 1) != "=" || !tokens.touches_next(index) => depth -= 1,
            "{" if tokens.at(index + 1) != "}" => return None,
            "" | ";" | ")" | "]" | "}" => return None,
            _ => {}
        }
        index = tokens.skip(index);
    }
    Some(index)
}

/// The first token of each part of a range, as [`skip_part`] counts them.
pub(crate) fn parts(tokens: &Tokens, range: Range<usize>) -> impl Iterator<Item = usize> {
    std::iter::successors(Some(range.start), |&index| Some(skip_part(tokens, index)))
        .take_while(move |&index| index < range.end)
}

/// Splits a range at its outermost commas.
pub(crate) fn split(tokens: &Tokens, range: Range<usize>) -> Vec<Range<usize>> {
    let commas = parts(tokens, range.clone()).filter(|&index| tokens.at(index) == ",");
    let mut start = range.start;
    commas
        .chain([range.end])
        .map(|end| std::mem::replace(&mut start, end + 1)..end)
        .collect()
}
