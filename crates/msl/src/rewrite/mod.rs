//! Rewrites preprocessed Metal into C++ that clang accepts, token by token.
//!
//! It knows only as much grammar as it takes to find declarations. Anything that it does not
//! understand is left alone, for clang to compile or refuse.

mod address_spaces;
mod attributes;
mod declaration;
mod declared;
mod edits;
mod expression;
mod float_pragmas;
mod layout;
mod library;
mod members;
mod methods;
mod overloads;
mod repair;
mod reserved;
mod shifts;
mod strings;
mod swizzles;
mod vector_lengths;
mod words;

use std::ops::Range;

pub(crate) use attributes::{DEFINED_SUFFIX, GLOBAL, PARAMETER, WITH_INDEX};
use declaration::{Declaration, Form};
pub(crate) use declared::Declared;
pub(crate) use edits::Edits;
pub(crate) use methods::{SELF, THIS};
pub(crate) use repair::{FATAL_WARNINGS, Repairs};
pub(crate) use reserved::PREFIX;
pub(crate) use words::RENAMED;

use crate::tokens::{Kind, Tokens};

/// Clang's own limit on brackets is lower, so deeper source is refused anyway.
const MAX_DEPTH: usize = 300;

/// A warning, or the reason that source cannot be rewritten to mean the same.
#[derive(Debug)]
pub(crate) struct Remark {
    pub token: usize,
    pub message: String,
}

impl Remark {
    fn new(token: usize, message: impl Into<String>) -> Self {
        Self {
            token,
            message: message.into(),
        }
    }
}

/// What `decltype(v.x)` gives for a vector variable.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum ComponentTypes {
    /// A reference, as on a Mac.
    References,
    /// The component's own type, as for a member of a struct.
    Values,
}

pub(crate) struct Rewritten<'t> {
    pub edits: Edits<'t>,
    pub declared: Declared<'t>,
    pub warnings: Vec<Remark>,
    /// Whether [`ComponentTypes::References`] may have made a difference.
    pub has_component_types: bool,
}

pub(crate) fn rewrite(tokens: &Tokens, types: ComponentTypes) -> Result<Rewritten<'_>, Remark> {
    check_depth(tokens)?;
    reserved::check(tokens)?;
    let declared = Declared::new(tokens);
    let mut edits = Edits::new(tokens);
    library::prune(&mut edits);
    let mut warnings = words::rewrite(&mut edits);
    float_pragmas::rewrite(&mut edits)?;
    swizzles::declare(&mut edits);
    strings::cast_arguments(&mut edits, &declared);
    shifts::rewrite(&mut edits, &declared);
    let has_component_types =
        types == ComponentTypes::References && swizzles::declare_types(&mut edits);
    namespace(&mut edits, &declared, tokens.user_code())?;
    warnings.retain(|warning| !edits.is_omitted(warning.token));
    Ok(Rewritten {
        edits,
        declared,
        warnings,
        has_component_types,
    })
}

fn check_depth(tokens: &Tokens) -> Result<(), Remark> {
    let mut depth = 0_usize;
    for token in 0..tokens.len() {
        match tokens.at(token) {
            "{" => depth += 1,
            "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(Remark::new(
                token,
                format!("braces are nested more than {MAX_DEPTH} deep"),
            ));
        }
    }
    Ok(())
}

fn namespace(edits: &mut Edits, declared: &Declared, range: Range<usize>) -> Result<(), Remark> {
    let tokens = edits.tokens;
    for declaration in declaration::all(tokens, range) {
        if attributes::is_graphics_function(tokens, &declaration) {
            edits.omit(declaration.range);
        } else if let Form::Namespace { body } = declaration.form {
            namespace(edits, declared, tokens.inside(body))?;
        } else {
            attributes::annotate(edits, &declaration);
            overloads::hide_from_other_spaces(edits, declared, &declaration);
            contents(edits, declared, &declaration)?;
        }
    }
    Ok(())
}

/// Rewrites what is inside a class, a function or an initialiser.
fn contents(
    edits: &mut Edits,
    declared: &Declared,
    declaration: &Declaration,
) -> Result<(), Remark> {
    let tokens = edits.tokens;
    vector_lengths::deduce_as_int(edits, declaration);
    overloads::specialization(edits, declaration);
    match declaration.form {
        Form::Class { body } => {
            let members = declaration::all(tokens, tokens.inside(body));
            members
                .iter()
                .try_for_each(|member| contents(edits, declared, member))?;
            layout::rewrite(edits, declared, declaration, body);
            methods::rewrite(edits, declared, declaration, body, &members)
        }
        Form::Function { parameters, .. } => {
            address_spaces::parameters(edits, parameters);
            overloads::function(edits, declared, declaration, parameters);
            statements(
                edits,
                declared,
                tokens.skip(parameters)..declaration.range.end,
            )?;
            methods::rewrite_outside(edits, declaration);
            Ok(())
        }
        Form::Namespace { .. } | Form::Other => {
            statements(edits, declared, declaration.range.clone())
        }
    }
}

/// Finds the local declarations in all the blocks within a range, those of lambdas included.
fn statements(edits: &mut Edits, declared: &Declared, range: Range<usize>) -> Result<(), Remark> {
    let tokens = edits.tokens;
    let (mut index, mut depth) = (range.start + 1, 0);
    let mut has_threadgroup = false;
    while index < range.end {
        depth += i32::from(tokens.before(index) == "{") - i32::from(tokens.before(index) == "}");
        let starts_statement = matches!(tokens.before(index), "{" | "}" | ";" | ":")
            || tokens.is(index - 1, Kind::Directive);
        if starts_statement && matches!(tokens.at(index), "struct" | "class" | "union") {
            let declaration = declaration::parse(tokens, index..range.end);
            if matches!(declaration.form, Form::Class { .. }) {
                contents(edits, declared, &declaration)?;
                index = declaration.range.end;
                continue;
            }
        }
        if starts_statement {
            has_threadgroup |= address_spaces::local_variable(edits, index..range.end, depth == 1);
            if has_threadgroup {
                address_spaces::unfold_reference(edits, index..range.end);
            }
        } else if (tokens.before(index), tokens.at(index)) == ("]", "(") {
            address_spaces::parameters(edits, index);
        }
        index += 1;
    }
    Ok(())
}
