//! Runs the front end on source or on a metallib, unless the disk cache has the result.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use anymetal_msl::air::{self, Metallib};
use anymetal_msl::{self as msl, Unit};
use anymetal_reflect::{
    CompileOptions, ConstantValues, Diagnostic, Signature, Source, Specialization,
};

use crate::cache::Key;
use crate::{DiskCache, Error, Function, Result, toolchain};

/// A translation unit, and the key that identifies its contents if they could be serialised.
type KeyedUnit = (Arc<Unit>, Option<Key>);

/// The kernels of one source file or metallib.
pub struct Library {
    names: Vec<String>,
    cache: DiskCache,
    origin: Origin,
}

enum Origin {
    Source(KeyedUnit, CompileOptions),
    /// Each kernel is a unit of its own, translated on first use.
    Metallib(Metallib, Mutex<HashMap<String, KeyedUnit>>),
}

impl Library {
    /// Compiles source code.
    pub fn compile(source: &Source, options: &CompileOptions) -> Result<Self> {
        let cache = DiskCache::from_environment()?;
        let (unit, key) = compile(&cache, source, options)?;
        Ok(Self {
            names: unit.names().map(str::to_owned).collect(),
            origin: Origin::Source((Arc::new(unit), key), options.clone()),
            cache,
        })
    }

    /// Opens a metallib. Its kernels are translated later, one at a time.
    pub fn load(contents: crate::Metallib) -> Result<Self> {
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

    /// The names of its kernels.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// A kernel's interface before its constants are set.
    pub fn signature(&self, name: &str) -> Result<Signature> {
        Ok(self.unit_of(name)?.0.signature(name)?.clone())
    }

    /// A kernel with values for its function constants.
    pub fn function(
        &self,
        name: &str,
        constants: &ConstantValues,
        specialization: Specialization,
    ) -> Result<Function> {
        let (unit, key) = self.unit_of(name)?;
        Ok(Function {
            signature: unit.signature(name)?.clone(),
            key: key.map(|unit| Key::of((unit, name, constants, &specialization))),
            unit,
            constants: constants.clone(),
            specialization,
            cache: self.cache.clone(),
        })
    }

    /// The unit that defines this kernel.
    fn unit_of(&self, name: &str) -> Result<KeyedUnit> {
        let (library, translated) = match &self.origin {
            Origin::Source(only, _) => return Ok(only.clone()),
            Origin::Metallib(library, translated) => (library, translated),
        };
        let translated = || translated.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = translated().get(name) {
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
        translated().insert(name.to_owned(), keyed.clone());
        Ok(keyed)
    }

    /// What the front end warned of, each warning followed by its notes.
    pub fn warnings(&self) -> &[Diagnostic] {
        match &self.origin {
            Origin::Source((unit, _), _) => unit.warnings(),
            Origin::Metallib(..) => &[],
        }
    }

    /// Whether its source would still include the same text.
    pub fn is_current(&self) -> Result<bool> {
        match &self.origin {
            Origin::Source((unit, _), options) => Ok(unit.is_up_to_date(toolchain()?, options)?),
            Origin::Metallib(..) => Ok(true),
        }
    }

    /// The name and index of the function constants of all its kernels, maybe with repeats.
    pub fn constants(&self) -> Result<Vec<(String, u32)>> {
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
    // The key cannot cover the included files, which only compiling reveals. The cached unit lists
    // them with their hashes instead, and they are checked here.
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
