//! The parsers that must survive any input. The script `run` feeds them, starting from `seeds`.

use anymetal_ir::llvm::{self, Index, Reader};
use anymetal_ir::passes;
use anymetal_msl::air::{Contents, Metallib};

/// Gives an input to a parser, and tells whether that accepted it.
pub type Target = fn(&[u8]) -> bool;

/// Each target, by the name of its folder of seeds.
pub const TARGETS: &[(&str, Target)] = &[
    ("rewriter", rewriter),
    ("reader", reader),
    ("container", container),
];

fn rewriter(input: &[u8]) -> bool {
    anymetal_msl::rewritten(&String::from_utf8_lossy(input)).is_some()
}

fn reader(input: &[u8]) -> bool {
    let text = String::from_utf8_lossy(input);
    let index = Index::new(&text);
    let mut reader = Reader::new(&index);
    let mut symbols = index.initializers().into_iter().chain(["f"]);
    let is_read = symbols.all(|symbol| reader.function(symbol).is_ok());
    is_read
        && reader.into_module().is_ok_and(|mut module| {
            let is_valid = |function| anymetal_ir::verify(function).is_ok();
            module.functions.values().all(is_valid)
                && !llvm::print(&module).is_empty()
                && match passes::run(&mut module, &mut |_, _, _| {}) {
                    Ok(()) => !llvm::print(&module).is_empty(),
                    Err(passes::Error::Unsupported(_)) => false,
                    Err(error) => panic!("a pass broke a valid module: {error}"),
                }
        })
}

fn container(input: &[u8]) -> bool {
    Metallib::open(Contents::Bytes(input.to_vec())).is_ok_and(|library| {
        let mut kernels = library.kernels().iter();
        library.constants().is_ok() & kernels.all(|kernel| library.bitcode(kernel).is_ok())
    })
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    /// Files named `refused-*` once made a parser panic.
    #[test]
    fn each_seed_is_accepted_or_refused_as_its_name_says() {
        for (name, target) in super::TARGETS {
            let folder = Path::new(env!("CARGO_MANIFEST_DIR"))
                .join("seeds")
                .join(name);
            for seed in fs::read_dir(folder).unwrap().map(Result::unwrap) {
                let is_bad = seed.file_name().to_string_lossy().starts_with("refused-");
                assert_eq!(target(&fs::read(seed.path()).unwrap()), !is_bad, "{seed:?}");
            }
        }
    }
}
