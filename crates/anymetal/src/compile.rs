//! The ways to make a library: from source, or from a `.metallib`.

use std::fs;
use std::io::{Read, Seek};
use std::path::Path;

use anymetal_hal as hal;
use anymetal_process::trace;
use anymetal_reflect::Source;

use crate::error::refuse;
use crate::{CompileOptions, Device, Error, Library, Result, library_file};

impl Device {
    /// Compiles Metal source with the default options.
    pub fn compile(&self, source: &str) -> Result<Library> {
        self.compile_with(source, &CompileOptions::new())
    }

    /// Compiles Metal source.
    pub fn compile_with(&self, source: &str, options: &CompileOptions) -> Result<Library> {
        self.compile_source(Source::from_text(source), options)
    }

    /// Compiles a `.metal` file with the default options, or opens a `.metallib` file.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Library> {
        self.load_with(path, &CompileOptions::new())
    }

    /// Compiles a `.metal` file, or opens a `.metallib` file.
    pub fn load_with(&self, path: impl AsRef<Path>, options: &CompileOptions) -> Result<Library> {
        let path = path.as_ref();
        let unreadable =
            |error| Error::argument(format!("cannot read {}: {error}", path.display()));
        if path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("metallib"))
        {
            return self.load_compiled(fs::File::open(path).map_err(unreadable)?, options);
        }
        self.compile_source(Source::read(path).map_err(unreadable)?, options)
    }

    /// Opens the contents of a `.metallib` file. Of the options, only that for bounds applies.
    pub fn load_bytes(&self, metallib: &[u8], options: &CompileOptions) -> Result<Library> {
        if library_file::is_ours(metallib) {
            return library_file::open(self, metallib, options);
        }
        self.open_metallib(hal::Metallib::Bytes(metallib.to_vec()), options)
    }

    /// Opens a `.metallib` file. Of Apple's, which can be huge, only the index is read.
    pub(crate) fn load_compiled(
        &self,
        mut file: fs::File,
        options: &CompileOptions,
    ) -> Result<Library> {
        let unreadable = |error| Error::argument(format!("cannot read the library: {error}"));
        let mut contents = Vec::new();
        let mut start = file.by_ref().take(library_file::MAGIC_BYTES);
        start.read_to_end(&mut contents).map_err(unreadable)?;
        if library_file::is_ours(&contents) {
            file.read_to_end(&mut contents).map_err(unreadable)?;
            return library_file::open(self, &contents, options);
        }
        file.rewind().map_err(unreadable)?;
        self.open_metallib(hal::Metallib::File(file), options)
    }

    fn open_metallib(&self, contents: hal::Metallib, options: &CompileOptions) -> Result<Library> {
        let library = self.backend()?.load_metallib(contents, options.bounds)?;
        Ok(Library::new(self, library, None))
    }

    pub(crate) fn compile_source(
        &self,
        source: Source,
        options: &CompileOptions,
    ) -> Result<Library> {
        if source.text.len() > Source::MAX_BYTES {
            let (name, limit) = (&source.name, Source::MAX_BYTES >> 20);
            return Err(hal::Error::over_limit(format!(
                "{name} is longer than the limit of {limit} MiB"
            ))
            .into());
        }
        if source.text.contains('\0') {
            refuse!(
                "{} holds zero bytes, so it is not UTF-8 text; is it UTF-16, or compiled?",
                source.name
            );
        }
        let (backend, resolved) = (self.backend()?, options.resolve()?);
        let compile = || backend.compile(&source, &resolved, options.bounds);
        let library = trace::span("compile", || format!("compile {}", source.name), compile)?;
        Ok(Library::new(self, library, Some(source.text)))
    }
}
