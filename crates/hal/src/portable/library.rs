//! A library whose kernels a back end builds from the front end's units.

use std::sync::Arc;

use anymetal_reflect::{ConstantValues, Diagnostic, Signature, Specialization};

use super::cache::Key;
use super::{Function, Units};
use crate::{Bounds, Error, Kernel, Result};

/// Every access through a pointer from memory is tested against each of them.
const MOST_INDIRECT_BUFFERS: usize = 128;
/// With a log, this many fill the parameters of a CUDA launch.
const MOST_BINDINGS: usize = 248;

/// Makes a back end's kernel.
type Build = dyn Fn(Function) -> Result<Arc<dyn Kernel>> + Send + Sync;

pub(crate) struct Library {
    units: Units,
    bounds: Bounds,
    build: Box<Build>,
}

impl Library {
    pub(crate) fn open(
        units: Units,
        bounds: Bounds,
        build: impl Fn(Function) -> Result<Arc<dyn Kernel>> + Send + Sync + 'static,
    ) -> Box<dyn crate::Library> {
        Box::new(Self {
            units,
            bounds,
            build: Box::new(build),
        })
    }

    fn build(
        &self,
        name: &str,
        constants: &ConstantValues,
        specialization: &Specialization,
    ) -> Result<Arc<dyn Kernel>> {
        let (unit, key) = self.units.of(name)?;
        (self.build)(Function {
            signature: unit.signature(name)?.clone(),
            unit,
            constants: constants.clone(),
            specialization: specialization.clone(),
            bounds: self.bounds,
            cache: self.units.cache.clone(),
            key: key.map(|unit| Key::of((unit, name, constants, specialization))),
        })
    }
}

impl crate::Library for Library {
    fn names(&self) -> &[String] {
        &self.units.names
    }

    fn warnings(&self) -> &[Diagnostic] {
        self.units.warnings()
    }

    fn is_current(&self) -> Result<bool> {
        self.units.is_current()
    }

    fn signature(&self, name: &str) -> Result<Signature> {
        Ok(self.units.of(name)?.0.signature(name)?.clone())
    }

    fn constants(&self) -> Result<Vec<(String, u32)>> {
        self.units.constants()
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
        let room = MOST_BINDINGS.saturating_sub(self.signature(name)?.parameters.len());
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
