//! Declares a property of the vector classes for each swizzle that the source uses.
//!
//! There are 680 swizzles, too many to declare them all. One of several components reads as a
//! `const` value, so that `v.xy[0] = 1` is an error rather than a write to a temporary.

use std::collections::BTreeSet;

use super::Edits;
use super::expression::postfix_start;

pub(super) fn declare(edits: &mut Edits) {
    let tokens = edits.tokens;
    let live = || (0..tokens.len()).filter(|&index| !edits.is_omitted(index));
    let members: BTreeSet<_> = live()
        .filter(|&index| matches!(tokens.before(index), "." | "->"))
        .map(|index| tokens.at(index))
        .collect();
    let placeholders: Vec<_> = live()
        .filter(|&index| tokens.at(index) == "__am_swizzles")
        .collect();
    for index in placeholders {
        let length = tokens.at(index + 2).parse().unwrap_or(0);
        edits.erase(index..index + 4);
        edits.replace(
            index,
            members
                .iter()
                .filter_map(|name| property(name, length))
                .collect::<String>(),
        );
    }
}

/// Gives `decltype(v.x)` the type that it has for Apple's vectors, which is a reference if `v` is a
/// variable. Returns whether the source has any such.
pub(super) fn declare_types(edits: &mut Edits) -> bool {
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

/// The components that `name` selects from a vector of this length, if it is a swizzle.
fn components(name: &str, length: usize) -> Option<Vec<&'static str>> {
    ["xyzw", "rgba"].iter().find_map(|letters| {
        name.chars()
            .map(|letter| {
                letters
                    .get(..length)?
                    .find(letter)
                    .map(|lane| &"xyzw"[lane..=lane])
            })
            .collect()
    })
}

fn repeats(components: &[&str]) -> bool {
    components.iter().collect::<BTreeSet<_>>().len() < components.len()
}

/// The members that give a vector of this length the swizzle `name`, if that is one.
fn property(name: &str, length: usize) -> Option<String> {
    let components = components(name, length)?;
    let count = components.len();
    let (value_type, getter, stores) = match components[..] {
        [only] if only != name => (
            "T".to_owned(),
            format!(
                "template <class Self> __attribute__((abi_tag(\"__am_component\"))) constexpr auto& __get_{name}(this Self&& self) {{ return self.{only}; }}"
            ),
            format!("{only} = value;"),
        ),
        _ if (2..=4).contains(&count) => (
            format!("vec<T, {count}>"),
            format!(
                "constexpr const vec<T, {count}> __get_{name}() const {{ return vec<T, {count}>({}); }}",
                components.join(", ")
            ),
            components
                .iter()
                .zip("xyzw".chars())
                .map(|(to, from)| format!("{to} = value.{from};"))
                .collect(),
        ),
        _ => return None,
    };
    let (put, setter) = if !repeats(&components) {
        (
            format!(", put = __put_{name}"),
            format!(
                "constexpr {value_type} __put_{name}({value_type} value) {{ {stores} return value; }}"
            ),
        )
    } else {
        Default::default()
    };
    Some(format!(
        "{getter} {setter} __declspec(property(get = __get_{name}{put})) {value_type} {name};"
    ))
}
