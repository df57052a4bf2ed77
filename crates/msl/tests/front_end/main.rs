//! The front end as its callers see it. Each rewrite is tested in `crates/filetests`, and
//! what kernels compute in `tests/language`.

#![cfg(target_os = "linux")]

mod diagnostics;
mod files;
mod reflection;

use std::sync::LazyLock;

use anymetal_msl::{Error, Unit};
use anymetal_reflect::{CompileError, CompileOptions, ConstantValues, Source};
use anymetal_toolchain::Toolchain;

fn try_compile(source: &Source, options: &CompileOptions) -> Result<Unit, CompileError> {
    static TOOLCHAIN: LazyLock<Toolchain> = LazyLock::new(|| Toolchain::find(None).unwrap());
    anymetal_msl::compile(&TOOLCHAIN, source, options).map_err(|error| match error {
        Error::Compile(error) => error,
        Error::Toolchain(error) => panic!("{error}"),
    })
}

fn compile(text: &str) -> Unit {
    try_compile(&Source::from_text(text), &CompileOptions::default())
        .unwrap_or_else(|error| panic!("{error}"))
}

/// The error from compiling source, or else from building its kernel `k`.
fn refusal(text: &str) -> CompileError {
    let unit = try_compile(&Source::from_text(text), &CompileOptions::default());
    unit.and_then(|unit| unit.kernel("k", &ConstantValues::new()))
        .expect_err(text)
}
