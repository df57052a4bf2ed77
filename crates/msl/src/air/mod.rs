//! The second front end: kernels that Apple compiled to AIR, its dialect of LLVM bitcode.
//!
//! Clang prints a kernel's module as text. Its metadata gives the signature, and the intrinsics
//! that it calls are defined by a few lines of Metal on top of our own standard library. The two
//! texts together make a [`Unit`] like any other.

mod container;
mod intrinsics;
mod signature;
mod tensors;
mod textures;

use anymetal_ir::llvm::Index;
use anymetal_reflect::{Diagnostic, Source};
use anymetal_toolchain::Toolchain;

pub use container::{Contents, Function, Metallib, Unreadable};
pub use intrinsics::options;

use crate::rewrite::{DEFINED_SUFFIX, PREFIX};
use crate::sources::Sources;
use crate::{Error, Unit};

const ARGUMENTS: &str =
    "--target=nvptx64-nvidia-cuda -x ir -Xclang -disable-llvm-passes -w -S -emit-llvm - -o -";

impl From<Unreadable> for Error {
    fn from(error: Unreadable) -> Self {
        Diagnostic::error(error.to_string(), None).into()
    }
}

/// Makes a unit of one kernel. `compile` compiles source with [`options`], maybe from a cache.
pub fn translate<E: From<Error>>(
    toolchain: &Toolchain,
    name: &str,
    bitcode: &[u8],
    compile: impl FnOnce(&Source) -> Result<Unit, E>,
) -> Result<Unit, E> {
    let refusal = |message| {
        Error::from(Diagnostic::error(
            format!("kernel `{name}`: {message}"),
            None,
        ))
    };
    let output = toolchain.try_clang(ARGUMENTS.split_whitespace(), bitcode);
    let output = output.map_err(Error::from)?;
    if !output.status.success() {
        let reason = output.stderr.lines().next().unwrap_or_default();
        return Err(refusal(format!("its bitcode cannot be read: {reason}")).into());
    }
    let llvm = redirect_defined_tests(&String::from_utf8_lossy(&output.stdout));
    let mut llvm = textures::with_our_samplers(llvm).map_err(refusal)?;
    if llvm.contains(&format!("@{PREFIX}")) {
        return Err(refusal(format!(
            "names that start with '{PREFIX}' are reserved for the compiler"
        ))
        .into());
    }
    let called = intrinsics::called(&llvm).map_err(refusal)?;
    let (info, conditions) = signature::describe(name, &Index::new(&llvm)).map_err(refusal)?;
    llvm += &conditions;
    if !called.is_empty() {
        let definitions = compile(&Source::from_text(&intrinsics::source(&called)))?;
        llvm += &intrinsics::linkable(&definitions.llvm, &called);
    }
    Ok(Unit {
        llvm: tensors::with_fixed_sizes(llvm).map_err(refusal)?,
        sources: Sources::new(&Source::from_text("")),
        warnings: Vec::new(),
        refusal_count: 0,
        kernels: vec![(name.to_owned(), Ok(info))],
    })
}

/// AIR asks whether a constant is set by passing its address. Here that is a variable of its own.
fn redirect_defined_tests(llvm: &str) -> String {
    let redirect = |line: &str| {
        let (call, rest) = line.split_once("@air.is_function_constant_defined(")?;
        let (kind, operand) = rest.split_once('@')?;
        let end = operand.find([')', ' ']).unwrap_or(operand.len());
        let (symbol, rest) = operand.split_at(end);
        Some(format!(
            "{call}@air.is_function_constant_defined({kind}@{symbol}{DEFINED_SUFFIX}{rest}"
        ))
    };
    (llvm.lines())
        .map(|line| redirect(line).unwrap_or_else(|| line.to_owned()) + "\n")
        .collect()
}
