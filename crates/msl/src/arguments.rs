//! Finds the types of the arguments of calls that have no best overload. Clang's errors leave them
//! out, and its notes are on our library's templates, which would only confuse.
//!
//! Each argument is wrapped in a deprecated template, and the source is compiled once more. The
//! warnings that come before each error then spell the types, for that instantiation.

use std::ops::Range;

use anymetal_reflect::Severity;
use rustc_hash::FxHashMap;

use crate::diagnostics::{MAX_REPORTED, Message};
use crate::rewrite::declaration::split;
use crate::rewrite::expression::callee;
use crate::rewrite::{Edits, Rendered};

/// Turns those warnings on.
pub(crate) const FLAG: &str = "-Wdeprecated-declarations";

const WRAPPER: (&str, &str) = ("__am_argument(", ")");

/// The failed calls, each by the token of its error, with its arguments.
pub(crate) struct Probe(FxHashMap<usize, Vec<Range<usize>>>);

impl Probe {
    /// Wraps the arguments of the calls that failed, if there are any.
    pub fn insert(edits: &mut Edits, messages: &[Message], rendered: &Rendered) -> Option<Self> {
        let (tokens, mut calls) = (edits.tokens, FxHashMap::default());
        let failed = messages
            .iter()
            .filter_map(|message| failed_call(message, rendered));
        for token in failed.filter(|&token| !tokens.is_library(token)) {
            let Some((_, open)) = callee(tokens, token).filter(|_| calls.len() < MAX_REPORTED)
            else {
                continue;
            };
            let arguments = split(tokens, tokens.inside(open));
            let has_type = |it: &Range<usize>| {
                !it.is_empty() && tokens.at(it.start) != "{" && tokens.before(it.end) != "..."
            };
            if arguments.iter().all(has_type) {
                calls.insert(token, arguments);
            }
        }
        let mut arguments = Vec::from_iter(calls.values().flatten());
        // Inner ones first, since each insertion goes outside the earlier ones.
        arguments.sort_by_key(|argument| argument.len());
        for argument in arguments {
            edits.wrap(argument.clone(), WRAPPER);
        }
        (!calls.is_empty()).then_some(Self(calls))
    }

    /// Gives the errors of the first run the types that the second one shows.
    pub fn annotate(
        &self,
        (messages, rendered): (&mut [Message], &Rendered),
        (probed, probed_text): (&[Message], &Rendered),
    ) {
        let spelled = |message: &Message| {
            Some((token_of(message, probed_text)?, wrapped_type(message.text)?))
        };
        // In a declaration, clang holds its warnings back until after the error. So each argument
        // starts with the first type that it ever has.
        let mut latest = FxHashMap::from_iter(probed.iter().rev().filter_map(spelled));
        let mut lists: FxHashMap<usize, Vec<Option<String>>> = FxHashMap::default();
        for message in probed {
            if let Some((token, arguments)) =
                failed_call(message, probed_text).and_then(|token| self.0.get_key_value(&token))
            {
                let types = arguments
                    .iter()
                    .map(|argument| latest.get(&argument.start).cloned());
                let list = types
                    .collect::<Option<Vec<_>>>()
                    .map(|types| types.join(", "));
                lists.entry(*token).or_default().push(list);
            } else {
                latest.extend(spelled(message));
            }
        }
        lists.values_mut().for_each(|each| each.reverse());
        for message in messages {
            let list =
                failed_call(message, rendered).and_then(|token| lists.get_mut(&token)?.pop());
            message.arguments = list.flatten();
        }
    }
}

fn token_of(message: &Message, rendered: &Rendered) -> Option<usize> {
    Some(rendered.token_at(message.place.as_ref()?.point)?.0)
}

fn failed_call(message: &Message, rendered: &Rendered) -> Option<usize> {
    let text = message.text;
    let has_no_overload = text.starts_with("no matching ")
        || text.starts_with("call to ") && text.ends_with("is ambiguous");
    token_of(message, rendered).filter(|_| message.severity == Severity::Error && has_no_overload)
}

/// The type in the wrapper's warning, in quotes, and without the `&` that marks an lvalue.
fn wrapped_type(text: &str) -> Option<String> {
    let spelled = text
        .strip_prefix("'__am_argument<")?
        .strip_suffix(">' is deprecated")?;
    Some(format!(
        "'{}'",
        spelled.trim_end_matches([' ', '&']).replace(" (&)", "")
    ))
}
