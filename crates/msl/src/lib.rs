//! The front end: Metal Shading Language in, kernel IR and reflection out.
//!
//! There is no C++ parser here. [`compile`] has clang preprocess the source together with our own
//! standard library, rewrites the tokens that C++ lacks, and has clang compile the result to
//! unoptimised LLVM text. Attributes reach that text as annotations and types as debug
//! information, which give the reflection. [`Unit::kernel`] later reads one kernel's call graph.
//! [`air`] makes the same kind of unit from a kernel that Apple compiled.

#![forbid(unsafe_code)]

pub mod air;
mod arguments;
mod clang;
mod debugging;
mod diagnostics;
mod entry;
mod headers;
mod left_out;
mod link;
mod llvm;
mod messages;
mod preprocess;
mod reflection;
mod rewrite;
mod sources;
mod strict;
mod tokens;
mod unit;

use anymetal_reflect::{CompileError, CompileOptions, Diagnostic, Source};
use anymetal_toolchain::Toolchain;

pub use debugging::{Variable, with_assertions};
pub use link::{duplicate, link};
pub use unit::Unit;

/// A hash of this crate's sources, for the keys of the disk cache.
pub const FINGERPRINT: &str = env!("ANYMETAL_FINGERPRINT");

/// Why there is no [`Unit`].
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The source or the options are wrong.
    #[error(transparent)]
    Compile(#[from] CompileError),
    /// The compiler could not be run.
    #[error(transparent)]
    Toolchain(#[from] anymetal_toolchain::Error),
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Compile(diagnostic.into())
    }
}

/// Compiles a library. The result suits every device.
///
/// The caller has checked that each of the options' macros is a name with a one-line value.
pub fn compile(
    toolchain: &Toolchain,
    source: &Source,
    options: &CompileOptions,
) -> Result<Unit, Error> {
    let preprocessed = preprocess::run(toolchain, source, options)?;
    let compiled = clang::compile(toolchain, &preprocessed, options)?;
    let kernels = reflection::kernels(&compiled.llvm, &preprocessed.sources)?;
    Ok(Unit {
        llvm: compiled.llvm,
        sources: preprocessed.sources,
        refusal_count: compiled.refusals.len(),
        warnings: [preprocessed.warnings, compiled.warnings, compiled.refusals].concat(),
        kernels,
    })
}

/// The C++ for preprocessed text, unless the rewriter refuses it. This is for fuzzing and
/// filetests.
#[doc(hidden)]
pub fn rewritten(text: &str) -> Option<String> {
    let tokens = tokens::Tokens::new(text.to_owned(), str::to_owned);
    let source = rewrite::rewrite(&tokens, rewrite::ComponentTypes::References).ok()?;
    // These rules read tokens that clang has yet to accept, so they are fuzzed too.
    strict::Refusals::new(&tokens, Default::default());
    Some(source.edits.render().text)
}
