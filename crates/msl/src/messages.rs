//! Rewrites clang's messages in Metal's terms, and names the features that we lack.

use anymetal_ir::Unsupported;
use anymetal_reflect::{Location, Scalar};

use crate::left_out::Feature;
use crate::rewrite;

pub(crate) fn reword(text: &str, location: Option<&Location>) -> String {
    let line = location
        .and_then(|location| location.text.as_deref())
        .unwrap_or_default();
    // Clang's preprocessor takes only ASCII's spaces in a directive.
    let is_odd_space = |character: &char| character.is_whitespace() && !character.is_ascii();
    if let Some(space) = line
        .chars()
        .find(is_odd_space)
        .filter(|_| line.trim_start().starts_with('#'))
    {
        return format!(
            "{text}; this directive has U+{:04X} where it needs a plain space",
            u32::from(space)
        );
    }
    if text.starts_with("'annotate' attribute requires") {
        return "this attribute needs a constant expression; a function constant is not supported here".to_owned();
    }
    if text.starts_with("variable with 'loader_uninitialized' attribute cannot have") {
        return "this initialiser of a threadgroup variable is not supported; assign the values, and then wait at a barrier".to_owned();
    }
    if text.starts_with("variable with 'loader_uninitialized' attribute must have") {
        return "a threadgroup variable whose type has a default constructor of its own is not supported".to_owned();
    }
    let is_unknown = text.starts_with("use of undeclared") || text.starts_with("no member named");
    if is_unknown && text.split('\'').nth(1) == Some("printf") {
        return "Metal has no 'printf'; write os_log_default.log(\"x = %f\", x), from Metal 3.2 on"
            .to_owned();
    }
    // What `rewrite::left_out` cannot confine to a function spoils the library, and this says why.
    let words = text.split(|character: char| !character.is_alphanumeric() && character != '_');
    let feature = words
        .filter(|_| text.contains("metal::"))
        .find_map(Feature::of);
    let hint = feature.map(|feature| format!(": {}", feature.message()));
    in_metal_terms(text) + &hint.unwrap_or_default()
}

/// The message for a construct in a kernel's code, without the symbols of the LLVM text.
pub(crate) fn reword_unsupported(unsupported: &Unsupported) -> String {
    let text = unsupported.to_string();
    let symbol = text.split('`').nth(1).unwrap_or_default();
    let name = plain_name(symbol);
    if let Some(feature) = Feature::of_marker(name.as_deref().unwrap_or(symbol)) {
        return feature.message();
    }
    match name.as_deref() {
        Some("metal::__am_fragment_only") => {
            "only a fragment function can use derivatives or discard".to_owned()
        }
        Some(name) => in_metal_terms(&text.replace(symbol, name)),
        None => text,
    }
}

/// The name that the user gave to a symbol.
pub(crate) fn readable(symbol: &str) -> String {
    in_metal_terms(&plain_name(symbol).unwrap_or_else(|| symbol.to_owned()))
}

/// The qualified name at the start of a mangled symbol.
fn plain_name(symbol: &str) -> Option<String> {
    let mangled = symbol.strip_prefix("_Z")?;
    let mut rest = mangled.trim_start_matches(['N', 'K', 'H', 'L']);
    let mut names = Vec::new();
    while let Some(digits @ 1..) = rest.find(|character: char| !character.is_ascii_digit())
        && (names.is_empty() || mangled.starts_with('N'))
    {
        let name;
        (name, rest) = rest[digits..].split_at_checked(rest[..digits].parse().ok()?)?;
        names.push(name);
    }
    (!names.is_empty()).then(|| names.join("::"))
}

/// Spells types as Metal does.
pub(crate) fn in_metal_terms(text: &str) -> String {
    const SPELLINGS: &[(&str, &str)] = &[
        ("const __attribute__((address_space(4)))", "constant"),
        ("__attribute__((address_space(4)))", "constant"),
        ("__attribute__((address_space(1)))", "device"),
        ("__attribute__((address_space(3)))", "threadgroup"),
        ("__attribute__((address_space(7)))", "unsupported"),
        ("generic address space", "thread memory"),
        ("address space '1'", "device memory"),
        ("address space '3'", "threadgroup memory"),
        ("address space '4'", "constant memory"),
        ("address space '7'", "an unsupported address space"),
        // Clang names the argument's space first, whatever its words suggest.
        ("cannot bind reference in ", "cannot pass an object in "),
        (" memory to object in ", " memory as a reference to "),
        (
            "constraints not satisfied for alias template '__am_thread'",
            "it takes only thread memory",
        ),
        ("__am_types::", ""),
        (rewrite::RENAMED, ""),
        (rewrite::THIS, "this"),
        (rewrite::SELF, "*this"),
        ("__am_thread", "thread"),
        ("_Float16", "half"),
        ("__bf16", "bfloat"),
        ("unsigned char", "uchar"),
        ("unsigned short", "ushort"),
        ("unsigned int", "uint"),
        ("unsigned long", "ulong"),
    ];
    let mut text = SPELLINGS
        .iter()
        .fold(text.to_owned(), |text, (from, to)| text.replace(from, to));
    if text.contains("vec<") {
        for (scalar, length) in Scalar::ALL
            .iter()
            .flat_map(|scalar| (2..=4).map(|length| (scalar.name(), length)))
        {
            text = text.replace(
                &format!("vec<{scalar}, {length}>"),
                &format!("{scalar}{length}"),
            );
        }
    }
    with_thread_space(&without_redundant_aliases(&text))
}

/// Writes `thread` in the quoted types for which clang writes no address space.
fn with_thread_space(text: &str) -> String {
    // A template's parameter may bring its own.
    if text.contains("could not match") {
        return text.to_owned();
    }
    let parts = Vec::from_iter(text.split('\''));
    let compares_spaces =
        text.starts_with("binding reference") && text.ends_with("changes address space");
    let spelled = parts.iter().enumerate().map(|(index, part)| {
        let is_space = |word| {
            matches!(
                word,
                "thread" | "device" | "threadgroup" | "constant" | "unsupported"
            )
        };
        let lacks_space = index % 2 == 1
            && (part.ends_with(" *") || part.ends_with(" &") || compares_spaces)
            && !part.split([' ', '<']).any(is_space)
            // So may an alias.
            && parts.get(index + 1).is_some_and(|next| *next != " (aka ");
        if lacks_space {
            format!("thread {part}")
        } else {
            (*part).to_owned()
        }
    });
    Vec::from_iter(spelled).join("'")
}

/// Drops the second half of `'uint' (aka 'uint')`.
fn without_redundant_aliases(text: &str) -> String {
    let mut parts = text.split(" (aka ");
    let mut result = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match part.split_once("')") {
            Some((alias, rest)) if result.ends_with(&format!("{alias}'")) => result.push_str(rest),
            _ => result.extend([" (aka ", part]),
        }
    }
    result
}
