//! The ways to make a library: from source, or from a `.metallib`.

use std::fs;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use anymetal_hal::{self as hal, SourceFile};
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
        self.compile_source(Source::from_text(source), options, &[])
    }

    /// Compiles a `.metal` file or a [folder](Self::load_all) with the default options, or opens a
    /// `.metallib` file.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Library> {
        self.load_with(path, &CompileOptions::new())
    }

    /// As [`Self::load`], with options.
    pub fn load_with(&self, path: impl AsRef<Path>, options: &CompileOptions) -> Result<Library> {
        let path = path.as_ref();
        let unreadable = |error| unreadable(path, error);
        if path.is_dir() {
            return self.load_all_with([path], options);
        }
        if path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("metallib"))
        {
            return self.load_compiled(fs::File::open(path).map_err(unreadable)?, options);
        }
        self.compile_source(Source::read(path).map_err(unreadable)?, options, &[])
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
        Ok(Library::new(self, library, Vec::new()))
    }

    /// What `source` uses but does not define is taken from `others`.
    pub(crate) fn compile_source(
        &self,
        source: Source,
        options: &CompileOptions,
        others: &[Arc<SourceFile>],
    ) -> Result<Library> {
        let file = options.source_file(source)?;
        let library = self.compile_file(&file, others, options.bounds)?;
        options.check_strictly(&file)?;
        Ok(Library::new(self, library, vec![file]))
    }

    pub(crate) fn compile_file(
        &self,
        file: &Arc<SourceFile>,
        others: &[Arc<SourceFile>],
        bounds: hal::Bounds,
    ) -> Result<Box<dyn hal::Library>> {
        let (backend, name) = (self.backend()?, || format!("compile {}", file.source.name));
        Ok(trace::span("compile", name, || {
            backend.compile(file, others, bounds)
        })?)
    }
}

impl CompileOptions {
    /// If these are strict, refuses a compiled file that Apple's compiler would refuse.
    pub(crate) fn check_strictly(&self, file: &SourceFile) -> Result<()> {
        if self.is_strict {
            file.check_strictly()?;
        }
        Ok(())
    }

    /// Checks a source and these options.
    pub(crate) fn source_file(&self, source: Source) -> Result<Arc<SourceFile>> {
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
        Ok(Arc::new(SourceFile::new(source, self.resolve()?)))
    }
}

pub(crate) fn unreadable(path: &Path, error: io::Error) -> Error {
    Error::argument(format!("cannot read {}: {error}", path.display()))
}
