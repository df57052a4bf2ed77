//! A device whose memory is the host's.

use std::any::Any;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::Arc;

use anymetal_compiler as compiler;
use anymetal_compiler::SourceFile;

use super::queue::Queue;
use super::{Engine, Memory};
use crate::{Bounds, Buffer, DeviceInfo, Library, Limits, Metallib, Result, Storage};

pub(crate) struct Device<E> {
    engine: E,
    info: DeviceInfo,
}

impl<E: Engine> Device<E> {
    pub(crate) fn open(
        engine: E,
        name: String,
        registry_id: u64,
        parallel_groups: u32,
    ) -> Arc<dyn crate::Device> {
        let info = DeviceInfo {
            name,
            low_power: false,
            headless: true,
            removable: false,
            unified_memory: true,
            registry_id,
            limits: Limits::apple(physical_memory()),
            parallel_groups,
            apple_family: DeviceInfo::OUR_APPLE_FAMILY,
            survives_fork: true,
        };
        Arc::new(Self { engine, info })
    }
}

impl<E: Engine> crate::Device for Device<E> {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn compile(
        &self,
        file: &Arc<SourceFile>,
        others: &[Arc<SourceFile>],
        bounds: Bounds,
    ) -> Result<Box<dyn Library>> {
        (self.engine).library(self.engine.compile(file, others)?, bounds)
    }

    fn load_metallib(&self, contents: Metallib, bounds: Bounds) -> Result<Box<dyn Library>> {
        self.engine
            .library(compiler::Library::load(contents)?, bounds)
    }

    fn allocate(&self, length: usize, _: Storage) -> Result<Arc<dyn Buffer>> {
        Ok(Arc::new(Memory::zeroed(length)?))
    }

    fn mark_unwritten(&self, buffer: &dyn Buffer, length: usize) {
        if self.engine.tracks_writes()
            && let Some(memory) = (buffer as &dyn Any).downcast_ref::<Memory>()
        {
            memory.track_writes(length);
        }
    }

    unsafe fn wrap(&self, start: NonNull<u8>, _: usize) -> Result<Arc<dyn Buffer>> {
        Ok(Arc::new(Memory::borrowed(start)))
    }

    fn can_stop(&self) -> bool {
        true
    }

    fn queue(&self) -> Result<Box<dyn crate::Queue>> {
        Ok(Box::new(Queue::<E>(PhantomData)))
    }
}

fn physical_memory() -> usize {
    // SAFETY: `sysconf` has no preconditions.
    let query = |name| usize::try_from(unsafe { libc::sysconf(name) }).ok();
    let bytes = || query(libc::_SC_PHYS_PAGES)?.checked_mul(query(libc::_SC_PAGESIZE)?);
    bytes().unwrap_or(isize::MAX as usize)
}
