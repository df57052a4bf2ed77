//! Takes Metal files through the front end alone, and says what it makes of every kernel.
//!
//! Usage: `check [-IDIRECTORY] [-DNAME[=VALUE]] [--safe] [--print] FILE...`

use std::error::Error;
use std::process::ExitCode;
use std::time::Instant;

use anymetal_reflect::{CompileOptions, ConstantValues, MathMode, Source};
use anymetal_toolchain::Toolchain;

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let toolchain = Toolchain::find(None)?;
    let mut options = CompileOptions::default();
    let mut prints = false;
    let mut status = ExitCode::SUCCESS;
    for argument in std::env::args().skip(1) {
        if let Some(directory) = argument.strip_prefix("-I") {
            options.include_dirs.push(directory.into());
        } else if let Some(define) = argument.strip_prefix("-D") {
            let (name, value) = define.split_once('=').unwrap_or((define, "1"));
            options.defines.insert(name.to_owned(), value.to_owned());
        } else if argument == "--safe" {
            options.math = MathMode::Safe;
        } else if argument == "--print" {
            prints = true;
        } else if let Err(error) = check(
            &toolchain,
            &Source::read(argument.as_ref())?,
            &options,
            prints,
        ) {
            println!("{error}");
            status = ExitCode::FAILURE;
        }
    }
    Ok(status)
}

fn check(
    toolchain: &Toolchain,
    source: &Source,
    options: &CompileOptions,
    prints: bool,
) -> Result<(), Box<dyn Error>> {
    let start = Instant::now();
    let unit = anymetal_msl::compile(toolchain, source, options)?;
    let compile_time = start.elapsed();
    unit.warnings()
        .iter()
        .for_each(|warning| println!("{warning}"));
    let mut refusals = Vec::new();
    for name in unit.names() {
        match unit.kernel(name, &ConstantValues::new()) {
            Ok(kernel) if prints => println!(
                "{:?}\n{}",
                unit.signature(name)?,
                anymetal_ir::llvm::print(&kernel.module)
            ),
            Ok(kernel) => kernel
                .module
                .functions
                .values()
                .try_for_each(anymetal_ir::verify)?,
            Err(error) => refusals.push(format!("{name}: {error}")),
        }
    }
    let (count, refused) = (unit.names().count(), refusals.len());
    println!(
        "{}: {count} kernels, {refused} refused; compiled in {compile_time:.2?}, {:.2?} in all",
        source.name,
        start.elapsed()
    );
    if refused == 0 {
        Ok(())
    } else {
        Err(refusals.join("\n").into())
    }
}
