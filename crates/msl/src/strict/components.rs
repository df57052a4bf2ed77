//! Pointers and mutable references to a vector's component, which has no address on a Mac.

use rustc_hash::FxHashSet;

use super::code::{Code, Instruction};
use super::{Refusals, Rule};
use crate::rewrite::expression::postfix_start;
use crate::tokens::Tokens;

const MESSAGE: &str = "a pointer or a mutable reference to a vector's component; use a copy and assign it back, or refer to the whole vector";

/// Refuses the instructions that `llvm::references` found to bind one.
pub(super) fn check_bindings<'t>(refusals: &mut Refusals, code: &Code<'_, 't>, lines: &[&'t str]) {
    for token in lines.iter().filter_map(|line| code.token(line)) {
        refusals.add(Rule::ComponentAddress, token, MESSAGE);
    }
}

/// The lines that take an address. Components are too common to look for the token of each.
pub(super) struct Addresses(FxHashSet<u32>);

impl Addresses {
    pub fn new(tokens: &Tokens) -> Self {
        let operators = tokens.user_code().filter(|&it| takes_address(tokens, it));
        Self(operators.map(|it| tokens.list[it].line).collect())
    }

    /// Refuses `&v.x`, whatever becomes of the pointer.
    pub fn check<'t>(
        &self,
        refusals: &mut Refusals,
        code: &Code<'_, 't>,
        instruction: &Instruction<'t>,
    ) -> Option<()> {
        if self.0.is_empty() || !code.is_component(instruction) {
            return None;
        }
        let line = code.module.debug_node(instruction.operands)?.number("line");
        let token = self
            .0
            .get(&(line as u32))
            .and_then(|_| code.token(instruction.operands))?;
        // Clang points at the name of a member, and at the start of a subscripted expression.
        let start = postfix_start(refusals.tokens, token + 1).min(token);
        if takes_address(refusals.tokens, start - 1) {
            refusals.add(Rule::ComponentAddress, start - 1, MESSAGE);
        }
        Some(())
    }
}

fn takes_address(tokens: &Tokens, index: usize) -> bool {
    tokens.at(index) == "&"
        && match tokens.before(index) {
            "(" | "," | "=" | "{" | "?" | ":" | "return" => true,
            // This ends a cast to a pointer.
            ")" => tokens.before(index - 1) == "*",
            _ => false,
        }
}
