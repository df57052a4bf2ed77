//! Rewrites preprocessed Metal into C++ that clang accepts, token by token.
//!
//! It knows only as much grammar as it takes to find declarations. Anything that it does not
//! understand is left alone, for clang to compile or refuse. A rewrite never changes the tokens: it
//! records [`Edits`] to them, so later rewrites still see the original text.
//!
//! | When | Rewrites, in order |
//! |---|---|
//! | On all tokens | `reserved`, `prune_library`, `lexical`, `float_pragmas`, `swizzles`, `strings`, `shifts`, `component_types` |
//! | On each declaration | `attributes`, `free_operators`, `vector_lengths`, `overloads`, `address_spaces`, `local_variables`, `layout`, `methods` |
//! | After clang reports errors | `repair`, `left_out` |
//!
//! The other files serve them: `declaration`, `expression` and `members` parse, `symbols` is the
//! symbol table, and `edits` renders the result. Each rewrite has filetests under its name in
//! `crates/filetests/filetests/frontend`.

pub(crate) mod address_spaces;
mod attributes;
mod component_types;
pub(crate) mod declaration;
mod edits;
pub(crate) mod expression;
mod float_pragmas;
mod free_operators;
mod layout;
mod left_out;
mod lexical;
mod local_variables;
mod members;
mod methods;
mod overloads;
mod prune_library;
mod repair;
mod reserved;
mod shifts;
mod strings;
mod swizzles;
mod symbols;
mod vector_lengths;

use std::ops::Range;

pub(crate) use attributes::{DEFINED_SUFFIX, GLOBAL, ID_PREFIX, PARAMETER, WITH_INDEX};
use declaration::{Declaration, Form};
pub(crate) use edits::{Edits, Rendered};
pub(crate) use lexical::RENAMED;
pub(crate) use methods::{SELF, THIS};
pub(crate) use repair::{FATAL_WARNINGS, Repairs};
pub(crate) use reserved::PREFIX;
pub(crate) use symbols::Symbols;

use crate::tokens::{Kind, Tokens};

/// Clang's own limit on brackets is lower, so deeper source is refused anyway.
const MAX_DEPTH: usize = 300;

/// A warning or an error of the rewriter, at a token.
#[derive(Debug)]
pub(crate) struct TokenMessage {
    pub token: usize,
    pub message: String,
}

impl TokenMessage {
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
    pub symbols: Symbols<'t>,
    pub warnings: Vec<TokenMessage>,
    /// Whether [`ComponentTypes::References`] may have made a difference.
    pub has_component_types: bool,
}

pub(crate) fn rewrite(
    tokens: &Tokens,
    types: ComponentTypes,
) -> Result<Rewritten<'_>, TokenMessage> {
    check_depth(tokens)?;
    check_brackets(tokens)?;
    reserved::check(tokens)?;
    let symbols = Symbols::new(tokens);
    let mut edits = Edits::new(tokens);
    prune_library::run(&mut edits);
    let mut warnings = lexical::rewrite(&mut edits);
    float_pragmas::rewrite(&mut edits)?;
    swizzles::declare(&mut edits, &symbols);
    strings::cast_arguments(&mut edits, &symbols);
    shifts::rewrite(&mut edits, &symbols);
    let has_component_types =
        types == ComponentTypes::References && component_types::rewrite(&mut edits);
    namespace(&mut edits, &symbols, tokens.user_code())?;
    warnings.retain(|warning| !edits.is_omitted(warning.token));
    Ok(Rewritten {
        edits,
        symbols,
        warnings,
        has_component_types,
    })
}

/// The rewrites pass over a declaration whose brackets do not pair, and clang would then blame
/// whatever they left in it.
fn check_brackets(tokens: &Tokens) -> Result<(), TokenMessage> {
    let mut open = Vec::new();
    for token in tokens.user_code() {
        match tokens.at(token) {
            "(" | "[" | "{" => open.push(token),
            closer @ (")" | "]" | "}") => match open.pop() {
                Some(opener) if tokens.partner(opener) == token => {}
                Some(opener) if tokens.at(opener) != "{" => {
                    let message = format!("this '{}' is never closed", tokens.at(opener));
                    return Err(TokenMessage::new(opener, message));
                }
                _ => {
                    return Err(TokenMessage::new(
                        token,
                        format!("this '{closer}' closes nothing"),
                    ));
                }
            },
            _ => {}
        }
    }
    match open.last() {
        Some(&opener) => {
            let message = format!("this '{}' is never closed", tokens.at(opener));
            Err(TokenMessage::new(opener, message))
        }
        None => Ok(()),
    }
}

fn check_depth(tokens: &Tokens) -> Result<(), TokenMessage> {
    let mut depth = 0_usize;
    for token in 0..tokens.len() {
        match tokens.at(token) {
            "{" => depth += 1,
            "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth > MAX_DEPTH {
            return Err(TokenMessage::new(
                token,
                format!("braces are nested more than {MAX_DEPTH} deep"),
            ));
        }
    }
    Ok(())
}

fn namespace(
    edits: &mut Edits,
    symbols: &Symbols,
    range: Range<usize>,
) -> Result<(), TokenMessage> {
    let tokens = edits.tokens;
    for declaration in declaration::all(tokens, range) {
        if attributes::is_graphics_function(tokens, &declaration) {
            edits.omit(declaration.range);
        } else if let Form::Namespace { body } = declaration.form {
            namespace(edits, symbols, tokens.inside(body))?;
        } else {
            attributes::annotate(edits, &declaration);
            free_operators::constrain(edits, &declaration);
            overloads::hide_from_other_spaces(edits, symbols, &declaration);
            contents(edits, symbols, &declaration)?;
        }
    }
    Ok(())
}

/// Rewrites what is inside a class, a function or an initialiser.
fn contents(
    edits: &mut Edits,
    symbols: &Symbols,
    declaration: &Declaration,
) -> Result<(), TokenMessage> {
    let tokens = edits.tokens;
    vector_lengths::deduce_as_int(edits, declaration);
    overloads::specialization(edits, declaration);
    match declaration.form {
        Form::Class { body } => {
            let members = declaration::all(tokens, tokens.inside(body));
            for member in &members {
                let mut specifiers = member.specifiers..member.name.unwrap_or_default();
                if specifiers.any(|index| tokens.at(index) == "friend") {
                    free_operators::constrain(edits, member);
                }
                contents(edits, symbols, member)?;
            }
            layout::rewrite(edits, symbols, declaration, body);
            methods::rewrite(edits, symbols, declaration, body, &members)
        }
        Form::Function { parameters, .. } => {
            address_spaces::parameters(edits, parameters);
            overloads::function(edits, symbols, declaration, parameters);
            statements(
                edits,
                symbols,
                tokens.skip(parameters)..declaration.range.end,
            )?;
            methods::rewrite_outside(edits, declaration);
            Ok(())
        }
        Form::Namespace { .. } | Form::Other => {
            statements(edits, symbols, declaration.range.clone())
        }
    }
}

/// Finds the local declarations in all the blocks within a range, those of lambdas included.
fn statements(
    edits: &mut Edits,
    symbols: &Symbols,
    range: Range<usize>,
) -> Result<(), TokenMessage> {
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
                contents(edits, symbols, &declaration)?;
                index = declaration.range.end;
                continue;
            }
        }
        if starts_statement {
            has_threadgroup |= local_variables::make_static(edits, index..range.end, depth == 1);
            if has_threadgroup {
                local_variables::unfold_reference(edits, index..range.end);
            }
        } else if (tokens.before(index), tokens.at(index)) == ("]", "(") {
            address_spaces::parameters(edits, index);
        }
        index += 1;
    }
    Ok(())
}
