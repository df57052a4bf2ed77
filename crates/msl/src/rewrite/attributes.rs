//! Turns Metal's attributes into annotations, which clang evaluates and writes to the LLVM text.
//!
//! ```text
//! kernel void k(device int* p [[buffer(3)]])    becomes
//! annotate("__am_kernel") annotate("__am_parameter.buffer", 0, 3) void k(device int* p)
//! ```
//!
//! **Needs** `lexical` to call [`erase`] for each `[[...]]`.
//!
//! **Leaves** only standard attributes, and annotations for `reflection` to read. All annotations
//! are on functions, and those for a parameter start with its position. An input at program scope
//! becomes an external symbol, described by an empty function with one parameter. Graphics
//! functions are omitted.

use std::ops::Range;

use anymetal_reflect::{BuiltIn, suggest};

use super::declaration::{Declaration, Form, is_attribute, parts, split};
use super::reserved::PREFIX;
use super::{Edits, TokenMessage, lexical};
use crate::tokens::{Kind, Tokens};

/// How the name of a parameter's annotation begins.
pub(crate) const PARAMETER: &str = "parameter.";
/// The annotation that gives the symbol of the variable which a function describes.
pub(crate) const GLOBAL: &str = "global";
/// Added to a function constant's name and symbol for the flag that says whether it is set.
pub(crate) const DEFINED_SUFFIX: &str = "__am_defined";

/// Before a member's name, it names the method whose parameter's size is the member's `id` plus 1.
pub(crate) const ID_PREFIX: &str = "__am_id_";

const STANDARD: &[&str] = &[
    "clang",
    "gnu",
    "fallthrough",
    "maybe_unused",
    "nodiscard",
    "noreturn",
    "deprecated",
    "no_unique_address",
    "likely",
    "unlikely",
];
const ON_FUNCTIONS: &[&str] = &[
    "kernel",
    "host_name",
    "max_total_threads_per_threadgroup",
    "required_threads_per_threadgroup",
];
/// Those that give a resource its index.
pub(crate) const WITH_INDEX: &[&str] = &["buffer", "threadgroup", "texture", "sampler"];

/// The rest of Metal's attributes. They are for other stages or for features that we lack, or
/// change nothing here.
const OTHERS: &str = "amplification_count amplification_id attribute barycentric_coord base_instance \
    base_vertex center_no_perspective center_perspective centroid_no_perspective centroid_perspective \
    clip_distance color depth early_fragment_tests flat fragment front_facing function_constant \
    function_groups id imageblock_data alias_implicit_imageblock \
    alias_implicit_imageblock_color index instance_id intersection invariant \
    max_total_threadgroups_per_mesh_grid mesh object patch patch_id payload point_coord point_size \
    position position_in_patch primitive_culled primitive_id raster_order_group \
    render_target_array_index sample_id sample_mask sample_no_perspective sample_perspective \
    post_depth_coverage stage_in stencil stitchable thread_execution_width user user_annotation vertex \
    vertex_id viewport_array_index visible origin direction min_distance max_distance geometry_id \
    distance opaque accept_intersection continue_search primitive_data time \
    user_instance_id world_space_origin world_space_direction object_to_world_transform \
    world_to_object_transform pixel_position_in_tile pixels_per_tile tile_index";

struct Attribute<'t> {
    name: &'t str,
    token: usize,
    arguments: Range<usize>,
    range: Range<usize>,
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
                range: item,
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

/// Erases Metal's attributes from the `[[...]]` that starts at `open`, and warns of unknown ones.
pub(super) fn erase(edits: &mut Edits, open: usize) -> Vec<TokenMessage> {
    let tokens = edits.tokens;
    let (standard, others): (Vec<_>, Vec<_>) =
        group(tokens, open).partition(|attribute| STANDARD.contains(&attribute.name));
    if standard.is_empty() {
        edits.erase(open..tokens.skip(open));
    }
    let known = || {
        let lists = [STANDARD, ON_FUNCTIONS, WITH_INDEX]
            .into_iter()
            .flatten()
            .copied();
        lists
            .chain(BuiltIn::ALL.iter().map(|built_in| built_in.name()))
            .chain(OTHERS.split_whitespace())
    };
    let mut warnings = Vec::new();
    for attribute in others {
        if attribute.name == "id" || WITH_INDEX.contains(&attribute.name) {
            declare_id(edits, open, &attribute);
        }
        let Attribute {
            name, token, range, ..
        } = attribute;
        edits.erase(range);
        if !known().any(|known| known == name) {
            let hint = suggest::did_you_mean(name, known()).map(|question| format!("; {question}"));
            let message = format!(
                "the unknown attribute '{name}' is ignored{}",
                hint.unwrap_or_default()
            );
            warnings.push(TokenMessage::new(token, message));
        }
    }
    warnings
}

/// Records a member's `[[id(n)]]` or `[[buffer(n)]]`, which starts at `open`. Clang writes no
/// annotation of a member, but it does describe methods, and they change no layout.
fn declare_id(edits: &mut Edits, open: usize, attribute: &Attribute) {
    let tokens = edits.tokens;
    let is_end = |&index: &usize| matches!(tokens.at(index), ";" | ")" | "}");
    let end = parts(tokens, open..tokens.len()).find(is_end);
    let Some(end) = end.filter(|&end| tokens.at(end) == ";") else {
        return;
    };
    let is_after_declarator = |&index: &usize| matches!(tokens.at(index), "," | "=" | "{");
    let mut after_name = parts(tokens, open..end)
        .find(is_after_declarator)
        .unwrap_or(end);
    while tokens.before(after_name) == "]" {
        after_name = tokens.partner(after_name - 1);
    }
    if tokens.is(after_name - 1, Kind::Word) && !attribute.arguments.is_empty() {
        let (name, id) = (
            tokens.before(after_name),
            tokens.join(attribute.arguments.clone()),
        );
        edits.insert_after(
            end,
            &format!(" void {ID_PREFIX}{name}(char (*)[unsigned({id}) + 1]);"),
        );
    }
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
    format!("__attribute__((annotate(\"{PREFIX}{name}\"{arguments})))")
}

/// Annotates a declaration at namespace scope.
pub(super) fn annotate(edits: &mut Edits, declaration: &Declaration) {
    let tokens = edits.tokens;
    let head = declaration.specifiers..declaration.range.end;
    let mut annotations = Vec::new();
    for index in parts(tokens, head.start..declaration.name.unwrap_or(0)) {
        if tokens.at(index) == "kernel" {
            edits.replace(index, "");
            annotations.push((index, annotation("kernel", &[])));
        }
    }
    for attribute in
        within(tokens, head.clone()).filter(|attribute| ON_FUNCTIONS.contains(&attribute.name))
    {
        annotations.push((
            attribute.arguments.start,
            annotation(attribute.name, &[&tokens.join(attribute.arguments)]),
        ));
    }
    let mut conditions = Vec::new();
    if let Form::Function { parameters, body } = declaration.form {
        let parameters = split(tokens, tokens.inside(parameters));
        for (position, parameter) in parameters.iter().enumerate() {
            for attribute in within(tokens, parameter.clone()) {
                let (annotation, condition) = parameter_annotation(tokens, &attribute, position);
                annotations.push((attribute.arguments.start, annotation));
                conditions
                    .extend(condition.map(|condition| (attribute.arguments.start, condition)));
            }
        }
        if let Some(body) = body.filter(|_| !annotations.is_empty()) {
            instantiate_pointee_types(edits, &parameters, body);
        }
    } else if declaration.form == Form::Other {
        variables(edits, head);
    }
    for (origin, annotation) in annotations {
        edits.move_before(declaration.first_specifier(tokens), origin, &annotation);
    }
    for (origin, condition) in conditions {
        edits.move_before(declaration.range.start, origin, &condition);
    }
}

/// Instantiates the types that parameters point to, whose layouts reflection needs even if the
/// kernel does not.
fn instantiate_pointee_types(edits: &mut Edits, parameters: &[Range<usize>], body: usize) {
    let tokens = edits.tokens;
    let name = |parameter: &Range<usize>| {
        let mut declarator = parts(tokens, parameter.clone())
            .skip_while(|&index| !matches!(tokens.at(index), "*" | "&"));
        declarator.find(|&index| {
            tokens.is(index, Kind::Word)
                && (index + 1 == parameter.end || is_attribute(tokens, index + 1))
                && !matches!(
                    tokens.at(index),
                    "const"
                        | "volatile"
                        | "__restrict"
                        | "__restrict__"
                        | "device"
                        | "constant"
                        | "threadgroup"
                        | "thread"
                )
        })
    };
    for name in parameters.iter().filter_map(name) {
        let check = format!(
            "(void)__am_is_complete<decltype({})>;",
            lexical::identifier(tokens.at(name))
        );
        edits.insert_before(tokens.skip(body) - 1, &check);
    }
}

/// A parameter's annotation. An annotation's arguments must be constant, so for
/// `[[function_constant(x)]]` it also gives a function that evaluates `x`, to which the annotation
/// points.
fn parameter_annotation(
    tokens: &Tokens,
    attribute: &Attribute,
    position: usize,
) -> (String, Option<String>) {
    let expression = expression(tokens, attribute.arguments.clone());
    let function = format!("__am_condition_{}", attribute.token);
    let (argument, condition) = match attribute.name {
        "function_constant" => (
            format!("&{function}"),
            Some(format!(
                "bool {function}() {{ return bool({expression}); }}"
            )),
        ),
        name if WITH_INDEX.contains(&name) => (expression, None),
        _ => (String::new(), None),
    };
    let name = format!("{PARAMETER}{}", attribute.name);
    (
        annotation(&name, &[&position.to_string(), &argument]),
        condition,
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
        let (symbol, name) = (
            format!("__am_global_{name}"),
            lexical::identifier(tokens.at(name)),
        );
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
                let is_reference = declarator.clone().any(|it| tokens.at(it) == "&");
                if WITH_INDEX.contains(&attribute.name) && !is_reference {
                    data_type = format!("__am_plain<{data_type}>");
                }
                let (annotation, condition) = parameter_annotation(tokens, attribute, 0);
                annotations += &annotation;
                descriptions.extend(condition);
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
