//! A kernel's code as text, for `anymetal inspect`. Nothing here is cached.

use anymetal_codegen::{Variant, cpu, ptx};

use crate::kernel::explain;
use crate::{Error, Kernel, Result, toolchain};

impl Kernel {
    /// One variant's code, for people to read. `form` is `ir`, `asm` for this machine, or an
    /// architecture of PTX such as `sm_90`, which needs no GPU.
    pub fn inspect(&self, variant: &Variant, form: &str) -> Result<String> {
        let (prepared, toolchain) = (self.prepared()?, toolchain()?);
        let on_host = |stage| cpu::text(prepared, variant, &cpu::Target::host()?, toolchain, stage);
        let architecture = ptx::Target::ALL
            .into_iter()
            .find(|each| each.name() == form);
        let code = match (form, architecture) {
            ("ir", _) => on_host(cpu::Stage::Scalar),
            ("asm", _) => on_host(cpu::Stage::Assembly),
            (_, Some(target)) => {
                ptx::generate(prepared, variant, target, toolchain).map(|code| code.ptx)
            }
            _ => {
                let known = ptx::Target::ALL.map(ptx::Target::name).join(", ");
                return Err(Error::Argument(format!(
                    "the architecture `{form}` is none of {known}"
                )));
            }
        };
        code.map_err(|error| explain(self.function(), error))
    }
}
