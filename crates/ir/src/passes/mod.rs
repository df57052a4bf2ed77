//! The passes that make a [`Module`] fit for the interpreter and for code generation.
//!
//! Neither has a call stack: the interpreter gives each function one fixed frame, and code
//! generation inlines everything. So after [`run`] every call is direct, no function's address is
//! left, and the call graph has no cycle.

mod call_graph;
mod eliminate_tail_calls;
mod order_blocks;
mod resolve_function_pointers;
mod unroll_recursion;

use std::time::{Duration, Instant};

use crate::{Module, Unsupported, VerifyError, verify};

/// A named transformation of a module. Its file says what it needs and what it leaves.
#[derive(Clone, Copy, Debug)]
pub struct Pass {
    /// The name by which tools and tests know it.
    pub name: &'static str,
    /// Returns whether it changed the module.
    transform: fn(&mut Module) -> Result<bool, Unsupported>,
}

/// Every pass, in the order in which they run.
pub const PIPELINE: [Pass; 4] = [
    Pass::new("eliminate-tail-calls", eliminate_tail_calls::run),
    Pass::new("order-blocks", order_blocks::run),
    Pass::new("unroll-recursion", unroll_recursion::run),
    Pass::new("resolve-function-pointers", resolve_function_pointers::run),
];

/// Is given the name of each finished step, the module that it left, and the time that it took.
pub type Observer<'a> = &'a mut dyn FnMut(&'static str, &Module, Duration);

/// Why a pass failed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The module has a construct that cannot be lowered.
    #[error(transparent)]
    Unsupported(#[from] Unsupported),
    /// The pass, or what made its input, has a bug.
    #[error("internal compiler error in `{function}` after {pass}: {error}")]
    Invalid {
        /// The name of the pass.
        pass: &'static str,
        /// The name of the malformed function.
        function: String,
        /// The rule that it breaks.
        error: Box<VerifyError>,
    },
}

impl Pass {
    const fn new(
        name: &'static str,
        transform: fn(&mut Module) -> Result<bool, Unsupported>,
    ) -> Self {
        Self { name, transform }
    }

    /// Runs the pass, and then the verifier if it changed anything.
    pub fn run(self, module: &mut Module) -> Result<(), Error> {
        if !(self.transform)(module)? {
            return Ok(());
        }
        module.functions.values().try_for_each(|function| {
            verify(function).map_err(|error| Error::Invalid {
                pass: self.name,
                function: function.name.clone(),
                error: Box::new(error),
            })
        })
    }
}

/// Runs the whole [`PIPELINE`] on a module as the [reader](crate::llvm::Reader) made it.
pub fn run(module: &mut Module, observer: Observer) -> Result<(), Error> {
    for pass in PIPELINE {
        let start = Instant::now();
        pass.run(module)?;
        observer(pass.name, module, start.elapsed());
    }
    Ok(())
}
