//! Runs clang's preprocessor. Rewriting comes after it, since macros produce keywords and attributes.

use std::ffi::OsString;
use std::fmt::Write;
use std::fs;
use std::path::{self, Path, PathBuf};

use anymetal_reflect::{CompileOptions, Diagnostic, MathMode, Source};
use anymetal_toolchain::Toolchain;

use crate::sources::{MAIN, Sources};
use crate::tokens::Tokens;
use crate::{Error, clang, diagnostics, headers};

/// The library and the user's code, free of macros and comments.
pub(crate) struct Preprocessed {
    pub tokens: Tokens,
    pub sources: Sources,
    pub warnings: Vec<Diagnostic>,
}

/// The longest text after includes and macros are expanded.
const MOST_BYTES: usize = 2 * Source::MOST_BYTES;

const DEFINES_FILE: &str = "__am_defines";

const FLAGS: &[&str] = &[
    "-E",
    "-std=c++17",
    // Prints each `#include`, which tells where files were looked for.
    "-dI",
    // Expands the macros in `#pragma unroll(COUNT)`.
    "-fms-extensions",
    "-U__CUDA_ARCH__",
    "-U__NVPTX__",
    "-U__PTX__",
    "-D__METAL__",
    "-D__METAL_MACOS__",
    "-D__APPLE__",
];

pub(crate) fn run(
    toolchain: &Toolchain,
    source: &Source,
    options: &CompileOptions,
) -> Result<Preprocessed, Error> {
    let prepare = || {
        let scratch = tempfile::tempdir()?;
        let library = scratch.path().join("include");
        headers::write_public(&library)?;
        fs::write(library.join(DEFINES_FILE), define_directives(options))?;
        let include_dirs: Result<Vec<_>, _> = options
            .include_dirs
            .iter()
            .map(|directory| path::absolute(Path::new(".").join(directory)))
            .collect();
        Ok((scratch, library, include_dirs?))
    };
    let (scratch, library, include_dirs) = prepare().map_err(anymetal_toolchain::Error::Io)?;

    let flags = clang::COMMON_FLAGS.iter().chain(FLAGS).map(OsString::from);
    let mut arguments: Vec<_> = flags
        .chain(predefined_macros(options).map(OsString::from))
        .collect();
    // Quoted includes of the standard input are looked for in the working directory.
    let directory = source.directory.as_deref().unwrap_or(scratch.path());
    arguments.extend([
        "-working-directory".into(),
        directory.into(),
        "-idirafter".into(),
        library.into(),
    ]);
    arguments.extend(
        include_dirs
            .iter()
            .flat_map(|directory| ["-I".into(), directory.into()]),
    );

    let input = format!(
        "{}#include <{DEFINES_FILE}>\n#line 1 \"{MAIN}\"\n{}\n",
        headers::prelude(),
        source.text
    );
    let output = toolchain.try_clang_within(MOST_BYTES, arguments, &input)?;

    let mut sources = Sources::new(source);
    let tokens = Tokens::new(
        String::from_utf8_lossy(&output.stdout).into_owned(),
        |name| sources.display_name(name),
    );
    for (index, includer) in tokens.files.iter().enumerate() {
        let beside = if *includer == source.name {
            source.directory.as_deref()
        } else {
            Path::new(includer)
                .parent()
                .filter(|parent| parent.is_absolute())
        };
        let included = tokens
            .includes
            .iter()
            .filter(|(file, _)| *file == index)
            .map(|(_, name)| name.as_str());
        let text = sources.text(includer).unwrap_or_default();
        for name in included.chain(tested_names(&text)) {
            for directory in beside
                .into_iter()
                .chain(include_dirs.iter().map(PathBuf::as_path))
            {
                sources.consult(directory.join(name));
            }
        }
    }

    let reported = diagnostics::present(&diagnostics::parse(&output.stderr), |place| {
        let file = sources.display_name(place.file);
        (!file.starts_with(headers::PREFIX))
            .then(|| sources.locate(&file, place.point.line, |_| place.point.byte()))
    });
    let warnings = diagnostics::outcome(reported, output)?.0;
    Ok(Preprocessed {
        tokens,
        sources,
        warnings,
    })
}

/// The files that source asks about with `__has_include`, which leaves no trace in the output.
fn tested_names(text: &str) -> impl Iterator<Item = &str> {
    text.split("__has_include")
        .skip(1)
        .filter_map(|rest| rest.lines().next()?.split(['"', '<', '>']).nth(1))
}

fn predefined_macros(options: &CompileOptions) -> impl Iterator<Item = String> {
    let version = options.language_version.unwrap_or_default().macro_value();
    let is_fast = options.math != MathMode::Safe;
    [
        Some(format!("-D__METAL_VERSION__={version}")),
        Some(format!("-D__AM_FAST_MATH__={}", u8::from(is_fast))),
        (version >= 310).then(|| "-D__HAVE_BFLOAT__".to_owned()),
    ]
    .into_iter()
    .flatten()
}

/// The user's macros as a header of their own, so that none can spill into the source.
fn define_directives(options: &CompileOptions) -> String {
    let mut text = "#line 1 \"<defines>\"\n".to_owned();
    for (name, value) in &options.defines {
        let _ = writeln!(text, "#define {name} {value}");
    }
    text
}
