//! Declares a property of the vector classes for each swizzle that the source uses.
//!
//! There are 680 swizzles, too many to declare them all. One of several components reads as a
//! `const` value, so that `v.xy[0] = 1` is an error rather than a write to a temporary.

use std::collections::BTreeSet;

use super::Edits;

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

/// The members that give a vector of this length the swizzle `name`, if that is one.
fn property(name: &str, length: usize) -> Option<String> {
    let components: Vec<_> = ["xyzw", "rgba"].iter().find_map(|letters| {
        name.chars()
            .map(|letter| {
                letters[..length]
                    .find(letter)
                    .map(|lane| &"xyzw"[lane..=lane])
            })
            .collect()
    })?;
    let count = components.len();
    let (value_type, getter, stores) = match components[..] {
        [only] if only != name => (
            "T".to_owned(),
            format!(
                "template <class Self> constexpr auto& __get_{name}(this Self&& self) {{ return self.{only}; }}"
            ),
            format!("{only} = value;"),
        ),
        _ if (2..=4).contains(&count) => (
            format!("vec<T, {count}>"),
            format!(
                "constexpr const vec<T, {count}> __get_{name}() const {{ return {{{}}}; }}",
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
    let (put, setter) = if components.iter().collect::<BTreeSet<_>>().len() == count {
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
