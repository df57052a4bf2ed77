//! Finds the names of a class's members.

use std::ops::Range;

use super::declaration::{self, Declaration, Form, OTHER_INTEGERS, parts, split};
use crate::tokens::{Kind, Tokens};

const NEEDS_NO_OBJECT: [&str; 5] = ["static", "typedef", "using", "friend", "static_assert"];

/// The non-static members of the class whose `{` is at `body`.
pub(super) fn names(tokens: &Tokens, body: usize) -> Vec<usize> {
    let members = declaration::all(tokens, tokens.inside(body));
    members
        .iter()
        .flat_map(|member| declared_by(tokens, member))
        .collect()
}

fn declared_by(tokens: &Tokens, member: &Declaration) -> Vec<usize> {
    let end = member.range.end;
    let head: Vec<_> = up_to_name(tokens, member.specifiers..end).collect();
    let has = |word| head.iter().any(|&index| tokens.at(index) == word);
    // `using Base::name;` brings in a member of a base.
    if let Some(&name) = head.last()
        && has("using")
        && !has("typename")
        && tokens.before(name) == "::"
    {
        return vec![name];
    }
    if NEEDS_NO_OBJECT.into_iter().any(has) {
        return Vec::new();
    }
    let declarators = match (member.form, tokens.at(member.specifiers)) {
        // In `int (*name)(int)`, what seems to be a function's name is a type.
        (Form::Function { parameters, .. }, _)
            if matches!(tokens.at(parameters + 1), "*" | "&") =>
        {
            tokens.inside(parameters)
        }
        (Form::Function { .. }, _) => return Vec::from_iter(member.name),
        // The members of an anonymous struct or union are the class's own.
        (Form::Class { body }, _)
            if tokens.skip(body) + 1 == end && member.class_name(tokens).is_empty() =>
        {
            return names(tokens, body);
        }
        (Form::Class { body }, _) => tokens.skip(body)..end,
        // Only an enumeration's variables follow its braces.
        (_, "enum") => parts(tokens, member.range.clone())
            .find(|&index| tokens.at(index) == "{")
            .map_or(0..0, |body| tokens.skip(body)..end),
        (_, "struct" | "class" | "union") if head.len() == 2 => 0..0,
        _ => member.specifiers..end,
    };
    let name = |declarator| {
        up_to_name(tokens, declarator)
            .filter(|&index| tokens.is(index, Kind::Word) && tokens.at(index + 1) != "(")
            .last()
            // An unnamed bit-field ends with its type.
            .filter(|&index| !is_integer_type(tokens.at(index)))
    };
    split(tokens, declarators)
        .into_iter()
        .filter_map(name)
        .collect()
}

/// The parts of a declarator before its value, width or body.
fn up_to_name(tokens: &Tokens, range: Range<usize>) -> impl Iterator<Item = usize> {
    parts(tokens, range).take_while(|&index| !matches!(tokens.at(index), "=" | "{" | ":" | ";"))
}

fn is_integer_type(word: &str) -> bool {
    OTHER_INTEGERS.contains(&word) || matches!(word, "int" | "char" | "bool")
}
