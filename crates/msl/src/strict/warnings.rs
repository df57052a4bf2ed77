//! The refusals that clang finds itself, as warnings.

use anymetal_reflect::Severity;

use super::{Refusals, Rule};
use crate::diagnostics::Message;
use crate::messages::in_metal_terms;
use crate::rewrite::Rendered;

/// These turn the warnings on. A source's own pragmas can turn them off, as they can on a Mac.
pub(crate) const FLAGS: &[&str] = &[
    "-Wno-error=c++11-narrowing",
    "-Wpre-c++17-compat",
    "-Wzero-length-array",
];

/// Metal is C++14 before this version. Clang takes most of C++17 there, as an extension.
const CPP17: u32 = 400;

const NARROWING: &str = "cannot be narrowed";
const BEFORE_CPP17: &str = "incompatible with C++ standards before C++17";
const EMPTY_ARRAY: &str = "zero size arrays";

/// Takes the warnings that [`FLAGS`] turn on out of `messages`, with their notes.
pub(crate) fn take(refusals: &mut Refusals, messages: &mut Vec<Message>, rendered: &Rendered) {
    let mut is_taken = false;
    messages.retain(|message| {
        if message.severity != Severity::Note {
            is_taken = message.severity == Severity::Warning
                && [NARROWING, BEFORE_CPP17, EMPTY_ARRAY]
                    .iter()
                    .any(|it| message.text.contains(it));
            let place = message.place.as_ref().filter(|_| is_taken);
            if let Some((token, _)) = place.and_then(|place| rendered.token_at(place.point)) {
                add(refusals, token, message.text);
            }
        }
        !is_taken
    });
}

fn add(refusals: &mut Refusals, token: usize, text: &str) {
    if text.contains(NARROWING) {
        let message = format!(
            "a narrowing conversion ({}); add a cast",
            in_metal_terms(text)
        );
        refusals.add(Rule::Narrowing, token, message);
    } else if text.contains(EMPTY_ARRAY) {
        let message = "an array of length zero; give it at least one element";
        refusals.add(Rule::ForbiddenCpp, token, message);
    } else if text.starts_with("class template argument deduction") {
        refusals.add_if_before(CPP17, token, "a class template without its arguments");
    } else if text.starts_with("non-type template parameters declared with") {
        refusals.add_if_before(CPP17, token, "'auto' as the type of a template's parameter");
    }
}
