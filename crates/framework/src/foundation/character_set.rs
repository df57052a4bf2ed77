//! `NSCharacterSet`.

use super::Text;
use crate::bridge::{Builder, Id, Receiver, class};

pub enum CharacterSet {
    Where(fn(char) -> bool),
    Of(String),
}

impl CharacterSet {
    pub const WHITESPACE_AND_NEWLINES: Self = Self::Where(char::is_whitespace);

    pub fn contains(&self, character: char) -> bool {
        match self {
            Self::Where(test) => test(character),
            Self::Of(characters) => characters.contains(character),
        }
    }
}

fn is_newline(character: char) -> bool {
    matches!(character, '\n'..='\r' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

class!(NSCharacterSet holds CharacterSet, define);

fn define(class: &mut Builder<CharacterSet>) {
    use CharacterSet::{Of, Where};
    class.copies(|this: Id| this);
    class.class_method("whitespaceAndNewlineCharacterSet", |_: Receiver| {
        Id::new(CharacterSet::WHITESPACE_AND_NEWLINES)
    });
    class.class_method("whitespaceCharacterSet", |_: Receiver| {
        Id::new(Where(|it| it.is_whitespace() && !is_newline(it)))
    });
    class.class_method("newlineCharacterSet", |_: Receiver| {
        Id::new(Where(is_newline))
    });
    class.class_method(
        "characterSetWithCharactersInString:",
        |_: Receiver, text: Text| Id::new(Of(text.to_string())),
    );
    class.method("characterIsMember:", |this: &CharacterSet, unit: u16| {
        char::from_u32(unit.into()).is_some_and(|character| this.contains(character))
    });
}
