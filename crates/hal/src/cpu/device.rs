//! The host's processor as a device.

use std::fs;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anymetal_compiler as compiler;

use super::kernel::Loader;
use super::{dispatch, settings};
use crate::host::{self, Engine};
use crate::{Bounds, Device, Dispatch, Geometry, Library, Result, compiled};

pub(crate) fn open() -> Result<Arc<dyn Device>> {
    settings::target()?;
    let threads = settings::threads()?;
    // Several threadgroups for each thread even out the load.
    Ok(host::Device::open(
        Cpu { threads },
        processor_name(),
        1,
        4 * threads as u32,
    ))
}

struct Cpu {
    threads: usize,
}

impl Engine for Cpu {
    fn library(&self, library: compiler::Library, bounds: Bounds) -> Result<Box<dyn Library>> {
        let loader = Loader {
            target: settings::target()?,
            threads: self.threads,
        };
        Ok(compiled::library(Arc::new(loader), library, bounds))
    }

    unsafe fn run(dispatch: &Dispatch, geometry: Geometry, stop: &AtomicBool) -> Result<()> {
        // SAFETY: the caller upholds the same contract.
        unsafe { dispatch::run(dispatch, geometry, stop) }
    }
}

fn processor_name() -> String {
    let listing = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = listing
        .lines()
        .find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    model.map_or_else(
        || format!("{} CPU", std::env::consts::ARCH),
        |(_, name)| name.trim().to_owned(),
    )
}
