//! The instructions of a user's function, and the tokens that they came from.
//!
//! Clang puts a conversion at the first token of its operand. So an implicit one lies where a whole
//! argument or value starts, and that of a cast lies inside the cast.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::llvm::text::{self, Node};
use crate::llvm::{Module, gives_component};
use crate::rewrite::declaration::split;
use crate::rewrite::expression::callee;
use crate::rewrite::{Rendered, SELF, Symbols};
use crate::tokens::Tokens;

/// One of the instructions that some rule reads.
#[derive(Clone, Copy)]
pub(super) struct Instruction<'t> {
    /// Empty if it has none.
    pub result: &'t str,
    pub opcode: &'t str,
    /// All that follows the opcode.
    pub operands: &'t str,
    /// The symbol that it calls, and the arguments.
    pub call: Option<(&'t str, &'t str)>,
}

impl<'t> Instruction<'t> {
    pub fn parse(line: &'t str) -> Option<Self> {
        let line = line.trim_start();
        let (result, rest) = match line.starts_with('%') {
            true => line
                .split_once(' ')
                .and_then(|(result, rest)| Some((result, rest.get(2..)?)))?,
            false => ("", line),
        };
        let (opcode, operands) = rest.split_once(' ')?;
        let call = match opcode {
            "call" => Some(text::callee(rest)?),
            "addrspacecast" | "fptrunc" | "fpext" | "sitofp" | "uitofp" | "store" | "ret" => None,
            "load" | "getelementptr" if operands.contains("addrspacecast") => None,
            _ => return None,
        };
        Some(Self {
            result,
            opcode,
            operands,
            call,
        })
    }

    /// The type and the value that a conversion starts from, and the type that it gives.
    pub fn conversion(&self) -> Option<(&'t str, &'t str, &'t str)> {
        let (from, to) = self.operands.rsplit_once(" to ")?;
        let (from, value) = from.rsplit_once(' ')?;
        Some((from.rsplit(' ').next()?, value, to.split(',').next()?))
    }
}

/// A call as the source has it.
pub(super) struct WrittenCall {
    pub name: usize,
    pub arguments: Vec<Range<usize>>,
}

pub(super) struct Code<'a, 't> {
    pub module: &'a Module<'a, 't>,
    pub symbols: &'a Symbols<'a>,
    tokens: &'a Tokens,
    rendered: &'a Rendered,
    /// The conversions and components that the current function has computed so far.
    values: FxHashMap<&'t str, Instruction<'t>>,
}

impl<'a, 't> Code<'a, 't> {
    pub fn new(
        module: &'a Module<'a, 't>,
        symbols: &'a Symbols,
        tokens: &'a Tokens,
        rendered: &'a Rendered,
    ) -> Self {
        Self {
            symbols,
            module,
            tokens,
            rendered,
            values: FxHashMap::default(),
        }
    }

    pub fn start_function(&mut self) {
        self.values.clear();
    }

    pub fn record(&mut self, instruction: Instruction<'t>) {
        let is_wanted = match instruction.call {
            // No rule asks about a component in thread memory, and those are many.
            Some((_, arguments)) => {
                arguments.starts_with("ptr addrspace") && self.is_component(&instruction)
            }
            None => !instruction.result.is_empty(),
        };
        if is_wanted {
            self.values.insert(instruction.result, instruction);
        }
    }

    /// The conversion or the component that gave the value at the end of an operand.
    pub fn definition(&self, operand: &str) -> Option<&Instruction<'t>> {
        self.values.get(operand.rsplit(' ').next()?)
    }

    /// Whether an instruction gives the address of a vector's component.
    pub fn is_component(&self, instruction: &Instruction) -> bool {
        (instruction.call)
            .is_some_and(|(symbol, arguments)| gives_component(self.module, symbol, arguments))
    }

    /// The token that a line's debug information points at.
    pub fn token(&self, line: &'t str) -> Option<usize> {
        let node = self.module.debug_node(line)?;
        let name = node.file();
        let file = self.tokens.files.iter().position(|known| *known == name)?;
        let (line, column) = (node.number("line") as u32, node.number("column") as usize);
        // The body of a defaulted function is the rewriter's.
        (self.rendered.token_on_line(file, line, column))
            .filter(|&it| self.tokens.before(it) != "default")
    }

    /// The name and the arguments of a call, unless it is of an operator or is implicit.
    pub fn written_call(&self, instruction: &Instruction<'t>) -> Option<WrittenCall> {
        let tokens = self.tokens;
        let (name, open) = callee(tokens, self.token(instruction.operands)?)?;
        let mangled = format!("{}{}", tokens.at(name).len(), tokens.at(name));
        instruction.call?.0.contains(&mangled).then(|| {
            let mut arguments = split(tokens, tokens.inside(open));
            arguments.retain(|argument| !argument.is_empty());
            WrittenCall { name, arguments }
        })
    }

    /// The debug information of a function that the source defines.
    pub fn user_function(&self, symbol: &str) -> Option<Node<'a, 't>> {
        let header = self.module.index.function(symbol)?.lines().next()?;
        self.module
            .debug_node(header)
            .filter(|function| !function.has_flag("Artificial"))
    }
}

/// A call's operands, less the place for its result.
pub(super) fn operands(arguments: &str) -> Vec<&str> {
    text::split(arguments)
        .filter(|it| !it.contains(" sret("))
        .collect()
}

/// Whether a function's first parameter is its object.
pub(super) fn has_object(function: Node) -> bool {
    let first = function.parameters().first().map(|it| it.text("name"));
    first.is_some_and(|name| name == "this" || name == SELF)
}

/// The address space of a pointer's type, which starts `text`.
pub(super) fn space_of(text: &str) -> &'static str {
    let number = text.trim_start_matches("ptr ").strip_prefix("addrspace(");
    match number.and_then(|rest| rest.split(')').next()) {
        None => "thread",
        Some(number) => crate::llvm::space_name(number),
    }
}
