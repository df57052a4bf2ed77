//! Finding devices, and their facts.

use std::ffi::c_char;
use std::sync::OnceLock;

use anymetal::Device;

use crate::arena::WithArena;
use crate::convert::{required, text};
use crate::error::{am_status, call, call_with_output, create, release};

/// A processor that runs kernels.
pub struct am_device {
    pub(crate) inner: Device,
    info: WithArena<am_device_info>,
}

/// The devices that are present, best first.
#[repr(C)]
pub struct am_device_list {
    count: usize,
    ids: *const *const c_char,
}

/// A device's facts and limits. Sizes of memory are in bytes.
#[repr(C)]
pub struct am_device_info {
    id: *const c_char,
    /// The hardware's name.
    name: *const c_char,
    registry_id: u64,
    max_buffer_length: usize,
    max_threadgroup_memory: usize,
    max_inline_bytes: usize,
    constant_offset_alignment: usize,
    max_threads_per_group: u32,
    max_group_size: [u32; 3],
    max_buffers: u32,
    execution_width: u32,
    unified_memory: bool,
    low_power: bool,
    headless: bool,
    removable: bool,
}

/// Lists the devices that were present at the first call. The list is valid for ever.
#[unsafe(no_mangle)]
pub extern "C" fn am_devices(list: Option<&mut *const am_device_list>) -> am_status {
    static LIST: OnceLock<WithArena<am_device_list>> = OnceLock::new();
    let find = || {
        let devices = Device::all();
        WithArena::new(|arena| am_device_list {
            count: devices.len(),
            ids: arena.list(&devices, |arena, device| arena.text(device.id())),
        })
    };
    call_with_output(list, || Ok(LIST.get_or_init(find).pointer))
}

/// Opens the device with an id such as "metal", "cuda:1" or "cpu". NULL opens the one that
/// ANYMETAL_DEVICE names, or else the best.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn am_device_open(
    id: *const c_char,
    device: Option<&mut *mut am_device>,
) -> am_status {
    create(device, || {
        let inner = if id.is_null() {
            Device::system_default()?
        } else {
            // SAFETY: the caller passes a C string.
            Device::open(unsafe { text(id, "id")? })?
        };
        let info = describe(&inner);
        Ok(am_device { inner, info })
    })
}

/// Describes a device, for as long as this handle lives.
#[unsafe(no_mangle)]
pub extern "C" fn am_device_get_info(
    device: Option<&am_device>,
    info: Option<&mut *const am_device_info>,
) -> am_status {
    call_with_output(info, || Ok(required(device, "device")?.info.pointer))
}

/// On cpu and check, stops and fails all work that the device has been handed so far. Call it from
/// any thread, but not from a signal handler.
#[unsafe(no_mangle)]
pub extern "C" fn am_device_interrupt(device: Option<&am_device>) -> am_status {
    call(|| required(device, "device").map(|device| device.inner.interrupt()))
}

/// Releases a device.
#[unsafe(no_mangle)]
pub extern "C" fn am_device_release(device: Option<Box<am_device>>) {
    release(device);
}

fn describe(device: &Device) -> WithArena<am_device_info> {
    let limits = device.limits();
    WithArena::new(|arena| am_device_info {
        id: arena.text(device.id()),
        name: arena.text(device.name()),
        registry_id: device.registry_id(),
        max_buffer_length: limits.max_buffer_length,
        max_threadgroup_memory: limits.max_threadgroup_memory,
        max_inline_bytes: limits.max_inline_bytes,
        constant_offset_alignment: limits.constant_offset_alignment,
        max_threads_per_group: limits.max_threads_per_group,
        max_group_size: limits.max_group_size,
        max_buffers: limits.max_buffers,
        execution_width: limits.execution_width,
        unified_memory: device.has_unified_memory(),
        low_power: device.is_low_power(),
        headless: device.is_headless(),
        removable: device.is_removable(),
    })
}
