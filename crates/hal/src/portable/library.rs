//! A unit from the front end, compiled or found in the disk cache.

use std::sync::Arc;

use anymetal_msl::{self as msl, Unit};
use anymetal_reflect::{
    CompileOptions, ConstantValues, FunctionConstant, Signature, Source, Specialization,
};

use super::cache::Key;
use super::{DiskCache, Function, toolchain};
use crate::{Bounds, Error, Kernel, Result};

/// Every access through a pointer from memory is tested against each of them.
const MOST_INDIRECT_BUFFERS: usize = 128;
/// With a log, this many fill the parameters of a CUDA launch.
const MOST_BINDINGS: usize = 248;

/// Makes a back end's kernel.
type Build = dyn Fn(Function) -> Result<Arc<dyn Kernel>> + Send + Sync;

pub(crate) struct Library {
    unit: Arc<Unit>,
    /// Stands for the unit's contents; absent if they cannot be stored.
    key: Option<Key>,
    names: Vec<String>,
    bounds: Bounds,
    cache: DiskCache,
    build: Box<Build>,
}

impl Library {
    pub(crate) fn compile(
        source: &Source,
        options: &CompileOptions,
        bounds: Bounds,
        build: impl Fn(Function) -> Result<Arc<dyn Kernel>> + Send + Sync + 'static,
    ) -> Result<Box<dyn crate::Library>> {
        let cache = DiskCache::from_environment()?;
        let (unit, key) = compile_unit(&cache, source, options)?;
        Ok(Box::new(Self {
            names: unit.names().map(str::to_owned).collect(),
            unit: Arc::new(unit),
            key,
            bounds,
            cache,
            build: Box::new(build),
        }))
    }

    fn build(
        &self,
        name: &str,
        constants: &ConstantValues,
        specialization: &Specialization,
    ) -> Result<Arc<dyn Kernel>> {
        (self.build)(Function {
            unit: Arc::clone(&self.unit),
            signature: self.unit.signature(name)?.clone(),
            constants: constants.clone(),
            specialization: specialization.clone(),
            bounds: self.bounds,
            cache: self.cache.clone(),
            key: self
                .key
                .map(|unit| Key::of((unit, name, constants, specialization))),
        })
    }
}

fn compile_unit(
    cache: &DiskCache,
    source: &Source,
    options: &CompileOptions,
) -> Result<(Unit, Option<Key>)> {
    let toolchain = toolchain()?;
    let request = Key::of((
        "unit",
        msl::identity(),
        toolchain.identity(),
        source,
        options,
    ));
    // Included files are not known beforehand, so they are checked afterwards.
    if let Some(payload) = cache.read(request)
        && let Ok(unit) = postcard::from_bytes::<Unit>(&payload)
        && unit.is_current()
    {
        return Ok((unit, Some(Key::of((request, payload)))));
    }
    let unit = msl::compile(toolchain, source, options).map_err(|error| match error {
        msl::Error::Compile(error) => Error::from(error),
        msl::Error::Toolchain(error) => error.into(),
    })?;
    let payload = postcard::to_stdvec(&unit)
        .ok()
        .inspect(|payload| cache.write(request, payload));
    Ok((unit, payload.map(|payload| Key::of((request, payload)))))
}

impl crate::Library for Library {
    fn names(&self) -> &[String] {
        &self.names
    }

    fn signature(&self, name: &str) -> Result<Signature> {
        Ok(self.unit.signature(name)?.clone())
    }

    fn constants(&self) -> Result<Vec<FunctionConstant>> {
        let signatures = self
            .names
            .iter()
            .filter_map(|name| self.unit.signature(name).ok());
        Ok(signatures
            .flat_map(|signature| signature.constants.clone())
            .collect())
    }

    fn kernel(&self, name: &str, constants: &ConstantValues) -> Result<Arc<dyn Kernel>> {
        self.build(name, constants, &Specialization::default())
    }

    fn specialized_kernel(
        &self,
        name: &str,
        constants: &ConstantValues,
        specialization: &Specialization,
    ) -> Result<Option<Arc<dyn Kernel>>> {
        let count = specialization.indirect_buffers;
        let room = MOST_BINDINGS.saturating_sub(self.unit.signature(name)?.parameters.len());
        let most = MOST_INDIRECT_BUFFERS.min(room);
        if count > most {
            return Err(Error::Argument(format!(
                "kernel `{name}` is given {count} buffers through pointers, but the limit is {most}; \
                 neighbouring slices of one buffer count as one"
            )));
        }
        // Spare bindings keep a growing list from compiling at every length.
        let specialization = Specialization {
            indirect_buffers: if count > 0 {
                count.next_power_of_two().min(most)
            } else {
                0
            },
            ..specialization.clone()
        };
        self.build(name, constants, &specialization).map(Some)
    }
}
