//! Runs clang's preprocessor. Rewriting comes after it, since macros produce keywords and
//! attributes.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fmt::Write;
use std::path::{self, Component, Path, PathBuf};
use std::{fs, io, mem};

use anymetal_reflect::{CompileOptions, Diagnostic, MathMode, Source};
use anymetal_toolchain::{Output, Toolchain};
use tempfile::TempDir;

use crate::sources::{MAIN, Snapshot, Sources};
use crate::tokens::Tokens;
use crate::{Error, Unit, clang, diagnostics, headers};

/// The library and the user's code, free of macros and comments.
pub(crate) struct Preprocessed {
    pub tokens: Tokens,
    pub sources: Sources,
    pub warnings: Vec<Diagnostic>,
}

/// The longest text after includes and macros are expanded.
const MAX_EXPANDED_BYTES: usize = 2 * Source::MAX_BYTES;

const DEFINES_FILE: &str = "__am_defines";
const LIBRARY_FOLDER: &str = "include";
const DEPENDENCIES_FILE: &str = "dependencies.d";

const FLAGS: &[&str] = &[
    "-E",
    "-std=c++17",
    // Prints each `#include`, which tells where files were looked for.
    "-dI",
    // Lists the files that were read.
    "-MD",
    "-MTunit",
    // Expands the macros in `#pragma unroll(COUNT)`.
    "-fms-extensions",
    "-U__CUDA_ARCH__",
    "-U__NVPTX__",
    "-U__PTX__",
    "-D__METAL__",
    "-D__METAL_MACOS__",
    "-D__APPLE__",
];

/// These make the preprocessor fail if its output would depend on more than the files that it
/// lists, as with `__has_include` or `__DATE__`. The cache must then hash the output itself.
const REFUSE_IMPURITY: &[&str] = &[
    "-Wno-builtin-macro-redefined",
    "-D__has_include(...)=(1/0)",
    "-D__has_include_next(...)=(1/0)",
    "-D__has_embed(...)=(1/0)",
    "-Werror=date-time",
];

pub(crate) fn run(
    toolchain: &Toolchain,
    source: &Source,
    options: &CompileOptions,
) -> Result<Preprocessed, Error> {
    let preprocessor =
        Preprocessor::new(toolchain, source, options).map_err(anymetal_toolchain::Error::Io)?;
    let mut expansion = preprocessor.expand(REFUSE_IMPURITY)?;
    let is_impure = !expansion.output.status.success();
    if is_impure {
        expansion = preprocessor.expand::<&str>(&[])?;
    }

    let mut sources = Sources::new(source);
    let tokens = Tokens::new(
        String::from_utf8_lossy(&expansion.output.stdout).into_owned(),
        |name| sources.display_name(name),
    );
    let places = preprocessor.places_searched(&tokens, &expansion);
    let snapshot = Snapshot::take(places.iter().chain(&expansion.files).cloned());
    sources.files = snapshot.fingerprint();
    let is_accounted_for = |file: &PathBuf| places.contains(file) && sources.files.has_file(file);
    let is_decided_by_files = !is_impure
        && expansion.files.iter().all(is_accounted_for)
        && preprocessor.reproduces(&expansion, &snapshot)?;
    sources.output = (!is_decided_by_files).then(|| preprocessor.hash(&expansion.output));

    let output = expansion.output;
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

impl Unit {
    /// Whether compiling its source again, with the options that it had, would give the same unit.
    ///
    /// This runs the preprocessor only if the files cannot tell, as for source with
    /// `__has_include`.
    pub fn is_up_to_date(
        &self,
        toolchain: &Toolchain,
        options: &CompileOptions,
    ) -> Result<bool, Error> {
        if self.sources.output.is_none() {
            return Ok(self.is_current());
        }
        match run(toolchain, self.sources.main(), options) {
            Ok(fresh) => Ok(fresh.sources == self.sources),
            Err(Error::Compile(_)) => Ok(false),
            Err(error) => Err(error),
        }
    }
}

/// Clang, set up for one source.
struct Preprocessor<'a> {
    toolchain: &'a Toolchain,
    scratch: TempDir,
    /// The source's folder, if it has one, and then those of the options.
    folders: Vec<PathBuf>,
    working_directory: PathBuf,
    arguments: Vec<OsString>,
    input: String,
}

/// What one run of the preprocessor gave.
struct Expansion {
    output: Output,
    /// The user's files that it read.
    files: BTreeSet<PathBuf>,
}

impl<'a> Preprocessor<'a> {
    fn new(
        toolchain: &'a Toolchain,
        source: &Source,
        options: &CompileOptions,
    ) -> io::Result<Self> {
        let scratch = tempfile::tempdir()?;
        let library = scratch.path().join(LIBRARY_FOLDER);
        headers::write_public(&library)?;
        fs::write(library.join(DEFINES_FILE), define_directives(options))?;

        let flags = clang::COMMON_FLAGS.iter().chain(FLAGS).map(OsString::from);
        let mut arguments: Vec<_> = flags
            .chain(predefined_macros(options).map(OsString::from))
            .collect();
        // Quoted includes of the standard input are looked for in the working directory.
        let beside = source.directory.as_deref().filter(|it| it.is_dir());
        let working_directory = beside.unwrap_or(scratch.path()).to_owned();
        arguments.extend([
            "-working-directory".into(),
            working_directory.clone().into(),
            "-idirafter".into(),
            library.into(),
            "-MF".into(),
            scratch.path().join(DEPENDENCIES_FILE).into(),
        ]);
        let mut folders = Vec::from_iter(source.directory.clone());
        for folder in &options.include_dirs {
            let folder = path::absolute(Path::new(".").join(folder))?;
            arguments.extend(["-I".into(), folder.clone().into()]);
            folders.push(folder);
        }
        let input = format!(
            "{}#include <{DEFINES_FILE}>\n#line 1 \"{MAIN}\"\n{}\n",
            headers::prelude(),
            source.text
        );
        Ok(Self {
            toolchain,
            scratch,
            folders,
            working_directory,
            arguments,
            input,
        })
    }

    fn expand<S: AsRef<OsStr>>(&self, more_arguments: &[S]) -> Result<Expansion, Error> {
        let arguments = (self.arguments.iter().map(OsString::as_os_str))
            .chain(more_arguments.iter().map(S::as_ref));
        let output =
            (self.toolchain).try_clang_within(MAX_EXPANDED_BYTES, arguments, &self.input)?;
        let rule = match fs::read(self.scratch.path().join(DEPENDENCIES_FILE)) {
            Ok(rule) => rule,
            Err(_) if !output.status.success() => Vec::new(),
            Err(error) => return Err(anymetal_toolchain::Error::Io(error).into()),
        };
        let library = self.scratch.path().join(LIBRARY_FOLDER);
        let is_ours = |path: &PathBuf| {
            path.starts_with(&library) && !path.components().any(|it| it == Component::ParentDir)
        };
        let files = prerequisites(&String::from_utf8_lossy(&rule))
            .iter()
            .map(|name| self.working_directory.join(name))
            .filter(|path| !is_ours(path))
            .collect();
        Ok(Expansion { output, files })
    }

    /// Every place where a new file could change what an `#include` finds, and some more.
    fn places_searched(&self, tokens: &Tokens, expansion: &Expansion) -> BTreeSet<PathBuf> {
        let names: BTreeSet<_> = (tokens.includes.iter()).map(Path::new).collect();
        let beside_includers = expansion.files.iter().filter_map(|file| file.parent());
        let folders: BTreeSet<_> = (self.folders.iter().map(PathBuf::as_path))
            .chain(beside_includers)
            .collect();
        folders
            .iter()
            .flat_map(|folder| names.iter().map(|name| folder.join(name)))
            .collect()
    }

    /// Whether the snapshot's files expand to the same text. A file may have changed since clang
    /// read it, or even changed and changed back, so only copies can show that.
    fn reproduces(&self, expansion: &Expansion, snapshot: &Snapshot) -> Result<bool, Error> {
        if snapshot.is_empty() {
            return Ok(true);
        }
        let overlay =
            (snapshot.write_overlay(self.scratch.path())).map_err(anymetal_toolchain::Error::Io)?;
        let arguments = REFUSE_IMPURITY.iter().map(OsString::from);
        let arguments = Vec::from_iter(arguments.chain(["-ivfsoverlay".into(), overlay.into()]));
        let again = self.expand(&arguments)?;
        Ok(again.output.status.success()
            && again.files == expansion.files
            && self.hash(&again.output) == self.hash(&expansion.output))
    }

    /// A hash of the text and the warnings, less the scratch folder's name, which no two runs
    /// share.
    fn hash(&self, output: &Output) -> [u8; 32] {
        let name = self.scratch.path().file_name().unwrap_or_default();
        let mut hasher = blake3::Hasher::new();
        for text in [&*String::from_utf8_lossy(&output.stdout), &output.stderr] {
            hasher.update(text.replace(&*name.to_string_lossy(), "").as_bytes());
        }
        hasher.finalize().into()
    }
}

/// The files in a rule for Make. One that Make cannot spell comes out as a name that no `#include`
/// accounts for.
fn prerequisites(rule: &str) -> Vec<String> {
    let list = rule.split_once(':').map_or("", |(_, list)| list);
    let mut characters = list.chars().peekable();
    let (mut names, mut name) = (Vec::new(), String::new());
    while let Some(character) = characters.next() {
        match character {
            '\\' => name.extend(characters.next().filter(|next| *next != '\n')),
            '$' => name.push(characters.next_if_eq(&'$').unwrap_or('$')),
            ' ' | '\n' => names.push(mem::take(&mut name)),
            _ => name.push(character),
        }
    }
    names.push(name);
    names.retain(|name| !name.is_empty());
    names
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
