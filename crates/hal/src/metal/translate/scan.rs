//! Reads just enough of unprocessed source to find its directives.

/// One logical line: physical lines joined by backslashes or by a comment that spans them.
pub(super) struct Line<'a> {
    /// The number of its first physical line, counted from one.
    pub(super) number: u32,
    pub(super) physical: Vec<&'a str>,
    /// Its text with a space for each comment.
    pub(super) code: String,
}

impl Line<'_> {
    /// The name and operand of its preprocessor directive, if it is one.
    pub(super) fn directive(&self) -> Option<(&str, &str)> {
        let text = self.code.trim().strip_prefix('#')?.trim_start();
        let (name, operand) = text.split_at(
            text.find(|character: char| !character.is_alphabetic())
                .unwrap_or(text.len()),
        );
        Some((name, operand.trim()))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Code,
    LineComment,
    BlockComment,
    Quoted(char),
}

pub(super) fn lines(text: &str) -> Vec<Line<'_>> {
    let mut lines: Vec<Line<'_>> = Vec::new();
    let (mut state, mut continues) = (State::Code, false);
    for (number, physical) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
        let line = match lines.last_mut() {
            Some(line) if continues => line,
            _ => lines.push_mut(Line {
                number,
                physical: Vec::new(),
                code: String::new(),
            }),
        };
        line.physical.push(physical);
        let spliced = physical.trim_end().strip_suffix('\\');
        state = strip_comments(spliced.unwrap_or(physical), state, &mut line.code);
        continues = spliced.is_some() || state == State::BlockComment;
        if !continues {
            state = State::Code;
        }
    }
    lines
}

fn strip_comments(text: &str, mut state: State, code: &mut String) -> State {
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        let mut is_followed_by = |expected| characters.next_if_eq(&expected).is_some();
        state = match (state, character) {
            (State::Code, '/') if is_followed_by('/') => State::LineComment,
            (State::Code, '/') if is_followed_by('*') => State::BlockComment,
            (State::BlockComment, '*') if is_followed_by('/') => {
                code.push(' ');
                State::Code
            }
            (State::BlockComment | State::LineComment, _) => state,
            (State::Quoted(_), '\\') => {
                code.push(character);
                code.extend(characters.next());
                state
            }
            (State::Code | State::Quoted(_), _) => {
                // A quote after a digit separates digits.
                let opens = character == '"'
                    || character == '\'' && !code.ends_with(|last: char| last.is_ascii_hexdigit());
                code.push(character);
                match state {
                    State::Code if opens => State::Quoted(character),
                    State::Quoted(quote) if quote == character => State::Code,
                    _ => state,
                }
            }
        };
    }
    state
}
