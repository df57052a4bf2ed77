//! Turns a test's text into a kernel.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use anymetal_ir::llvm::{Index, Reader};
use anymetal_ir::passes::{self, Observer};
use anymetal_ir::{Binding, BindingKind, Kernel};
use anymetal_reflect::{CompileOptions, MathMode, Source};
use anymetal_toolchain::Toolchain;

#[derive(Clone, Copy)]
pub enum Input<'a> {
    Llvm(&'a str),
    Metal(&'a str),
}

impl<'a> Input<'a> {
    pub fn new(path: &Path, text: &'a str) -> Result<Self> {
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("ll") => Ok(Self::Llvm(text)),
            Some("metal") => Ok(Self::Metal(text)),
            _ => bail!("a test is a .ll or a .metal file"),
        }
    }

    /// Reads the kernel and runs the module passes.
    pub fn kernel(
        self,
        math: MathMode,
        toolchain: &Toolchain,
        observer: Observer,
    ) -> Result<Kernel> {
        match self {
            Self::Llvm(text) => {
                let mut kernel = read_llvm(text)?;
                observer("read", &kernel.module, Duration::ZERO);
                passes::run(&mut kernel.module, observer)?;
                Ok(kernel)
            }
            Self::Metal(text) => {
                let options = CompileOptions {
                    math,
                    ..CompileOptions::default()
                };
                let unit = anymetal_msl::compile(toolchain, &Source::from_text(text), &options)?;
                let name = unit.names().next().context("the file has no kernel")?;
                let (constants, specialization) = Default::default();
                Ok(unit.observed_kernel(name, &constants, &specialization, observer)?)
            }
        }
    }
}

fn read_llvm(text: &str) -> Result<Kernel> {
    let index = Index::new(text);
    let mut reader = Reader::new(&index);
    let mut bindings = Vec::new();
    for line in text.lines().filter_map(|line| line.strip_prefix('@')) {
        if let Some((name, definition)) = line.split_once(" = external ") {
            let global = reader.module.add_binding(name, bindings.len() as u32);
            reader.define_global(name, global);
            bindings.push(Binding {
                name: name.to_owned(),
                kind: BindingKind::Buffer,
                writable: !definition.starts_with("constant"),
            });
        }
    }
    Ok(Kernel {
        name: "kernel".to_owned(),
        entry: reader.function("kernel")?,
        module: reader.into_module()?,
        bindings,
    })
}
