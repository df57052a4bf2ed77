//! Finds one end of an expression, given the other.

use super::declaration::skip_part;
use crate::tokens::{Kind, Tokens};

/// The name and the `(` of a call such as `metal::max<int>(a, b)`, given its first token.
pub(crate) fn callee(tokens: &Tokens, start: usize) -> Option<(usize, usize)> {
    let mut name = start + usize::from(tokens.at(start) == "::");
    while tokens.at(skip_part(tokens, name)) == "::" {
        name = skip_part(tokens, name) + 1;
    }
    let open = skip_part(tokens, name);
    (tokens.is(name, Kind::Word) && tokens.at(open) == "(").then_some((name, open))
}

/// The first token of a name such as `Base<T>::get`, given its last.
pub(crate) fn qualified_start(tokens: &Tokens, name: usize) -> usize {
    let mut start = name;
    while tokens.before(start) == "::" {
        let mut earlier = (0..start - 1)
            .rev()
            .take_while(|&index| !matches!(tokens.at(index), ";" | "{" | "}"));
        match earlier
            .find(|&index| tokens.is(index, Kind::Word) && skip_part(tokens, index) == start - 1)
        {
            Some(scope) if !matches!(tokens.at(scope), "return" | "else") => start = scope,
            _ => return start - 1,
        }
    }
    start
}

/// The first token of an expression such as `a.b[i]` or `(*p).c`, which ends before `end`.
pub(crate) fn postfix_start(tokens: &Tokens, end: usize) -> usize {
    let mut start = end;
    loop {
        let last = start.wrapping_sub(1);
        let is_group = matches!(tokens.at(last), "]" | ")") && tokens.partner(last) < last;
        if is_group {
            start = tokens.partner(last);
            let is_called = tokens.is(start.wrapping_sub(1), Kind::Word)
                && !matches!(tokens.before(start), "return" | "else" | "do");
            if tokens.at(start) == "[" || is_called || tokens.before(start) == "]" {
                continue;
            }
            // This follows a cast or template arguments, whose start is ambiguous.
            return if tokens.before(start) == ">" {
                end
            } else {
                start
            };
        }
        if !tokens.is(last, Kind::Word) {
            return end;
        }
        start = qualified_start(tokens, last);
        if !matches!(tokens.before(start), "." | "->") {
            return start;
        }
        start -= 1;
    }
}
