//! Libraries of several files, linked as Xcode links them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::{fs, io};

use anymetal_hal::{self as hal, SourceFile};
use anymetal_reflect::{
    CompileError, ConstantValues, Diagnostic, Signature, Source, Specialization,
};

use crate::compile::unreadable;
use crate::error::refuse;
use crate::{CompileOptions, Device, Error, Library, Result};

/// The kernels of several files. Each file is compiled when one of its kernels is first needed.
pub(crate) struct Linked {
    device: Device,
    bounds: hal::Bounds,
    files: Vec<Arc<SourceFile>>,
    compiled: Vec<OnceLock<Box<dyn hal::Library>>>,
    names: Vec<String>,
    file_by_name: HashMap<String, usize>,
    warnings: Vec<Diagnostic>,
}

impl Device {
    /// Compiles `.metal` files into one library, with the default options.
    ///
    /// A function or a variable that one file declares may be defined in another, and static names
    /// are private to their file. A folder stands for the `.metal` files in it at any depth, less
    /// those that another includes.
    pub fn load_all(&self, paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<Library> {
        self.load_all_with(paths, &CompileOptions::new())
    }

    /// As [`Self::load_all`], with the same options for each file.
    pub fn load_all_with(
        &self,
        paths: impl IntoIterator<Item: AsRef<Path>>,
        options: &CompileOptions,
    ) -> Result<Library> {
        let mut sources = Vec::new();
        for path in paths {
            sources.append(&mut sources_at(path.as_ref())?);
        }
        self.link_sources(sources, options)
    }

    pub(crate) fn link_sources(
        &self,
        sources: Vec<Source>,
        options: &CompileOptions,
    ) -> Result<Library> {
        if sources.is_empty() {
            refuse!("a library needs at least one .metal file");
        }
        let files = sources.into_iter().map(|it| options.source_file(it));
        let files = files.collect::<Result<Vec<_>>>()?;
        let mut linked = Linked::new(self, files.clone(), options.bounds);
        for (position, file) in files.iter().enumerate() {
            let library = linked.compiled(position)?;
            let (names, warnings) = (library.names().to_vec(), library.warnings().to_vec());
            options.check_strictly(file)?;
            linked.add_names(position, names)?;
            linked.warnings.extend(warnings);
        }
        SourceFile::check_exports(&files)?;
        Ok(Library::new(self, Box::new(linked), files))
    }
}

fn sources_at(path: &Path) -> Result<Vec<Source>> {
    let read = |path: &Path| Source::read(path).map_err(|error| unreadable(path, error));
    if !path.is_dir() {
        return Ok(vec![read(path)?]);
    }
    let mut paths = Vec::new();
    find_metal_files(path, &mut paths).map_err(|error| unreadable(path, error))?;
    if paths.is_empty() {
        refuse!("there is no .metal file in {}", path.display());
    }
    paths.sort();
    let sources = paths
        .iter()
        .map(|it| read(it))
        .collect::<Result<Vec<_>>>()?;
    let included = Vec::from_iter(sources.iter().flat_map(included_files));
    let is_own_unit = |path: &PathBuf| !path.canonicalize().is_ok_and(|it| included.contains(&it));
    let each = paths.iter().zip(sources);
    Ok(each.filter(|it| is_own_unit(it.0)).map(|it| it.1).collect())
}

fn find_metal_files(folder: &Path, found: &mut Vec<PathBuf>) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = entry.path();
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        }
        if entry.file_type()?.is_dir() {
            find_metal_files(&path, found)?;
        } else if path.extension().is_some_and(|it| it == "metal") {
            found.push(path);
        }
    }
    Ok(())
}

fn included_files(source: &Source) -> impl Iterator<Item = PathBuf> {
    source.text.lines().filter_map(|line| {
        let directive = line.trim_start().strip_prefix('#')?.trim_start();
        let rest = (directive.strip_prefix("include")).or(directive.strip_prefix("import"))?;
        let path = source.directory.as_ref()?.join(rest.split('"').nth(1)?);
        path.canonicalize().ok()
    })
}

impl Linked {
    /// It has no kernels until they are [added](Self::add_names).
    pub(crate) fn new(device: &Device, files: Vec<Arc<SourceFile>>, bounds: hal::Bounds) -> Self {
        Self {
            device: device.clone(),
            bounds,
            compiled: files.iter().map(|_| OnceLock::new()).collect(),
            files,
            names: Vec::new(),
            file_by_name: HashMap::new(),
            warnings: Vec::new(),
        }
    }

    /// Lists the kernels of the file at `position`.
    pub(crate) fn add_names(&mut self, position: usize, names: Vec<String>) -> Result<()> {
        for name in names {
            if let Some(other) = self.file_by_name.insert(name.clone(), position) {
                let [first, second] = [other, position].map(|it| &self.files[it].source.name);
                let message =
                    format!("the kernel `{name}` is defined in both {first} and {second}");
                let error = CompileError::from(Diagnostic::error(message, None));
                return Err(hal::Error::from(error).into());
            }
            self.names.push(name);
        }
        Ok(())
    }

    fn compiled(&self, position: usize) -> hal::Result<&dyn hal::Library> {
        if let Some(library) = self.compiled[position].get() {
            return Ok(&**library);
        }
        // Compiled outside the cell, whose lock a fork could otherwise leave held.
        let library = (self.device)
            .compile_file(&self.files[position], &self.files, self.bounds)
            .map_err(Error::into_hal)?;
        Ok(&**self.compiled[position].get_or_init(|| library))
    }

    fn file_of(&self, name: &str) -> hal::Result<&dyn hal::Library> {
        self.compiled(self.file_by_name[name])
    }
}

impl hal::Library for Linked {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    fn is_current(&self) -> hal::Result<bool> {
        let mut compiled = self.compiled.iter().filter_map(OnceLock::get);
        compiled.try_fold(true, |so_far, library| Ok(so_far && library.is_current()?))
    }

    fn signature(&self, name: &str) -> hal::Result<Signature> {
        self.file_of(name)?.signature(name)
    }

    fn constants(&self) -> hal::Result<Vec<(String, u32)>> {
        let each = (0..self.files.len()).map(|position| self.compiled(position)?.constants());
        Ok(each.collect::<hal::Result<Vec<_>>>()?.concat())
    }

    fn kernel(&self, name: &str, constants: &ConstantValues) -> hal::Result<Arc<dyn hal::Kernel>> {
        self.file_of(name)?.kernel(name, constants)
    }

    fn specialized_kernel(
        &self,
        name: &str,
        constants: &ConstantValues,
        facts: &Specialization,
    ) -> hal::Result<Option<Arc<dyn hal::Kernel>>> {
        self.file_of(name)?
            .specialized_kernel(name, constants, facts)
    }
}
