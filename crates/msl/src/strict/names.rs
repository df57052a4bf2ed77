//! What the source declares each name to be. There are no scopes here, so a name that is declared
//! in two ways is unknown.

use std::ops::Range;

use anymetal_reflect::Scalar;
use rustc_hash::FxHashMap;

use super::is_address_space;
use crate::rewrite::declaration::{OTHER_INTEGERS, parts, statement_end};
use crate::tokens::{Kind, Tokens};

/// The type of a scalar, in the order of C++'s arithmetic conversions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Number {
    Integer,
    Bfloat,
    Half,
    /// A literal such as `0.5`, whose type the specification does not give.
    Unsuffixed,
    Float,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Meaning {
    /// A type that brings no address space with it.
    Type,
    Variable(Option<Number>),
    Unknown,
}

/// Words that name a type and never a variable.
const TYPE_KEYWORDS: [&str; 10] = [
    "auto", "void", "bool", "char", "short", "int", "long", "signed", "unsigned", "float",
];

/// How the names of the library's classes begin.
const LIBRARY_CLASSES: [&str; 5] = ["texture", "depth2d", "depthcube", "atomic_", "simdgroup_"];

pub(super) struct Names<'t> {
    tokens: &'t Tokens,
    meanings: FxHashMap<&'t str, Meaning>,
}

impl<'t> Names<'t> {
    pub fn new(tokens: &'t Tokens) -> Self {
        let mut names = Self {
            tokens,
            meanings: FxHashMap::default(),
        };
        let mut alias = None;
        for index in tokens.user_code().filter(|&it| tokens.is(it, Kind::Word)) {
            let (before, word, after) =
                (tokens.before(index), tokens.at(index), tokens.at(index + 1));
            if word == "typedef" || word == "using" && tokens.at(index + 2) == "=" {
                alias = Some(names.declare_alias(index));
            } else if alias == Some(index) || TYPE_KEYWORDS.contains(&word) {
            } else if matches!(before, "struct" | "class" | "union" | "enum" | "typename") {
                if !matches!(after, "::" | "(") {
                    names.declare(word, Meaning::Type);
                }
            } else if matches!(after, "=" | ";" | "," | ")" | "[" | ">")
                && (matches!(before, "*" | "&" | "&&" | ">") || names.is_type(index - 1))
            {
                // After an operator, this is more likely a use than a declaration.
                let is_use = !tokens.is(index - 1, Kind::Word)
                    && matches!(names.meanings.get(word), Some(Meaning::Variable(_)));
                if !is_use {
                    names.declare(word, Meaning::Variable(scalar_type(before)));
                }
            }
        }
        names
    }

    fn declare(&mut self, name: &'t str, meaning: Meaning) {
        let known = self.meanings.entry(name).or_insert(meaning);
        if *known != meaning {
            *known = match (*known, meaning) {
                (Meaning::Variable(_), Meaning::Variable(_)) => Meaning::Variable(None),
                _ => Meaning::Unknown,
            };
        }
    }

    /// Gives the place of the name.
    fn declare_alias(&mut self, keyword: usize) -> usize {
        let tokens = self.tokens;
        let end = statement_end(tokens, keyword..tokens.len()) - 1;
        let (name, definition) = match tokens.at(keyword) {
            "using" => (keyword + 1, keyword + 3..end),
            _ => (end.saturating_sub(1), keyword + 1..end.saturating_sub(1)),
        };
        let mut is_plain = false;
        for part in parts(tokens, definition) {
            match tokens.at(part) {
                "*" | "{" => is_plain = true,
                "const" | "volatile" => {}
                "(" | "[" | "&" | "&&" | "," => {
                    is_plain = false;
                    break;
                }
                word if is_address_space(word) => {
                    let rest = parts(tokens, part..end);
                    is_plain = false;
                    if !rest.into_iter().any(|later| tokens.at(later) == "*") {
                        break;
                    }
                }
                _ => is_plain = self.is_type(part),
            }
        }
        let meaning = if is_plain {
            Meaning::Type
        } else {
            Meaning::Unknown
        };
        self.declare(tokens.at(name), meaning);
        name
    }

    /// Whether the token names a type that brings no address space with it.
    pub fn is_type(&self, index: usize) -> bool {
        let tokens = self.tokens;
        let word = tokens.at(index);
        let is_member = match tokens.before(index) {
            "." | "->" => true,
            "::" => tokens.before(index - 1) != "metal",
            _ => false,
        };
        !is_member
            && tokens.is(index, Kind::Word)
            && match self.meanings.get(word) {
                Some(meaning) => *meaning == Meaning::Type,
                None => is_built_in(word) || is_library_class(word, tokens.at(index + 1)),
            }
    }

    /// Whether the source declares a type or a variable of this name.
    pub fn declares(&self, name: &str) -> bool {
        self.meanings.contains_key(name)
    }

    /// The type of arithmetic on literals and scalar variables, which has no cast or call.
    pub fn type_of(&self, expression: Range<usize>) -> Option<Number> {
        let tokens = self.tokens;
        let (mut index, mut result) = (expression.start, None);
        while index < expression.end {
            let operand = match tokens.at(index) {
                "+" | "-" | "*" | "/" | "(" | ")" => None,
                "__builtin_inff" | "__builtin_nanf" => {
                    index = tokens.partner(index + 1);
                    Some(Number::Float)
                }
                text if tokens.is(index, Kind::Number) => Some(literal_type(text)),
                name => match self.meanings.get(name) {
                    Some(Meaning::Variable(number)) if tokens.at(index + 1) != "(" => {
                        Some((*number)?)
                    }
                    _ => return None,
                },
            };
            result = result.max(operand);
            index += 1;
        }
        result
    }
}

pub(super) fn literal_type(literal: &str) -> Number {
    let literal = literal.to_ascii_lowercase();
    if literal.starts_with("0x") && !literal.contains('p') {
        Number::Integer
    } else if literal.ends_with("bf") {
        Number::Bfloat
    } else if literal.ends_with('h') || literal.ends_with("f16") {
        Number::Half
    } else if literal.ends_with('f') {
        Number::Float
    } else if literal.contains(['.', 'e', 'p']) {
        Number::Unsuffixed
    } else {
        Number::Integer
    }
}

pub(super) fn scalar_type(word: &str) -> Option<Number> {
    match word {
        "float" => Some(Number::Float),
        "half" => Some(Number::Half),
        "bfloat" => Some(Number::Bfloat),
        "int" | "char" | "bool" | "int8_t" | "int16_t" | "int32_t" | "ptrdiff_t" => {
            Some(Number::Integer)
        }
        _ => OTHER_INTEGERS.contains(&word).then_some(Number::Integer),
    }
}

/// The scalar of a scalar, vector or matrix type, such as `half` for `packed_half3`.
pub(super) fn element_name(word: &str) -> Option<&'static str> {
    let word = word.strip_prefix("packed_").unwrap_or(word);
    let stem = match word.as_bytes() {
        [stem @ .., b'2'..=b'4', b'x', b'2'..=b'4'] | [stem @ .., b'2'..=b'4'] | stem => stem,
    };
    let mut names = Scalar::ALL.iter().map(|scalar| scalar.name());
    names.find(|name| name.as_bytes() == stem)
}

fn is_built_in(word: &str) -> bool {
    TYPE_KEYWORDS.contains(&word) || scalar_type(word).is_some() || element_name(word).is_some()
}

fn is_library_class(word: &str, next: &str) -> bool {
    match word {
        "sampler" | "atomic_int" | "atomic_uint" | "atomic_bool" | "atomic_float"
        | "atomic_ulong" => true,
        "vec" | "packed_vec" | "matrix" | "array" | "atomic" => next == "<",
        _ if word.starts_with("simdgroup_") && word.ends_with("8x8") => true,
        _ => next == "<" && LIBRARY_CLASSES.iter().any(|start| word.starts_with(start)),
    }
}
