//! Variables whose storage Metal does not allow where they stand, and calls of kernels.

use std::ops::Range;

use anymetal_reflect::BuiltIn;
use rustc_hash::FxHashSet;

use super::{Refusals, Rule};
use crate::rewrite::WITH_INDEX;
use crate::rewrite::address_spaces::{Declarator, declarator};
use crate::rewrite::declaration::{self, Declaration, Form, is_attribute, parts};
use crate::tokens::{Kind, Tokens};

/// The functions that may declare threadgroup memory.
const STAGES: [&str; 3] = ["kernel", "mesh", "object"];

#[derive(Default)]
struct Functions<'t> {
    /// Each body, with its function's name.
    bodies: Vec<(&'t str, usize)>,
    /// The names that some declaration or instantiation makes an entry point.
    entry_points: FxHashSet<&'t str>,
    /// The names that some declaration gives to a template or to a plain function.
    callable: FxHashSet<&'t str>,
}

pub(super) fn check(refusals: &mut Refusals) {
    let mut functions = Functions::default();
    scope(refusals, &mut functions, refusals.tokens.user_code(), false);
    for &(name, body) in &functions.bodies {
        locals(refusals, body, functions.entry_points.contains(name));
        kernel_calls(refusals, &functions, body);
    }
}

fn scope<'t>(
    refusals: &mut Refusals<'t>,
    functions: &mut Functions<'t>,
    range: Range<usize>,
    is_class: bool,
) {
    let tokens = refusals.tokens;
    for declaration in declaration::all(tokens, range) {
        let name = declaration.name.map_or("", |name| tokens.at(name));
        let is_entry_point = is_entry_point(tokens, &declaration);
        if is_entry_point {
            functions.entry_points.insert(name);
        }
        if !is_entry_point || declaration.is_template() {
            functions.callable.insert(name);
        }
        match declaration.form {
            Form::Namespace { body } => scope(refusals, functions, tokens.inside(body), false),
            Form::Class { body } => scope(refusals, functions, tokens.inside(body), true),
            Form::Function { body, .. } => functions.bodies.extend(body.map(|body| (name, body))),
            Form::Other => lasting_variable(refusals, &declaration, is_class),
        }
    }
}

fn is_entry_point(tokens: &Tokens, declaration: &Declaration) -> bool {
    let mut head = declaration.range.start..declaration.name.unwrap_or(0);
    head.any(|index| STAGES.contains(&tokens.at(index)))
}

/// Checks what may be a variable at program scope, or a static member.
fn lasting_variable(refusals: &mut Refusals, declaration: &Declaration, is_class: bool) {
    let tokens = refusals.tokens;
    let range = declaration.specifiers..declaration.range.end;
    let Some(Declarator { space, name, .. }) = declarator(tokens, range.clone()) else {
        return;
    };
    let specifiers = || parts(tokens, range.start..name);
    let has = |word| specifiers().any(|index| tokens.at(index) == word);
    if is_class && !has("static") {
        return;
    }
    let attributes = parts(tokens, range.clone()).filter(|&index| is_attribute(tokens, index));
    for attribute in attributes.map(|open| open + 2) {
        let word = tokens.at(attribute);
        if BuiltIn::from_name(word).is_some() {
            return refusals.add_if_before(310, attribute, "a built-in at program scope");
        } else if WITH_INDEX.contains(&word) {
            return refusals.add_if_before(320, attribute, "a resource at program scope");
        }
    }
    // Samplers need no address space, and `auto` or an array may stand for some.
    let is_data = |index| {
        refusals.names.is_type(index) && !matches!(tokens.at(index), "auto" | "sampler" | "array")
    };
    if space.is_none_or(|space| tokens.at(space) != "constant")
        && specifiers().any(is_data)
        && !["friend", "enum"].into_iter().any(has)
    {
        let (place, variable) = (
            if is_class {
                "a static member"
            } else {
                "a variable at program scope"
            },
            tokens.at(name),
        );
        let cure = match space.map(|space| tokens.at(space)) {
            Some("threadgroup") => format!("declare '{variable}' in the kernel, and pass it on"),
            _ if has("*") => format!("write '* constant {variable}'"),
            _ => format!("declare '{variable}' with 'constant'"),
        };
        let message = format!("{place} that is not in constant memory; {cure}");
        refusals.add(Rule::ProgramScope, name, message);
    }
}

fn locals(refusals: &mut Refusals, body: usize, is_entry_point: bool) {
    let tokens = refusals.tokens;
    let range = tokens.inside(body);
    let classes = declaration::local_classes(tokens, range.clone());
    let classes = Vec::from_iter(classes.map(|(class, _)| class.range));
    for index in range.clone() {
        let word = tokens.at(index);
        if !matches!(word, "static" | "constant" | "threadgroup")
            || classes.iter().any(|class| class.contains(&index))
        {
            continue;
        }
        if word == "static" {
            let message = "a static variable in a function; remove 'static', or move it to program scope as 'constant'";
            refusals.add(Rule::LocalStorage, index, message);
            continue;
        }
        let words = (range.start..index).rev();
        let start = index - words.take_while(|&it| tokens.is(it, Kind::Word)).count();
        let starts_statement = matches!(tokens.before(start), "{" | "}" | ";")
            || tokens.is(start - 1, Kind::Directive);
        let variable = declarator(tokens, start..range.end)
            .filter(|variable| starts_statement && variable.space == Some(index));
        let Some(name) = variable.map(|variable| tokens.at(variable.name)) else {
            continue;
        };
        if word == "constant" {
            let message = format!(
                "a local variable in constant memory; declare '{name}' with 'const' or 'constexpr' instead"
            );
            refusals.add(Rule::LocalStorage, index, message);
        } else if !is_entry_point {
            let message = format!(
                "a threadgroup variable in a function that is not a kernel; declare '{name}' in the kernel, and pass it as a threadgroup pointer"
            );
            refusals.add(Rule::ThreadgroupOutsideKernel, index, message);
        }
    }
}

fn kernel_calls(refusals: &mut Refusals, functions: &Functions, body: usize) {
    let tokens = refusals.tokens;
    for index in tokens.inside(body) {
        let name = tokens.at(index);
        if tokens.at(index + 1) == "("
            && matches!(tokens.before(index), "{" | "}" | ";" | ")" | "else")
            && functions.entry_points.contains(name)
            && !functions.callable.contains(name)
            && !refusals.names.declares(name)
            && tokens.at(tokens.skip(index + 1)) == ";"
            && !is_library_function(tokens, name)
        {
            let message = format!(
                "a call of the kernel '{name}'; move its body to a plain function, and call that from both"
            );
            refusals.add(Rule::KernelCall, index, message);
        }
    }
}

/// Whether the library has a function of this name, which a kernel then merely overloads.
fn is_library_function(tokens: &Tokens, name: &str) -> bool {
    (0..tokens.user_code().start).any(|it| tokens.at(it) == name && tokens.at(it + 1) == "(")
}
