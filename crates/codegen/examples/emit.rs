//! Prints the CPU code of every kernel in a Metal file, for work on the vectoriser.
//!
//! Usage: `emit FILE X,Y,Z [ir|vector|asm] [-IDIRECTORY] [-DNAME] [KERNEL...]`

use std::error::Error;
use std::time::Instant;

use anymetal_codegen::cpu::{self, Stage, Target};
use anymetal_codegen::{Edges, Prepared, Variant};
use anymetal_reflect::{CompileOptions, ConstantValues, Source};
use anymetal_toolchain::Toolchain;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [file, group, stage, rest @ ..] = &arguments[..] else {
        return Err("usage: emit FILE X,Y,Z ir|vector|asm [-I..] [-D..] [KERNEL...]".into());
    };
    let sizes: Vec<u32> = group.split(',').map(str::parse).collect::<Result<_, _>>()?;
    let stage = match &stage[..] {
        "ir" => Stage::Scalar,
        "vector" => Stage::Vector,
        _ => Stage::Assembly,
    };
    let (mut options, mut wanted) = (CompileOptions::default(), Vec::new());
    for argument in rest {
        match argument.split_at_checked(2) {
            Some(("-I", directory)) => options.include_dirs.push(directory.into()),
            Some(("-D", name)) => _ = options.defines.insert(name.to_owned(), "1".to_owned()),
            _ => wanted.push(&argument[..]),
        }
    }
    let variant = Variant {
        group: std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1)),
        edges: Edges::Whole,
        guarded: true,
        overlapping: false,
        large: false,
        alignment: 16,
        fixed_sizes: Default::default(),
    };

    let toolchain = Toolchain::find(None)?;
    let unit = anymetal_msl::compile(&toolchain, &Source::read(file.as_ref())?, &options)?;
    if wanted.is_empty() {
        wanted.extend(unit.names());
    }
    for name in wanted {
        let start = Instant::now();
        let prepared = Prepared::new(unit.kernel(name, &ConstantValues::new())?)?;
        let preparing = start.elapsed();
        println!(
            "{}",
            cpu::text(&prepared, &variant, &Target::host()?, &toolchain, stage)?
        );
        eprintln!(
            "{name}: prepared in {preparing:.1?}, {:.1?} in all",
            start.elapsed()
        );
    }
    Ok(())
}
