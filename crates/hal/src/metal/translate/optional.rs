//! Finds the parameters that a function constant can switch off.
//!
//! Apple's reflection says only whether a parameter is used, which does not tell one that is
//! switched off, and so takes no positional argument, from one that the kernel merely ignores.

use std::collections::BTreeSet;

use super::scan;

/// The names that carry `[[function_constant(...)]]` anywhere in `text`.
pub fn names(text: &str) -> BTreeSet<String> {
    let code: Vec<String> = scan::lines(text)
        .into_iter()
        .map(|line| line.code)
        .collect();
    let code = code.join(" ");
    let mut names = BTreeSet::new();
    let (mut rest, mut name) = (&*code, "");
    while let Some((before, after)) = rest.split_once("[[") {
        let (attributes, after) = after.split_once("]]").unwrap_or((after, ""));
        // Several lists of attributes may follow one name.
        if !before.trim().is_empty() {
            name = tokens(before).next_back().unwrap_or_default();
        }
        if tokens(attributes).any(|token| token == "function_constant") {
            names.insert(name.to_owned());
        }
        rest = after;
    }
    names
}

fn tokens(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric() && character != '_')
        .filter(|token| !token.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_with_the_attribute_are_found() {
        let source = "kernel void f(device float* x [[buffer(0)]], // old [[function_constant(on)]]
            device float* bias [[buffer(1), function_constant(on)]], device float* mask [[buffer(2)]]
            /* why */ [[ function_constant(on) ]], uint i [[thread_position_in_grid]]) {}";
        assert_eq!(Vec::from_iter(names(source)), ["bias", "mask"]);
    }
}
