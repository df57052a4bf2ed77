//! What tests of the rewriter and the reader need.

use std::fmt::Write;

use anyhow::{Context, Result};
use anymetal_ir::llvm::{self, Index, Reader};
use anymetal_ir::{Module, Position, Storage, Unsupported, passes, verify};

/// The C++ for a file's own text, with single spaces between words.
pub fn rewrite(text: &str) -> Result<String> {
    let cpp = anymetal_msl::rewritten(text).context("the rewriter refuses the file")?;
    let squeeze = |line: &str| Vec::from_iter(line.split_whitespace()).join(" ") + "\n";
    Ok(cpp.lines().map(squeeze).collect())
}

/// An error's message. If the IR is refused, a line follows for each position.
pub fn describe(error: &anyhow::Error) -> String {
    let unsupported = match error.downcast_ref() {
        Some(passes::Error::Unsupported(unsupported)) => Some(unsupported),
        _ => error.downcast_ref::<Unsupported>(),
    };
    let mut text = format!("{error:#}");
    for Position { file, line, column } in unsupported.iter().flat_map(|it| &it.positions) {
        _ = write!(text, "\nat {file}:{line}:{column}");
    }
    text
}

/// Fails unless a module is valid, and its printed form reads back as a valid module.
pub fn check_round_trip(module: &Module) -> Result<()> {
    let text = llvm::print(module);
    let index = Index::new(&text);
    let mut reader = Reader::new(&index);
    for (global, data) in &module.globals {
        if let Storage::Binding(position) = data.storage {
            let binding = reader.module.add_binding(&data.name, position);
            reader.define_global(&global.to_string(), binding);
        }
    }
    for id in module.functions.keys() {
        (reader.function(&id.to_string())).context("reading the printed IR")?;
    }
    let again = reader.into_module()?;
    for function in module.functions.values().chain(again.functions.values()) {
        verify(function).with_context(|| format!("in `{}`", function.name))?;
    }
    Ok(())
}
