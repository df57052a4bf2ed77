//! The choices made when compiling a library.

use std::path::PathBuf;

use anymetal_hal as hal;
use anymetal_reflect::{self as reflect, LanguageVersion, MathMode};

use crate::Result;
use crate::error::refuse;

/// What follows when a kernel writes out of bounds. Either way the write is dropped, and a read
/// out of bounds gives zero. The `metal` device checks nothing, whichever is chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Bounds {
    /// The launch fails with [`ErrorKind::Kernel`](crate::ErrorKind::Kernel).
    #[default]
    Raise,
    /// Nothing, as on Apple's hardware.
    Ignore,
}

/// How to compile a library.
#[derive(Clone, Debug)]
#[must_use]
pub struct CompileOptions {
    pub(crate) language: reflect::CompileOptions,
    pub(crate) bounds: hal::Bounds,
    pub(crate) is_strict: bool,
}

impl Default for CompileOptions {
    fn default() -> Self {
        Self {
            language: reflect::CompileOptions::default(),
            bounds: hal::Bounds::Raise,
            is_strict: false,
        }
    }
}

impl CompileOptions {
    /// Fast math, the device's language version, and an error for a write out of bounds.
    pub fn new() -> Self {
        Self::default()
    }

    /// Defines the preprocessor macro `name` as the text of `value`.
    pub fn define(mut self, name: impl Into<String>, value: impl ToString) -> Self {
        self.language.defines.insert(name.into(), value.to_string());
        self
    }

    /// Adds a folder in which to look for included files.
    pub fn include_dir(mut self, folder: impl Into<PathBuf>) -> Self {
        self.language.include_dirs.push(folder.into());
        self
    }

    /// Chooses which floating-point shortcuts are allowed.
    pub fn math(mut self, mode: MathMode) -> Self {
        self.language.math = mode;
        self
    }

    /// Chooses the version of the Metal Shading Language.
    pub fn language_version(mut self, version: LanguageVersion) -> Self {
        self.language.language_version = Some(version);
        self
    }

    /// Chooses whether source that Apple's compiler would refuse is an error. Otherwise it is a
    /// [warning](crate::Library::warnings).
    pub fn strict(mut self, is_strict: bool) -> Self {
        self.is_strict = is_strict;
        self
    }

    /// Chooses what follows a write out of bounds.
    pub fn bounds(mut self, bounds: Bounds) -> Self {
        self.bounds = match bounds {
            Bounds::Raise => hal::Bounds::Raise,
            Bounds::Ignore => hal::Bounds::Ignore,
        };
        self
    }

    /// Removes the guards around memory accesses.
    ///
    /// # Safety
    ///
    /// No kernel compiled with these options may ever access memory out of bounds.
    pub unsafe fn unchecked_bounds(mut self) -> Self {
        self.bounds = hal::Bounds::Unchecked;
        self
    }

    /// The options for the compiler, checked, with folders that no longer depend on the working
    /// one.
    pub(crate) fn resolve(&self) -> Result<reflect::CompileOptions> {
        let mut language = self.language.clone();
        for (name, value) in &language.defines {
            if !is_macro_name(name) {
                refuse!("{name:?} is not a valid macro name");
            }
            if value.contains(['\n', '\r', '\0']) || value.trim_end().ends_with('\\') {
                refuse!("the value of the macro `{name}` must be a single line");
            }
        }
        for folder in &mut language.include_dirs {
            // An empty path is the working folder, as it is for `Path::join`.
            match std::path::absolute(PathBuf::from(".").join(&*folder)) {
                Ok(absolute) => *folder = absolute,
                Err(error) => refuse!(
                    "cannot use the include folder {}: {error}",
                    folder.display()
                ),
            }
        }
        Ok(language)
    }
}

/// Whether `name` is an identifier, with or without a list of parameters.
fn is_macro_name(name: &str) -> bool {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    let (word, parameters) = name
        .strip_suffix(')')
        .and_then(|rest| rest.split_once('('))
        .unwrap_or((name, ""));
    word.starts_with(|first: char| !first.is_numeric())
        && word.chars().all(is_word)
        && parameters
            .chars()
            .all(|character| is_word(character) || ", .".contains(character))
}
