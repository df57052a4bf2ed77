//! Translates the pragmas that say how exact floating-point arithmetic must be.
//!
//! ```text
//! #pragma METAL fp math_mode(safe)    becomes    _Pragma("float_control(precise, on)")
//! ```
//!
//! **Needs** nothing.
//!
//! **Leaves** only clang's own pragmas, and the library under strict math if any of them asks for
//! it. It refuses those that vectors would not obey.

use super::{Edits, TokenMessage};
use crate::tokens::Kind;

/// Metal's clauses, each with clang's pragma for it and whether it can make arithmetic stricter.
const METAL_CLAUSES: [(&str, &str, bool); 6] = [
    ("math_mode(safe)", "float_control(precise, on)", true),
    ("math_mode(fast)", FAST, false),
    ("math_mode(relaxed)", FAST, false),
    ("contract(off)", "clang fp contract(off)", true),
    ("contract(on)", "clang fp contract(on)", true),
    ("contract(fast)", "clang fp contract(fast)", false),
];
const FAST: &str = "clang fp reassociate(on) reciprocal(on) contract(fast)";

/// How clang's own pragmas begin, without their spaces.
const CLANG_PRAGMAS: [&str; 4] = ["STDC", "float_control", "clangfp", "clangoptimize"];

/// Requests that would apply to scalars but not to vectors.
const UNSUPPORTED: [&str; 2] = ["FENV_ROUND", "eval_method"];

/// Vector arithmetic happens in the library, out of reach of the source's pragmas. So if the source
/// asks anywhere for stricter arithmetic, the library's is as strict as can be, which every mode
/// allows.
pub(super) fn rewrite(edits: &mut Edits) -> Result<(), TokenMessage> {
    let tokens = edits.tokens;
    let mut is_stricter = false;
    for index in tokens.user_code() {
        is_stricter |= if tokens.is(index, Kind::Directive) {
            pragma(edits, index)?
        } else {
            matches!(tokens.at(index), "optnone" | "__optnone__")
        };
    }
    if is_stricter {
        let opening = "#pragma float_control(precise, on, push)\n#pragma clang fp contract(off)";
        edits.surround_library(opening, "#pragma float_control(pop)");
    }
    Ok(())
}

/// Returns whether the pragma may ask for stricter arithmetic.
fn pragma(edits: &mut Edits, index: usize) -> Result<bool, TokenMessage> {
    let text: String = edits.tokens.at(index).split_whitespace().collect();
    let text = text.trim_start_matches("#pragma");
    let refusal = |what: &str| {
        TokenMessage::new(
            index,
            format!("'{what}' is not supported in a floating-point pragma"),
        )
    };
    let Some(request) = text.strip_prefix("METAL") else {
        let is_about_floats = CLANG_PRAGMAS.iter().any(|start| text.starts_with(start));
        return match UNSUPPORTED.iter().find(|name| text.contains(*name)) {
            Some(name) if is_about_floats => Err(refusal(name)),
            _ => Ok(is_about_floats || text.contains("optnone")),
        };
    };
    let (mut pragmas, mut is_stricter) = (String::new(), false);
    for clause in request
        .strip_prefix("fp")
        .unwrap_or_default()
        .split_inclusive(')')
    {
        let known = METAL_CLAUSES.iter().find(|known| known.0 == clause);
        let (_, pragma, is_strict) = known.ok_or_else(|| refusal(clause))?;
        pragmas += &super::lexical::pragma_operator(pragma);
        is_stricter |= is_strict;
    }
    edits.replace(index, pragmas);
    Ok(is_stricter)
}
