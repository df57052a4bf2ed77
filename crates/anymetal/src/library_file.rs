//! The library files that anymetal writes. Only Apple can write a real `.metallib`, so ours hold
//! source, which is compiled for whichever device opens them.
//!
//! There are two formats, and users have stored both. `pymetal` writes [`SOURCE_MAGIC`] and then
//! one source. `xcrun` writes any number of *units*, one after another, and each is:
//!
//! ```text
//! UNIT_MAGIC
//! the math mode, the language version or "default", and the source's bytes, between spaces
//! the names of its kernels, between tabs
//! the source, with its macros and included files
//! ```

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use anymetal_hal as hal;
use anymetal_reflect::{ConstantValues, Diagnostic, Signature, Source, Specialization};

use crate::error::refuse;
use crate::{CompileOptions, Device, Error, Library, Result};

const SOURCE_MAGIC: &str =
    "// A Metal library for anymetal, which compiles it when it is opened.\n";
const UNIT_MAGIC: &str = "// A unit of a Metal library for anymetal, format 1.\n";

/// How much of a file [`is_ours`] needs.
pub(crate) const MAGIC_BYTES: u64 = SOURCE_MAGIC.len() as u64;

struct Unit {
    source: String,
    options: CompileOptions,
    names: Vec<String>,
    compiled: OnceLock<Library>,
}

/// A library of several units, each compiled when one of its kernels is first needed.
struct Linked {
    device: Device,
    units: Vec<Unit>,
    names: Vec<String>,
    unit_by_name: HashMap<String, usize>,
}

pub(crate) fn is_ours(contents: &[u8]) -> bool {
    [SOURCE_MAGIC, UNIT_MAGIC]
        .iter()
        .any(|magic| contents.starts_with(magic.as_bytes()))
}

/// Of the options, only that for bounds applies.
pub(crate) fn open(device: &Device, contents: &[u8], options: &CompileOptions) -> Result<Library> {
    let options = CompileOptions {
        bounds: options.bounds,
        ..CompileOptions::new()
    };
    if let Some(source) = contents.strip_prefix(SOURCE_MAGIC.as_bytes()) {
        return device.compile_with(&String::from_utf8_lossy(source), &options);
    }
    let units = read_units(contents, &options)?;
    let linked = Linked {
        device: device.clone(),
        names: units.iter().flat_map(|unit| unit.names.clone()).collect(),
        unit_by_name: index_by_name(&units)?,
        units,
    };
    Ok(Library::new(device, Box::new(linked), None))
}

/// Compiles a `.metal` file, and gives the library with its unit, which needs no other file.
pub fn compile_unit(
    device: &Device,
    path: &Path,
    options: &CompileOptions,
) -> Result<(Library, Vec<u8>)> {
    let unreadable = |error| Error::argument(format!("cannot read {}: {error}", path.display()));
    let expanded = hal::Expanded::new(
        &Source::read(path).map_err(unreadable)?,
        &options.resolve()?,
    );
    let source = expanded.map_err(hal::Error::from)?.with_line_directives();
    let mut options = options.clone();
    options.language.defines.clear();
    options.language.include_dirs.clear();
    let library = device.compile_with(&source, &options)?;
    let (math, version) = (
        options.language.math.name(),
        options.language.language_version,
    );
    let version = version.map_or_else(|| "default".to_owned(), |version| version.to_string());
    let (length, names) = (source.len(), library.names().join("\t"));
    let unit = format!("{UNIT_MAGIC}{math} {version} {length}\n{names}\n{source}");
    Ok((library, unit.into_bytes()))
}

/// Joins files of units into one. No two units may have a kernel of the same name.
pub fn link_units(files: &[Vec<u8>]) -> Result<Vec<u8>> {
    let joined = files.concat();
    index_by_name(&read_units(&joined, &CompileOptions::new())?)?;
    Ok(joined)
}

fn read_units(contents: &[u8], options: &CompileOptions) -> Result<Vec<Unit>> {
    let (mut units, mut rest) = (Vec::new(), str::from_utf8(contents).ok());
    while rest != Some("") {
        let Some((unit, after)) = rest.and_then(|text| read_unit(text, options)) else {
            refuse!("the library is damaged, or is not one that this version's `xcrun` wrote");
        };
        units.push(unit);
        rest = Some(after);
    }
    Ok(units)
}

/// The unit at the start of `text`, and what follows it.
fn read_unit<'a>(text: &'a str, options: &CompileOptions) -> Option<(Unit, &'a str)> {
    let mut lines = text.strip_prefix(UNIT_MAGIC)?.splitn(3, '\n');
    let (settings, names, rest) = (lines.next()?, lines.next()?, lines.next()?);
    let [math, version, length] = Vec::from_iter(settings.split(' ')).try_into().ok()?;
    let (source, rest) = rest.split_at_checked(length.parse().ok()?)?;
    let mut options = options.clone().math(math.parse().ok()?);
    if version != "default" {
        options = options.language_version(version.parse().ok()?);
    }
    let unit = Unit {
        source: source.to_owned(),
        options,
        names: names.split_terminator('\t').map(str::to_owned).collect(),
        compiled: OnceLock::new(),
    };
    Some((unit, rest))
}

fn index_by_name(units: &[Unit]) -> Result<HashMap<String, usize>> {
    let mut index = HashMap::new();
    for (position, unit) in units.iter().enumerate() {
        for name in &unit.names {
            if index.insert(name.clone(), position).is_some() {
                refuse!("the kernel `{name}` is defined in more than one file");
            }
        }
    }
    Ok(index)
}

impl Linked {
    fn compiled<'a>(&self, unit: &'a Unit) -> hal::Result<&'a dyn hal::Library> {
        if let Some(library) = unit.compiled.get() {
            return Ok(library.backend());
        }
        // Compiled outside the cell, whose lock a fork could otherwise leave held.
        let library =
            (self.device.compile_with(&unit.source, &unit.options)).map_err(Error::into_hal)?;
        Ok(unit.compiled.get_or_init(|| library).backend())
    }

    fn unit_of(&self, name: &str) -> hal::Result<&dyn hal::Library> {
        self.compiled(&self.units[self.unit_by_name[name]])
    }
}

impl hal::Library for Linked {
    fn names(&self) -> &[String] {
        &self.names
    }

    /// They were printed when the units were made.
    fn warnings(&self) -> &[Diagnostic] {
        &[]
    }

    fn is_current(&self) -> hal::Result<bool> {
        Ok(true)
    }

    fn signature(&self, name: &str) -> hal::Result<Signature> {
        self.unit_of(name)?.signature(name)
    }

    fn constants(&self) -> hal::Result<Vec<(String, u32)>> {
        let each = self
            .units
            .iter()
            .map(|unit| self.compiled(unit)?.constants());
        Ok(each.collect::<hal::Result<Vec<_>>>()?.concat())
    }

    fn kernel(&self, name: &str, constants: &ConstantValues) -> hal::Result<Arc<dyn hal::Kernel>> {
        self.unit_of(name)?.kernel(name, constants)
    }

    fn specialized_kernel(
        &self,
        name: &str,
        constants: &ConstantValues,
        facts: &Specialization,
    ) -> hal::Result<Option<Arc<dyn hal::Kernel>>> {
        self.unit_of(name)?
            .specialized_kernel(name, constants, facts)
    }
}
