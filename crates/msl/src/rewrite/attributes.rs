//! Turns Metal's attributes into annotations, which clang evaluates and writes to the LLVM text.
//!
//! All annotations are on functions. Those for a parameter start with its position. A variable at
//! program scope becomes an external symbol, described by an empty function with one parameter.

use std::ops::Range;

use anymetal_reflect::BuiltIn;

use super::Edits;
use super::declaration::{Declaration, Form, is_attribute, parts, split};
use crate::tokens::{Kind, Tokens};

/// How the name of a parameter's annotation begins.
pub(crate) const PARAMETER: &str = "parameter.";
/// The annotation that gives the symbol of the variable which a function describes.
pub(crate) const GLOBAL: &str = "global";
/// Added to a function constant's name and symbol for the flag that says whether it is set.
pub(crate) const DEFINED_SUFFIX: &str = "__am_defined";

const STANDARD: &[&str] = &[
    "clang",
    "gnu",
    "fallthrough",
    "maybe_unused",
    "nodiscard",
    "noreturn",
    "deprecated",
    "likely",
    "unlikely",
];
const ON_FUNCTIONS: &[&str] = &[
    "kernel",
    "host_name",
    "max_total_threads_per_threadgroup",
    "required_threads_per_threadgroup",
];
const WITH_INDEX: &[&str] = &["buffer", "threadgroup", "texture", "sampler"];

struct Attribute<'t> {
    name: &'t str,
    token: usize,
    arguments: Range<usize>,
}

/// The attributes in the `[[...]]` that starts at `open`.
fn group(tokens: &Tokens, open: usize) -> impl Iterator<Item = Attribute<'_>> {
    split(tokens, tokens.inside(open + 1))
        .into_iter()
        .filter(|item| !item.is_empty())
        .map(|item| {
            let token = if tokens.at(item.start) == "metal" {
                item.start + 2
            } else {
                item.start
            };
            let arguments = if tokens.at(token + 1) == "(" {
                tokens.inside(token + 1)
            } else {
                token..token
            };
            Attribute {
                name: tokens.at(token),
                token,
                arguments,
            }
        })
}

/// The attributes of Metal's own in a range, outside any brackets.
fn within(tokens: &Tokens, range: Range<usize>) -> impl Iterator<Item = Attribute<'_>> {
    parts(tokens, range)
        .filter(|&index| is_attribute(tokens, index))
        .flat_map(|open| group(tokens, open))
        .filter(|attribute| !STANDARD.contains(&attribute.name))
}

/// Whether clang understands all of the `[[...]]` that starts at `open`.
pub(super) fn is_standard(tokens: &Tokens, open: usize) -> bool {
    group(tokens, open).all(|attribute| STANDARD.contains(&attribute.name))
}

/// Graphics functions are left out, since they cannot be run and use a library that we lack.
pub(super) fn is_graphics_function(tokens: &Tokens, declaration: &Declaration) -> bool {
    let head = declaration.specifiers..declaration.name.unwrap_or(0);
    let mut words = parts(tokens, head.clone()).map(|index| tokens.at(index));
    (matches!(declaration.form, Form::Function { .. })
        || declaration.specifiers > declaration.range.start)
        && (words.any(|word| matches!(word, "vertex" | "fragment"))
            || within(tokens, head).any(|attribute| {
                matches!(
                    attribute.name,
                    "vertex" | "fragment" | "mesh" | "object" | "intersection"
                )
            }))
}

/// The C++ for an expression in an attribute.
pub(super) fn expression(tokens: &Tokens, range: Range<usize>) -> String {
    match range
        .clone()
        .find(|&index| tokens.at(index) == "is_function_constant_defined")
    {
        Some(call) if tokens.skip(call + 1) <= range.end => format!(
            "{} ({}{DEFINED_SUFFIX}) {}",
            tokens.join(range.start..call),
            tokens.join(tokens.inside(call + 1)),
            expression(tokens, tokens.skip(call + 1)..range.end)
        ),
        _ => tokens.join(range),
    }
}

fn annotation(name: &str, arguments: &[&str]) -> String {
    let arguments: String = arguments
        .iter()
        .filter(|text| !text.is_empty())
        .flat_map(|text| [", ", text])
        .collect();
    format!("__attribute__((annotate(\"{name}\"{arguments})))")
}

/// Annotates a declaration at namespace scope.
pub(super) fn annotate(edits: &mut Edits, declaration: &Declaration) {
    let tokens = edits.tokens;
    let head = declaration.specifiers..declaration.range.end;
    let mut annotations = String::new();
    for index in parts(
        tokens,
        declaration.specifiers..declaration.name.unwrap_or(0),
    ) {
        if tokens.at(index) == "kernel" {
            edits.replace(index, "");
            annotations += &annotation("kernel", &[]);
        }
    }
    for attribute in
        within(tokens, head.clone()).filter(|attribute| ON_FUNCTIONS.contains(&attribute.name))
    {
        annotations += &annotation(attribute.name, &[&tokens.join(attribute.arguments)]);
    }
    let mut conditions = String::new();
    if let Form::Function { parameters, .. } = declaration.form {
        for (position, parameter) in split(tokens, tokens.inside(parameters))
            .into_iter()
            .enumerate()
        {
            for attribute in within(tokens, parameter) {
                annotations += &parameter_annotation(tokens, &attribute, position, &mut conditions);
            }
        }
    } else if declaration.form == Form::Other {
        variables(edits, head.clone());
    }
    if !annotations.is_empty() {
        // Standard attributes must come first.
        let first = parts(tokens, head).find(|&index| !is_attribute(tokens, index));
        edits.insert_before(first.unwrap_or(declaration.specifiers), &annotations);
    }
    if !conditions.is_empty() {
        edits.insert_before(declaration.range.start, &conditions);
    }
}

/// A condition is not constant, so it becomes a function, which is appended to `conditions`.
fn parameter_annotation(
    tokens: &Tokens,
    attribute: &Attribute,
    position: usize,
    conditions: &mut String,
) -> String {
    let mut arguments = expression(tokens, attribute.arguments.clone());
    if attribute.name == "function_constant" {
        let function = format!("__am_condition_{}", attribute.token);
        *conditions += &format!("bool {function}() {{ return bool({arguments}); }}");
        arguments = format!("&{function}");
    } else if !WITH_INDEX.contains(&attribute.name) {
        arguments.clear();
    }
    annotation(
        &format!("{PARAMETER}{}", attribute.name),
        &[&position.to_string(), &arguments],
    )
}

/// Declares the function constants, built-ins and resources among variables at program scope.
fn variables(edits: &mut Edits, declaration: Range<usize>) {
    let tokens = edits.tokens;
    let semicolon = declaration.end - 1;
    let mut descriptions = String::new();
    for declarator in split(tokens, declaration.start..semicolon) {
        let attributes: Vec<_> = within(tokens, declarator.clone()).collect();
        let is_input = |attribute: &Attribute| {
            WITH_INDEX.contains(&attribute.name) || BuiltIn::from_name(attribute.name).is_some()
        };
        let is_input = attributes.iter().any(is_input);
        let index = attributes
            .iter()
            .find(|attribute| attribute.name == "function_constant" && !is_input);
        let name = parts(tokens, declarator.clone())
            .filter(|&index| tokens.is(index, Kind::Word))
            .last();
        let Some(name) = name.filter(|_| is_input || index.is_some()) else {
            continue;
        };
        let (symbol, name) = (format!("__am_global_{name}"), tokens.at(name));
        edits.insert_after(declarator.end - 1, &format!("asm(\"{symbol}\")"));
        let mut annotations = annotation(GLOBAL, &[&format!("\"{symbol}\"")]);
        let mut data_type = format!("decltype({name})");
        if let Some(index) = index {
            descriptions += &format!(
                "extern const bool {name}{DEFINED_SUFFIX} asm(\"{symbol}{DEFINED_SUFFIX}\");"
            );
            annotations += &annotation(index.name, &[&tokens.join(index.arguments.clone())]);
            data_type = format!("__am_plain<{data_type}>");
        } else {
            for attribute in &attributes {
                annotations += &parameter_annotation(tokens, attribute, 0, &mut descriptions);
            }
        }
        descriptions += &format!(
            "{annotations} __attribute__((used)) void {symbol}_description({data_type} {name}) {{}}"
        );
    }
    if !descriptions.is_empty() {
        for index in declaration
            .clone()
            .filter(|&index| matches!(tokens.at(index), "static" | "extern" | "constexpr"))
        {
            edits.replace(index, "");
        }
        edits.insert_before(declaration.start, "extern");
        edits.insert_after(semicolon, &descriptions);
    }
}
