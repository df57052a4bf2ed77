//! `NSScanner`, for strings.

use super::Text;
use super::character_set::CharacterSet;
use crate::bridge::{Builder, Id, Out, class};
use crate::locks::Locked;
use crate::runtime::Object;

#[derive(Clone, Default)]
pub struct Scanner {
    text: String,
    position: usize,
    skipped: Option<Id<CharacterSet>>,
}

impl Scanner {
    /// What is left after the characters to be skipped.
    fn rest(&self) -> &str {
        let is_skipped = |character| {
            self.skipped
                .as_ref()
                .is_some_and(|set| set.contains(character))
        };
        self.text[self.position..].trim_start_matches(is_skipped)
    }

    /// Takes as many bytes as `measure` says, unless that is none.
    fn scan(&mut self, result: Out<*mut Object>, measure: impl FnOnce(&str) -> usize) -> bool {
        let (rest, start) = (self.rest(), self.text.len() - self.rest().len());
        let length = measure(rest);
        if length > 0 {
            result.set_object(|| Some(Text::new(&rest[..length]).frozen()));
            self.position = start + length;
        }
        length > 0
    }
}

class!(NSScanner holds Locked<Scanner>, define);

/// As on a Mac, a scanner ignores case.
fn define(class: &mut Builder<Locked<Scanner>>) {
    type This = Locked<Scanner>;
    class.allocatable();
    class.constructor("initWithString:", "scannerWithString:", |text: Text| {
        let skipped = Some(Id::new(CharacterSet::WHITESPACE_AND_NEWLINES));
        Locked::new(Scanner {
            text: text.to_string(),
            position: 0,
            skipped,
        })
    });
    class.property("charactersToBeSkipped", |it| &mut it.skipped);
    class.method("isAtEnd", |this: &This| this.lock().rest().is_empty());
    class.method(
        "scanString:intoString:",
        |this: &This, expected: Text, result: Out<*mut Object>| {
            let matches = |start: &&str| start.eq_ignore_ascii_case(&expected);
            this.lock().scan(result, |rest| {
                rest.get(..expected.len())
                    .filter(matches)
                    .map_or(0, str::len)
            })
        },
    );
    class.method(
        "scanUpToString:intoString:",
        |this: &This, stop: Text, result: Out<*mut Object>| {
            this.lock().scan(result, |rest| {
                rest.to_ascii_lowercase()
                    .find(&stop.to_ascii_lowercase())
                    .unwrap_or(rest.len())
            })
        },
    );
}
