//! A GPU. Describing one costs no context, so listing devices takes none of their memory.

use std::ptr::NonNull;
use std::sync::Arc;

use anymetal_codegen::ptx::Target;
use anymetal_compiler as compiler;
use anymetal_compiler::SourceFile;
use cudarc::driver::result::device;
use cudarc::driver::sys::CUdevice_attribute as Attribute;

use super::buffer::Buffer;
use super::context::{Context, Current};
use super::driver;
use super::kernel::Loader;
use super::queue::{self, Queue};
use crate::{
    Bounds, Command, DeviceInfo, Error, Library, Limits, Metallib, Result, Storage, Transfers,
    compiled, lock, target_override,
};

struct Device {
    loader: Arc<Loader>,
    info: DeviceInfo,
}

/// The GPU's own target, unless `ANYMETAL_CUDA_TARGET` names an older one.
fn chosen_target(best: Target) -> Result<Target> {
    let usable = Target::ALL.into_iter().filter(|target| *target <= best);
    let chosen = target_override::read("ANYMETAL_CUDA_TARGET", "GPU", usable, Target::name)?;
    Ok(chosen.unwrap_or(best))
}

/// Opens the GPU with this number, which is below [`driver::count`].
pub(crate) fn open(index: usize) -> Result<Arc<dyn crate::Device>> {
    let _guard = driver::guard()?;
    let device = device::get(index as i32)?;
    let name = device::get_name(device)?;
    // SAFETY: the driver gave us the device.
    let get =
        |attribute| unsafe { device::get_attribute(device, attribute) }.map(i32::unsigned_abs);
    let major = get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?;
    let minor = get(Attribute::CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?;
    let target = Target::for_capability(major, minor).ok_or_else(|| {
        Error::Device(format!(
            "the {name} has compute capability {major}.{minor}, but 7.5 is needed"
        ))
    })?;
    let target = chosen_target(target)?;
    if get(Attribute::CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED)? == 0 {
        return Err(Error::Device(format!(
            "the driver of the {name} lacks CUDA's memory pools"
        )));
    }
    let uuid = device::get_uuid(device)?.bytes;
    let info = DeviceInfo {
        name,
        low_power: get(Attribute::CU_DEVICE_ATTRIBUTE_INTEGRATED)? != 0,
        // Only a GPU that drives a display limits how long a kernel may run.
        headless: get(Attribute::CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT)? == 0,
        removable: false,
        unified_memory: false,
        registry_id: u64::from_le_bytes(std::array::from_fn(|index| uuid[index].to_ne_bytes()[0])),
        // SAFETY: as above.
        limits: Limits::apple(unsafe { device::total_mem(device) }?),
        apple_family: DeviceInfo::OUR_APPLE_FAMILY,
        parallel_groups: get(Attribute::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        survives_fork: false,
    };
    let loader = Arc::new(Loader { device, target });
    Ok(Arc::new(Device { loader, info }))
}

impl Device {
    fn enter(&self) -> Result<Current> {
        Context::of(self.loader.device)?.enter()
    }
}

impl crate::Device for Device {
    fn starts_at_once(&self, commands: &[Command]) -> bool {
        queue::starts_at_once(commands)
    }

    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn compile(
        &self,
        file: &Arc<SourceFile>,
        others: &[Arc<SourceFile>],
        bounds: Bounds,
    ) -> Result<Box<dyn Library>> {
        let library = compiler::Library::compile(file, others)?;
        Ok(compiled::library(Arc::clone(&self.loader), library, bounds))
    }

    fn load_metallib(&self, contents: Metallib, bounds: Bounds) -> Result<Box<dyn Library>> {
        let library = compiler::Library::load(contents)?;
        Ok(compiled::library(Arc::clone(&self.loader), library, bounds))
    }

    fn allocate(&self, length: usize, _: Storage) -> Result<Arc<dyn crate::Buffer>> {
        Ok(Arc::new(Buffer::zeroed(&self.enter()?, length)?))
    }

    unsafe fn wrap(&self, start: NonNull<u8>, length: usize) -> Result<Arc<dyn crate::Buffer>> {
        Ok(Arc::new(Buffer::mirroring(&self.enter()?, start, length)?))
    }

    unsafe fn borrow(&self, address: u64, length: usize) -> Result<Arc<dyn crate::Buffer>> {
        Ok(Arc::new(Buffer::borrowed(&self.enter()?, address, length)))
    }

    fn queue(&self) -> Result<Box<dyn crate::Queue>> {
        Ok(Box::new(Queue::new(self.loader.device)))
    }

    fn transfers(&self) -> Transfers {
        let context = Context::of(self.loader.device);
        context
            .map(|context| *lock(&context.transfers))
            .unwrap_or_default()
    }
}
