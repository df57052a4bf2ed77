//! Links the units of several files into one, as Xcode does.

use std::fmt::Write;
use std::fs;

use anymetal_reflect::Diagnostic;
use anymetal_toolchain::Toolchain;

use crate::rewrite::PREFIX;
use crate::{Error, Unit, messages, reflection};

const ARGUMENTS: &str = "--target=nvptx64-apple-macosx-elf -x ir -Xclang -disable-llvm-passes -w \
                         -emit-llvm - -o -";

/// The stems of the symbols that the rewriter numbers within one file.
const NUMBERED: [&str; 2] = ["__am_global_", "__am_condition_"];

impl Unit {
    /// The functions and variables that it uses but does not define.
    pub fn imports(&self) -> impl Iterator<Item = &str> {
        self.symbols(false)
    }

    /// Those that it defines for other files, none of which may define them again.
    pub fn exports(&self) -> impl Iterator<Item = &str> {
        self.symbols(true)
    }

    fn symbols(&self, are_defined: bool) -> impl Iterator<Item = &str> {
        let symbols = self.llvm.lines().filter_map(move |line| {
            let (head, symbol) = match line.strip_prefix('@') {
                Some(variable) => variable
                    .split_once(" = ")
                    .map(|(symbol, rest)| (rest, symbol))?,
                None if line.starts_with(['d']) => {
                    let (head, rest) = line.split_once(" @")?;
                    (head, rest.split('(').next()?)
                }
                None => return None,
            };
            let linkage = |word| head.split(' ').take(2).any(|it| it.starts_with(word));
            let is_shared = [
                "internal",
                "private",
                "linkonce",
                "weak",
                "appending",
                "available",
            ];
            let is_defined = !linkage("declare") && !linkage("external");
            (is_defined == are_defined && !is_shared.into_iter().any(linkage)).then_some(symbol)
        });
        let is_ours = |symbol: &str| {
            [PREFIX, "llvm."].iter().any(|it| symbol.starts_with(it))
                || NUMBERED.iter().any(|stem| symbol.contains(stem))
        };
        symbols.filter(move |symbol| !is_ours(symbol))
    }

    /// The name of its file.
    pub fn name(&self) -> &str {
        &self.sources.main().name
    }
}

/// The error for a symbol that two units define.
pub fn duplicate(symbol: &str, units: [&Unit; 2]) -> Error {
    let (name, [first, second]) = (messages::readable(symbol), units.map(Unit::name));
    let message = format!(
        "'{name}' is defined in both {first} and {second}; make it static or inline, or define it once"
    );
    Diagnostic::error(message, None).into()
}

/// A unit with the kernels of all of these, whose exports differ, and the warnings of the first.
pub fn link(toolchain: &Toolchain, units: &[&Unit]) -> Result<Unit, Error> {
    let scratch = tempfile::tempdir().map_err(anymetal_toolchain::Error::Io)?;
    let mut arguments = Vec::from_iter(ARGUMENTS.split_whitespace().map(Into::into));
    arguments.push(std::ffi::OsString::from("-S"));
    for (number, unit) in units.iter().enumerate().skip(1) {
        let assemble = ARGUMENTS.split_whitespace().chain(["-c"]);
        let bitcode = toolchain.clang(assemble, &numbered(unit, number))?;
        let path = scratch.path().join(format!("{number}.bc"));
        fs::write(&path, bitcode).map_err(anymetal_toolchain::Error::Io)?;
        arguments.extend(["-Xclang", "-mlink-bitcode-file", "-Xclang"].map(Into::into));
        arguments.push(path.into());
    }
    let llvm = toolchain.clang(arguments, &numbered(units[0], 0))?;
    let llvm = String::from_utf8_lossy(&llvm).into_owned();
    let mut sources = units[0].sources.clone();
    sources.linked = units[1..].iter().map(|it| it.sources.clone()).collect();
    Ok(Unit {
        kernels: reflection::kernels(&llvm, &sources)?,
        llvm,
        sources,
        warnings: units[0].warnings.clone(),
        refusal_count: units[0].refusal_count,
    })
}

/// Its text with the rewriter's symbols made its own. Their lengths stay, since mangled names and
/// strings count them.
fn numbered(unit: &Unit, number: usize) -> String {
    NUMBERED.iter().fold(unit.llvm.clone(), |text, stem| {
        let mut own = stem[..=PREFIX.len()].to_owned();
        let _ = write!(own, "{number:0width$}_", width = stem.len() - own.len() - 1);
        text.replace(stem, &own)
    })
}
