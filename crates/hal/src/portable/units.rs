//! What the front ends make of source or of a metallib, or what the disk cache has of that.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anymetal_msl::air::{self, Contents, Metallib};
use anymetal_msl::{self as msl, Unit};
use anymetal_reflect::{CompileOptions, Diagnostic, Source};

use super::cache::Key;
use super::{DiskCache, toolchain};
use crate::{Error, Result, lock};

/// A unit, and what stands for its contents unless they cannot be stored.
type Keyed = (Arc<Unit>, Option<Key>);

/// The kernels of a library.
pub(crate) struct Units {
    pub(super) names: Vec<String>,
    pub(super) cache: DiskCache,
    origin: Origin,
}

enum Origin {
    Source(Keyed, CompileOptions),
    /// Each kernel is a unit of its own, translated on first use.
    Metallib(Metallib, Mutex<HashMap<String, Keyed>>),
}

impl Units {
    pub(crate) fn compile(source: &Source, options: &CompileOptions) -> Result<Self> {
        let cache = DiskCache::from_environment()?;
        let (unit, key) = compile(&cache, source, options)?;
        Ok(Self {
            names: unit.names().map(str::to_owned).collect(),
            origin: Origin::Source((Arc::new(unit), key), options.clone()),
            cache,
        })
    }

    pub(crate) fn load(contents: Contents) -> Result<Self> {
        let library = Metallib::open(contents).map_err(msl::Error::from)?;
        Ok(Self {
            names: library
                .kernels()
                .iter()
                .map(|each| each.name.clone())
                .collect(),
            origin: Origin::Metallib(library, Mutex::default()),
            cache: DiskCache::from_environment()?,
        })
    }

    /// The unit that has this kernel.
    pub(super) fn of(&self, name: &str) -> Result<Keyed> {
        let (library, translated) = match &self.origin {
            Origin::Source(only, _) => return Ok(only.clone()),
            Origin::Metallib(library, translated) => (library, translated),
        };
        if let Some(known) = lock(translated).get(name) {
            return Ok(known.clone());
        }
        let kernel = library.kernels().iter().find(|each| each.name == name);
        let kernel =
            kernel.ok_or_else(|| Error::Argument(format!("there is no kernel `{name}`")))?;
        let bitcode = library.bitcode(kernel).map_err(msl::Error::from)?;
        let toolchain = toolchain()?;
        let key = Some(Key::of(("air", toolchain.identity(), name, &bitcode)));
        let unit = self.cache.get_or_insert(key, || {
            let definitions = |source: &_| Ok(compile(&self.cache, source, &air::options())?.0);
            air::translate(toolchain, name, &bitcode, definitions)
        })?;
        let keyed = (Arc::new(unit), key);
        lock(translated).insert(name.to_owned(), keyed.clone());
        Ok(keyed)
    }

    pub(super) fn warnings(&self) -> &[Diagnostic] {
        match &self.origin {
            Origin::Source((unit, _), _) => unit.warnings(),
            Origin::Metallib(..) => &[],
        }
    }

    pub(super) fn is_current(&self) -> Result<bool> {
        match &self.origin {
            Origin::Source((unit, _), options) => Ok(unit.is_up_to_date(toolchain()?, options)?),
            Origin::Metallib(..) => Ok(true),
        }
    }

    pub(super) fn constants(&self) -> Result<Vec<(String, u32)>> {
        match &self.origin {
            Origin::Source((unit, _), _) => Ok((self.names.iter())
                .filter_map(|name| unit.signature(name).ok())
                .flat_map(|signature| &signature.constants)
                .map(|constant| (constant.name.clone(), constant.index))
                .collect()),
            Origin::Metallib(library, _) => Ok(library.constants().map_err(msl::Error::from)?),
        }
    }
}

fn compile(
    cache: &DiskCache,
    source: &Source,
    options: &CompileOptions,
) -> Result<(Unit, Option<Key>)> {
    let toolchain = toolchain()?;
    let request = Key::of(("unit", toolchain.identity(), source, options));
    // Included files are not known beforehand, so they are checked afterwards.
    if let Some(payload) = cache.read(request)
        && let Ok(unit) = postcard::from_bytes::<Unit>(&payload)
        && unit.is_up_to_date(toolchain, options)?
    {
        return Ok((unit, Some(Key::of((request, payload)))));
    }
    let unit = msl::compile(toolchain, source, options)?;
    let payload = postcard::to_stdvec(&unit)
        .ok()
        .inspect(|payload| cache.write(request, payload));
    Ok((unit, payload.map(|payload| Key::of((request, payload)))))
}
