//! Refuses the names that source may not use: the compiler's own, and those with invisible
//! characters.
//!
//! **Needs** nothing.
//!
//! **Leaves** the tokens as they are. No name, symbol or annotation of the user's can collide with
//! one that starts with [`PREFIX`], or with an LLVM intrinsic.

use super::TokenMessage;
use crate::tokens::{Kind, Tokens};

/// How the compiler's operations and the rewriter's helpers begin.
pub(crate) const PREFIX: &str = "__am_";

/// What gives a declaration a symbol or an annotation of the source's choosing.
const TAKES_SYMBOL: [&str; 5] = ["asm", "alias", "weakref", "ifunc", "annotate"];

pub(super) fn check(tokens: &Tokens) -> Result<(), TokenMessage> {
    for index in tokens.user_code() {
        let text = tokens.at(index);
        let reserved = match tokens.list[index].kind {
            Kind::Word | Kind::Number if !text.is_ascii() => {
                if let Some(hidden) = text.chars().find(|character| is_invisible(*character)) {
                    let message = format!(
                        "the invisible character U+{:04X} is in this name",
                        u32::from(hidden)
                    );
                    return Err(TokenMessage::new(index, message));
                }
                text.starts_with(PREFIX).then(|| text.to_owned())
            }
            Kind::Word
                if TAKES_SYMBOL.contains(&text.trim_matches('_'))
                    && tokens.at(index + 1) == "(" =>
            {
                reserved_symbol(tokens, index + 1)
            }
            Kind::Word => text.starts_with(PREFIX).then(|| text.to_owned()),
            Kind::Directive => text
                .split(|character: char| !character.is_alphanumeric() && character != '_')
                .find(|word| word.starts_with(PREFIX))
                .map(str::to_owned),
            _ => None,
        };
        if let Some(name) = reserved {
            return Err(TokenMessage::new(
                index,
                format!("the name '{name}' is reserved for the compiler"),
            ));
        }
    }
    Ok(())
}

/// The symbol that the strings after `open` spell, if it is, or with escapes could be, reserved.
fn reserved_symbol(tokens: &Tokens, open: usize) -> Option<String> {
    let strings = (open + 1..).take_while(|&index| tokens.is(index, Kind::Quoted));
    let symbol: String = strings
        .map(|index| tokens.at(index).trim_matches('"'))
        .collect();
    // An inline assembly statement names no symbol. The reader refuses it, but only in kernels that
    // reach it.
    let is_statement = matches!(tokens.before(open - 1), ";" | "{" | "}");
    let is_hidden = symbol.contains(['\\', '"']) && !is_statement;
    (symbol.contains(PREFIX) || symbol.starts_with("llvm.") || is_hidden).then_some(symbol)
}

fn is_invisible(character: char) -> bool {
    matches!(character, '\u{AD}' | '\u{180E}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{2069}' | '\u{FEFF}')
}
