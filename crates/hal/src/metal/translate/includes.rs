//! Pastes included files into the source, because Apple's run-time compiler has no include path.
//!
//! Conditions are left to Apple's preprocessor: a file is pasted wherever it might be needed, and
//! an include that finds no file is left as it is, to fail there only if it is reached.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anymetal_reflect::{CompileError, CompileOptions, Diagnostic, Location, Source};

use super::scan::{self, Line};

/// Well above real code; reached only by includes that multiply without guards.
const MAX_BYTES: usize = 64 << 20;

/// Source with its macros and included files in one text.
#[derive(Default)]
pub struct Expanded {
    /// The text.
    pub text: String,
    /// For each line of the text, its file's position in `files` and its line there.
    origins: Vec<(usize, u32)>,
    files: Vec<String>,
}

impl Expanded {
    /// Pastes the files that `source` includes, after the macros of `options`.
    pub fn new(source: &Source, options: &CompileOptions) -> Result<Self, CompileError> {
        let mut expander = Expander {
            output: Self::default(),
            include_dirs: &options.include_dirs,
            open_files: Vec::new(),
            branches: Vec::new(),
            once_only: BTreeMap::new(),
        };
        let defines = expander.output.add_file("<defines>");
        for (number, (name, value)) in (1..).zip(&options.defines) {
            expander
                .output
                .push(&format!("#define {name} {value}"), (defines, number));
        }
        expander.paste(source, None)?;
        Ok(expander.output)
    }

    /// A place that a compiler named in the text with its directives. The column counts bytes, as
    /// compilers do, and other words may come before the file's name.
    pub fn locate(&self, file: &str, line: u32, column: u32) -> Option<Location> {
        let places = self.origins.iter().zip(self.text.lines());
        let (&(file, _), text) = places
            .filter(|((known, number), _)| *number == line && file.ends_with(&self.files[*known]))
            .max_by_key(|((known, _), _)| self.files[*known].len())?;
        let before = text
            .char_indices()
            .take_while(|&(offset, _)| offset + 1 < column as usize)
            .count();
        Some(Location::new(
            self.files[file].clone(),
            line,
            before as u32 + 1,
            Some(text.to_owned()),
        ))
    }

    /// The text with `#line` directives, so that messages and `__LINE__` have the original places.
    pub fn with_line_directives(&self) -> String {
        let (mut marked, mut expected) = (String::new(), None);
        let mut has_own_numbers = false;
        for line in scan::lines(&self.text) {
            let (file, number) = self.origins[line.number as usize - 1];
            if expected != Some((file, number)) {
                has_own_numbers = false;
                let name = self.files[file].replace('\\', "\\\\").replace('"', "\\\"");
                marked += &format!("#line {number} \"{}\"\n", name.replace(['\n', '\r'], " "));
            }
            marked.extend(line.physical.iter().flat_map(|physical| [physical, "\n"]));
            // The branch that this ends may have been skipped, with the directives inside it.
            let (directive, _) = line.directive().unwrap_or_default();
            has_own_numbers |= directive == "line";
            let ends_branch =
                !has_own_numbers && (directive == "endif" || directive.starts_with("el"));
            expected = (!ends_branch).then_some((file, number + line.physical.len() as u32));
        }
        marked
    }

    fn add_file(&mut self, name: &str) -> usize {
        self.files.push(name.to_owned());
        self.files.len() - 1
    }

    fn push(&mut self, line: &str, origin: (usize, u32)) {
        self.text.extend([line, "\n"]);
        self.origins.push(origin);
    }
}

struct Expander<'a> {
    output: Expanded,
    include_dirs: &'a [PathBuf],
    open_files: Vec<PathBuf>,
    /// The conditional branches around this point, each known by the line that opens it.
    branches: Vec<usize>,
    /// For each file that takes effect only once, its number and the branches of its last pasting.
    once_only: BTreeMap<PathBuf, (usize, Vec<usize>)>,
}

impl Expander<'_> {
    fn paste(&mut self, source: &Source, path: Option<&Path>) -> Result<(), CompileError> {
        let file = self.output.add_file(&source.name);
        let lines = scan::lines(&source.text);
        let is_pragma_once = |line: &Line<'_>| line.directive() == Some(("pragma", "once"));
        let (has_pragma, has_guard) = (lines.iter().any(is_pragma_once), has_include_guard(&lines));
        let mut wrapper = None;
        if let Some(path) = path.filter(|_| has_pragma || has_guard) {
            let next_number = self.once_only.len();
            let (number, branches) = self
                .once_only
                .entry(path.to_owned())
                .or_insert((next_number, Vec::new()));
            branches.clone_from(&self.branches);
            wrapper = has_pragma.then(|| format!("ANYMETAL_INCLUDED_{number}"));
        }
        if let Some(name) = &wrapper {
            self.output.push(&format!("#ifndef {name}"), (file, 1));
            self.output.push(&format!("#define {name}"), (file, 1));
        }
        let mut depth = 0_usize;
        for line in lines.iter().filter(|line| !is_pragma_once(line)) {
            // An include guard does not count as a branch: if it is false, the file was pasted
            // before.
            let outermost = usize::from(has_guard);
            match line.directive() {
                Some(("include", operand)) => {
                    if let Some(found) = self.find(operand, source) {
                        self.include(&found)?;
                        continue;
                    }
                }
                Some(("if" | "ifdef" | "ifndef", _)) => {
                    depth += 1;
                    self.branches
                        .extend((depth > outermost).then_some(self.output.origins.len()));
                }
                Some((name @ ("elif" | "elifdef" | "elifndef" | "else" | "endif"), _))
                    if depth > outermost =>
                {
                    self.branches.pop();
                    if name == "endif" {
                        depth -= 1
                    } else {
                        self.branches.push(self.output.origins.len())
                    }
                }
                _ => {}
            }
            if let Some(resolved) = self.resolve_has_include(line, source)? {
                self.output.push(&resolved, (file, line.number));
                continue;
            }
            for (number, physical) in (line.number..).zip(&line.physical) {
                self.output.push(physical, (file, number));
            }
        }
        if wrapper.is_some() {
            self.output
                .push("#endif", (file, lines.last().map_or(1, |line| line.number)));
        }
        Ok(())
    }

    /// Replaces each `__has_include` of a user's file with 1, since Apple's compiler would not find
    /// that file. Gives `None` if nothing changes.
    fn resolve_has_include(
        &self,
        line: &Line<'_>,
        source: &Source,
    ) -> Result<Option<String>, CompileError> {
        const TEST: &str = "__has_include";
        if !matches!(line.directive(), Some(("if" | "elif" | "define", _))) {
            return Ok(None);
        }
        let mut pieces = line.code.split(TEST);
        let mut resolved = pieces.next().unwrap_or_default().to_owned();
        let has_folders = source.directory.is_some() || !self.include_dirs.is_empty();
        for piece in pieces {
            let call = piece.trim_start().strip_prefix('(');
            match call.and_then(|call| call.split_once(')')) {
                Some((name, rest)) if self.find(name.trim(), source).is_some() => {
                    resolved.extend(["1", rest]);
                }
                // `#define __has_include(name) 0` is for compilers that lack it.
                Some((name, _))
                    if has_folders
                        && !name.trim_start().starts_with(['"', '<'])
                        && !resolved.trim_end().ends_with("define") =>
                {
                    let place = Location::new(source.name.clone(), line.number, 1, None);
                    let message = "on metal, `__has_include` needs a literal file name";
                    return Err(Diagnostic::error(message, Some(place)).into());
                }
                _ => resolved.extend([TEST, piece]),
            }
        }
        Ok((resolved != line.code).then_some(resolved))
    }

    fn find(&self, operand: &str, includer: &Source) -> Option<PathBuf> {
        let between = |open, close| operand.strip_prefix(open)?.strip_suffix(close);
        let (name, beside) = match between('"', '"') {
            Some(name) => (name, includer.directory.as_ref()),
            None => (between('<', '>')?, None),
        };
        let absolute = Path::new(name).is_absolute().then(|| PathBuf::from(name));
        let folders = beside.into_iter().chain(self.include_dirs);
        absolute
            .into_iter()
            .chain(folders.map(|folder| folder.join(name)))
            .find(|path| path.is_file())
    }

    fn include(&mut self, path: &Path) -> Result<(), CompileError> {
        let refusal = |reason: String| {
            CompileError::from(Diagnostic::error(
                format!("cannot include {}: {reason}", path.display()),
                None,
            ))
        };
        let identity = fs::canonicalize(path).map_err(|error| refusal(error.to_string()))?;
        if self
            .once_only
            .get(&identity)
            .is_some_and(|(_, branches)| self.branches.starts_with(branches))
        {
            return Ok(());
        }
        if self.open_files.contains(&identity) {
            return Err(refusal(
                "it includes itself, and has no include guard or `#pragma once`".to_owned(),
            ));
        }
        if self.output.text.len() > MAX_BYTES {
            return Err(refusal(format!(
                "the source with its includes exceeds {MAX_BYTES} bytes"
            )));
        }
        let source = Source::read(path).map_err(|error| refusal(error.to_string()))?;
        self.open_files.push(identity.clone());
        self.paste(&source, Some(&identity))?;
        self.open_files.pop();
        Ok(())
    }
}

/// Whether all of the file lies within one `#ifndef X` that defines `X`.
fn has_include_guard(lines: &[Line<'_>]) -> bool {
    let is_filler = |line: &&Line<'_>| {
        line.code.trim().is_empty() || line.directive() == Some(("pragma", "once"))
    };
    let mut directives = lines
        .iter()
        .filter(|line| !is_filler(line))
        .map(Line::directive);
    let (Some(Some(("ifndef", tested))), Some(Some(("define", defined)))) =
        (directives.next(), directives.next())
    else {
        return false;
    };
    let mut depth = 1;
    while let Some(directive) = directives.next() {
        match directive.unwrap_or_default().0 {
            "if" | "ifdef" | "ifndef" => depth += 1,
            "endif" if depth == 1 => {
                return directives.next().is_none()
                    && defined.split_whitespace().next() == Some(tested);
            }
            "endif" => depth -= 1,
            "else" | "elif" | "elifdef" | "elifndef" if depth == 1 => return false,
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;
    use anymetal_compiler::toolchain;

    fn expand(files: &[(&str, &str)]) -> (tempfile::TempDir, Result<Expanded, CompileError>) {
        let root = tempfile::Builder::new()
            .prefix("my shaders")
            .tempdir()
            .unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let options = CompileOptions {
            defines: [("ON".to_owned(), "1".to_owned())].into(),
            include_dirs: vec![root.path().join("extra")],
            ..CompileOptions::default()
        };
        let expanded = Expanded::new(
            &Source::read(&root.path().join("main.metal")).unwrap(),
            &options,
        );
        (root, expanded)
    }

    /// Checks against a real preprocessor that the pasted text means what the files mean.
    fn check(files: &[(&str, &str)], expected: &str) {
        if !cfg!(target_os = "linux") {
            return println!("skipped: it needs our own compiler");
        }
        let preprocess = |arguments: &[&str], input: &str| {
            let output = toolchain()
                .unwrap()
                .clang(["-E", "-P", "-x", "c++"].iter().chain(arguments), input)
                .unwrap();
            String::from_utf8(output)
                .unwrap()
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ")
        };
        let (root, expanded) = expand(files);
        let path = |name| root.path().join(name).display().to_string();
        assert_eq!(
            preprocess(&["-DON=1", "-I", &path("extra"), &path("main.metal")], ""),
            expected
        );
        assert_eq!(preprocess(&["-"], &expanded.unwrap().text), expected);
    }

    #[test]
    fn files_are_found_beside_their_includer_and_then_in_the_folders() {
        let main = "#include \"sub/a.h\"\n  #  include <b.h> // why\n#include \"c.h\"\nON";
        let files = [
            ("sub/a.h", "a\n#include \"b.h\""),
            ("sub/b.h", "near"),
            ("extra/b.h", "far"),
            ("b.h", "never"),
            ("extra/c.h", "c"),
        ];
        check(
            &[&[("main.metal", main)], &files[..]].concat(),
            "a near far c 1",
        );
    }

    #[test]
    fn once_only_files_follow_the_conditions() {
        let main = "#if !ON\n#include \"a.h\"\n#include \"absent.h\"\n#else\nx\n#include \"a.h\"\n#endif\n\
                    #include \"./a.h\"\n#include \"twice.h\"\n#include \"twice.h\"";
        check(
            &[
                ("main.metal", main),
                ("a.h", "#pragma once\na"),
                ("twice.h", "t"),
            ],
            "x a t t",
        );
    }

    #[test]
    fn guarded_files_may_include_each_other() {
        let a = "// about\n#ifndef A\n#define A\n#include \"b.h\"\na\n#endif // A\n";
        let b = "#pragma once\n#if ON\n#include \"a.h\"\n#endif\nb";
        check(
            &[
                ("main.metal", "#include \"a.h\"\n#include \"b.h\""),
                ("a.h", a),
                ("b.h", b),
            ],
            "b a",
        );
    }

    #[test]
    fn a_default_for_a_macro_is_no_include_guard() {
        let a = "#ifndef N\n#define N 1\n#endif\nN";
        check(
            &[
                ("main.metal", "#include \"a.h\"\n#include \"a.h\""),
                ("a.h", a),
            ],
            "1 1",
        );
    }

    #[test]
    fn comments_and_strings_hide_no_directive_and_fake_none() {
        let main = "/*\n#include \"a.h\"\n*/ \"/*\" 1'000 /* ' */\n// \\\n#include \"a.h\"\n/* é */ #include \\\n\"a.h\" /* a\nb */\nz";
        check(
            &[("main.metal", main), ("a.h", "\u{feff}a\r\nb\r\n")],
            "\"/*\" 1'000 a b z",
        );
    }

    #[test]
    fn tests_for_files_are_answered() {
        let main = "#ifndef __has_include\n#define __has_include(name) 0\n#endif\n\
                    #if defined(__has_include) && __has_include( \"a.h\" ) && __has_include(<b.h>)\nyes\n#endif\n\
                    #if __has_include(<a.h>)\nno\n#endif";
        let files = [("main.metal", main), ("a.h", ""), ("extra/b.h", "")];
        check(&files, "yes");
        let (_root, expanded) = expand(&[("main.metal", "#if __has_include(NAME)\n#endif")]);
        assert!(expanded.err().unwrap().to_string().contains("literal"));
    }

    #[test]
    fn diamonds_do_not_multiply() {
        let header = |level: usize| {
            let includes = format!("#include \"{0}.h\"\n#include \"{0}.h\"\n", level + 1);
            (
                format!("{level}.h"),
                format!("#ifndef G{level}\n#define G{level}\n{includes}#endif"),
            )
        };
        let headers: Vec<_> = (0..40).map(header).collect();
        let mut files: Vec<_> = headers
            .iter()
            .map(|(name, text)| (&**name, &**text))
            .collect();
        files.push(("main.metal", "#include \"0.h\""));
        assert!(expand(&files).1.unwrap().origins.len() < 200);
    }

    #[test]
    fn an_endless_include_is_refused() {
        let (_root, expanded) = expand(&[
            ("main.metal", "#include \"a.h\""),
            ("a.h", "#include \"a.h\""),
        ]);
        assert!(
            expanded
                .err()
                .unwrap()
                .to_string()
                .contains("includes itself")
        );
    }

    #[test]
    fn places_lead_back_to_their_files() {
        let (_root, expanded) = expand(&[
            ("main.metal", "one\n#include \"a.h\"\n/* é */ three"),
            ("a.h", "#pragma once\n\ninner"),
        ]);
        let expanded = expanded.unwrap();
        let place = |word: &str| {
            let mut lines = expanded.text.lines().zip(&expanded.origins);
            let (text, &(file, line)) = lines.find(|(text, _)| text.contains(word)).unwrap();
            let column = text.find(word).unwrap() as u32 + 1;
            let location = expanded
                .locate(&expanded.files[file], line, column)
                .unwrap();
            (
                location.file.rsplit('/').next().unwrap().to_owned(),
                location.line,
                location.column,
            )
        };
        assert_eq!(place("inner"), ("a.h".to_owned(), 3, 1));
        assert_eq!(place("three"), ("main.metal".to_owned(), 3, 9));
    }
}
