//! Declares a property of the vector classes for each swizzle that the source uses.
//!
//! There are 680 swizzles, too many to declare them all. One of several components reads as a
//! `const` value, so that `v.xy[0] = 1` is an error rather than a write to a temporary.
//!
//! ```text
//! v.zx    adds    __declspec(property(get = __get_zx, put = __put_zx)) vec<T, 2> zx;
//! ```
//!
//! **Needs** `prune_library` first, so that omitted code asks for none.
//!
//! **Leaves** properties in place of each `__am_swizzles(n)` of `detail/vector.h`. A swizzle that
//! repeats a component has no setter.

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

/// The components that `name` selects from a vector of this length, if it is a swizzle.
pub(super) fn components(name: &str, length: usize) -> Option<Vec<&'static str>> {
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

pub(super) fn repeats(components: &[&str]) -> bool {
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
