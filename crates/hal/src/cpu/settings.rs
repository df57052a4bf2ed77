//! The environment variables that tune the CPU back end.

use std::num::NonZero;
use std::thread;

use anymetal_codegen::cpu::{Isa, Target};
use anymetal_process::environment;

use crate::{Error, Result, target_override};

const MAX_COUNT: u32 = 1024;

/// How many threads run kernels: `ANYMETAL_CPU_THREADS`, or else one for each available core.
pub(super) fn threads() -> Result<usize> {
    let cores = || thread::available_parallelism().map_or(1, NonZero::get);
    Ok(count("ANYMETAL_CPU_THREADS")?.map_or_else(cores, |threads| threads as usize))
}

/// What to generate code for: the host, unless `ANYMETAL_CPU_TARGET` or `ANYMETAL_CPU_LANES` is
/// set.
pub(super) fn target() -> Result<Target> {
    let mut target = Target::host().map_err(|error| Error::Device(error.to_string()))?;
    target.lanes = count("ANYMETAL_CPU_LANES")?;
    let usable = Isa::ALL.into_iter().filter(|isa| isa.is_available());
    let chosen = target_override::read("ANYMETAL_CPU_TARGET", "machine", usable, |isa| {
        isa.name().into()
    })?;
    target.isa = chosen.unwrap_or(target.isa);
    Ok(target)
}

fn count(variable: &str) -> Result<Option<u32>> {
    let Some(text) = environment::text(variable) else {
        return Ok(None);
    };
    match text.parse() {
        Ok(count @ 1..=MAX_COUNT) => Ok(Some(count)),
        _ => Err(Error::Device(format!(
            "{variable} is {text:?}, but must be a number from 1 to {MAX_COUNT}"
        ))),
    }
}
