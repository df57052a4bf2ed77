//! Gives `decltype(v.x)` the type that it has for Apple's built-in vectors, which is a reference if
//! `v` is a variable. For our classes it would be the member's own type.
//!
//! ```text
//! decltype(v.x)    becomes    __am_component_type<decltype((v)), decltype(v.x), false>
//! ```
//!
//! **Needs** `lexical` first, since it copies the operand's rewritten text.
//!
//! **Leaves** the type of any other class's member as it was. If the result does not compile,
//! `clang::compile` tries again without this rewrite.

use super::Edits;
use super::expression::postfix_start;
use super::swizzles::{components, repeats};

/// Returns whether the source has any such `decltype`.
pub(super) fn rewrite(edits: &mut Edits) -> bool {
    let tokens = edits.tokens;
    let mut is_any = false;
    for keyword in tokens
        .user_code()
        .filter(|&index| tokens.at(index) == "decltype")
    {
        let mut operand = tokens.inside(keyword + 1);
        let close = operand.end;
        while tokens.at(operand.start) == "(" && tokens.skip(operand.start) == operand.end {
            operand = tokens.inside(operand.start);
        }
        let name = operand.end - 1;
        let dereference = match tokens.before(name) {
            "." => "",
            "->" => "*",
            _ => continue,
        };
        let Some(components) = components(tokens.at(name), 4).filter(|all| all.len() <= 4) else {
            continue;
        };
        if postfix_start(tokens, operand.end) == operand.start && !edits.is_replaced(keyword) {
            let object = edits.text(operand.start..name - 1);
            edits.replace(
                keyword,
                format!("__am_component_type<decltype(({dereference}({object}))), decltype"),
            );
            edits.replace(close, format!("), {}>", repeats(&components)));
            is_any = true;
        }
    }
    is_any
}
