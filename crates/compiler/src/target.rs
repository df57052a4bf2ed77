//! The code generators, behind one trait.

use anymetal_codegen::{Error, PassManager, Prepared, Variant, cpu, ptx};
use anymetal_toolchain::Toolchain;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// An instruction set to generate code for.
///
/// Implement it only in this crate, whose sources are part of every cache key.
pub trait Target {
    /// Generated code, as it is cached on disk.
    type Code: Serialize + DeserializeOwned;

    /// The largest [`Variant::alignment`] that its code gains from.
    const MAX_ALIGNMENT: u8;

    /// Text that differs between any two targets whose code differs.
    fn cache_key(&self) -> String;

    /// Generates one variant.
    fn generate(
        &self,
        prepared: &Prepared,
        variant: &Variant,
        toolchain: &Toolchain,
    ) -> Result<Self::Code, Error>;
}

impl Target for cpu::Target {
    type Code = cpu::Code;

    const MAX_ALIGNMENT: u8 = 1;

    fn cache_key(&self) -> String {
        format!("cpu {self:?}")
    }

    fn generate(
        &self,
        prepared: &Prepared,
        variant: &Variant,
        toolchain: &Toolchain,
    ) -> Result<cpu::Code, Error> {
        cpu::generate(prepared, variant, self, toolchain)
    }
}

impl Target for ptx::Target {
    type Code = ptx::Code;

    const MAX_ALIGNMENT: u8 = Variant::MAX_ALIGNMENT;

    fn cache_key(&self) -> String {
        self.name()
    }

    fn generate(
        &self,
        prepared: &Prepared,
        variant: &Variant,
        toolchain: &Toolchain,
    ) -> Result<ptx::Code, Error> {
        let manager = &mut PassManager::default();
        ptx::generate(prepared, variant, *self, toolchain, manager)
    }
}
