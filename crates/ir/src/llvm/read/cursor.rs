//! The tokens of one statement.

use std::str::FromStr;

use super::Result;
use crate::Unsupported;

/// A place in a statement. A token is a word, with any sigil and quoted part, or one other
/// character; past the end it is empty.
#[derive(Clone)]
pub struct Cursor<'t> {
    rest: &'t str,
}

impl<'t> Cursor<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { rest: text }
    }

    pub fn rest(&self) -> &'t str {
        self.rest
    }

    pub fn next(&mut self) -> &'t str {
        let text = self.rest.trim_ascii_start();
        let bytes = text.as_bytes();
        let mut end = usize::from(matches!(bytes.first(), Some(b'%' | b'@' | b'!' | b'#')));
        let in_word = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_.$-+".contains(byte);
        end += bytes[end..].iter().take_while(in_word).count();
        if bytes.get(end) == Some(&b'"') {
            end = text[end + 1..]
                .find('"')
                .map_or(text.len(), |at| end + at + 2);
        } else if end == 0 {
            end = text.chars().next().map_or(0, char::len_utf8);
        }
        self.rest = &text[end..];
        &text[..end]
    }

    pub fn peek(&self) -> &'t str {
        self.clone().next()
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let mut ahead = self.clone();
        let found = ahead.next() == token;
        if found {
            *self = ahead;
        }
        found
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) {
            Ok(())
        } else {
            Err(self.unexpected())
        }
    }

    pub fn number<T: FromStr>(&mut self) -> Result<T> {
        let start = self.clone();
        self.next().parse().map_err(|_| start.unexpected())
    }

    /// Takes a comma that another operand follows, but not one before metadata or `align`.
    pub fn eat_operand_comma(&mut self) -> bool {
        let mut ahead = self.clone();
        let follows = ahead.eat(",") && !ahead.peek().starts_with('!') && ahead.peek() != "align";
        follows && self.eat(",")
    }

    /// Skips a parenthesised group, if one is next.
    pub fn skip_group(&mut self) {
        let mut depth = usize::from(self.eat("("));
        while depth > 0 {
            match self.next() {
                "(" => depth += 1,
                ")" => depth -= 1,
                "" => return,
                _ => {}
            }
        }
    }

    /// The token after the first `key`, from here on.
    pub fn after(&self, key: &str) -> Option<&'t str> {
        let mut ahead = self.clone();
        loop {
            match ahead.next() {
                "" => return None,
                token if token == key => {
                    ahead.eat(":");
                    return Some(ahead.next());
                }
                _ => {}
            }
        }
    }

    pub fn unexpected(&self) -> Unsupported {
        let text: String = self.rest.trim().chars().take(60).collect();
        Unsupported::new(format!("the LLVM text `{text}`"))
    }
}

/// A name without its sigil and quotes.
pub fn bare(token: &str) -> &str {
    token.trim_start_matches(['%', '@']).trim_matches('"')
}

/// The bytes of a quoted string.
pub fn unescape(token: &str) -> Vec<u8> {
    let quoted = token.split('"').nth(1).unwrap_or_default().as_bytes();
    let mut bytes = Vec::with_capacity(quoted.len());
    let mut rest = quoted;
    while let [first, tail @ ..] = rest {
        let hex = tail.get(..2).and_then(|digits| str::from_utf8(digits).ok());
        let (byte, used) = match (first, hex.and_then(|hex| u8::from_str_radix(hex, 16).ok())) {
            (b'\\', Some(byte)) => (byte, 3),
            (b'\\', None) => (b'\\', 2),
            _ => (*first, 1),
        };
        bytes.push(byte);
        rest = rest.get(used..).unwrap_or_default();
    }
    bytes
}
