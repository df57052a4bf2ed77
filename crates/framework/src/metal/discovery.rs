//! The functions that find devices, and what the first of them sets up.

use std::fmt::Write;
use std::fs;
use std::path::PathBuf;
use std::sync::Once;

use anymetal::internal::{self, environment, trace};

use super::device::Device;
use crate::bridge::{Id, Out};
use crate::foundation::{Array, constant_strings};
use crate::locks::Locked;
use crate::runtime::Object;
use crate::{report, system};

constant_strings! {
    MTLDeviceWasAddedNotification = "MTLDeviceWasAdded",
    MTLDeviceRemovalRequestedNotification = "MTLDeviceRemovalRequested",
    MTLDeviceWasRemovedNotification = "MTLDeviceWasRemoved",
}

fn trace_folder() -> Option<PathBuf> {
    environment::os_string("ANYMETAL_TRACE_DIR").map(PathBuf::from)
}

fn start() {
    // In a wheel we are `anymetal_sdk/lib/libMetal.so`, and the compiler's package is a neighbour.
    let library = system::image_of(start as *const _);
    let zig = library.and_then(|library| Some(library.ancestors().nth(3)?.join("ziglang/zig")));
    if let Some(zig) = zig.filter(|zig| zig.is_file()) {
        internal::set_ziglang(zig);
    }
    if trace_folder().is_some() && trace::begin() {
        // SAFETY: the handler does not unwind, and this library is never unloaded.
        unsafe { libc::atexit(write_trace) };
    }
}

/// Leaves this process's spans for `anymetal sdk --profile`, one on each line.
extern "C" fn write_trace() {
    let mut lines = String::new();
    for trace::Span {
        category,
        name,
        start,
        length,
        thread,
        details,
    } in trace::end()
    {
        let (start, length) = (start.as_secs_f64(), length.as_secs_f64());
        _ = writeln!(
            lines,
            "{category}\t{start}\t{length}\t{thread}\t{details}\t{}",
            name.replace('\n', " ")
        );
    }
    let file = trace_folder()
        .unwrap_or_default()
        .join(std::process::id().to_string());
    if let Err(error) = fs::write(&file, lines) {
        report::print(format_args!(
            "warning: cannot write {}: {error}",
            file.display()
        ));
    }
}

/// The one object for a device.
fn object_of(native: anymetal::Device) -> Id<Device> {
    static DEVICES: Locked<Vec<Id<Device>>> = Locked::new(Vec::new());
    let mut devices = DEVICES.lock();
    let known = devices
        .iter()
        .find(|device| device.native == native)
        .cloned();
    known.unwrap_or_else(|| devices.push_mut(Id::immortal(Device::new(native))).clone())
}

#[unsafe(no_mangle)]
extern "C" fn MTLCreateSystemDefaultDevice() -> Option<Id<Device>> {
    static START: Once = Once::new();
    START.call_once(start);
    // To a program on this library, `metal` is whatever this library runs on.
    let native = match environment::text("ANYMETAL_DEVICE") {
        Some(id) if id.split(':').next() != Some("metal") => anymetal::Device::system_default(),
        _ => internal::best_device(),
    };
    native
        .map_err(|error| report::print(format_args!("error: {error}")))
        .ok()
        .map(object_of)
}

/// The default comes first. The others are the GPUs like it, since a program that splits its work
/// among the devices expects no CPU and no checker there.
#[unsafe(no_mangle)]
extern "C" fn MTLCopyAllDevices() -> Id<Array> {
    let Some(default) = MTLCreateSystemDefaultDevice() else {
        return Id::new(Array::default());
    };
    let kind = default
        .native
        .id()
        .split(':')
        .next()
        .unwrap_or_default()
        .to_owned();
    let alike = (0..).map_while(|index| anymetal::Device::open(&format!("{kind}:{index}")).ok());
    let others = Vec::from_iter(
        alike
            .filter(|other| *other != default.native)
            .map(object_of),
    );
    Array::of([default].into_iter().chain(others))
}

#[unsafe(no_mangle)]
extern "C" fn MTLCopyAllDevicesWithObserver(
    observer: *mut *mut Object,
    _: *mut Object,
) -> Id<Array> {
    Out(observer).set(|| Id::new(Array::default()).into_raw());
    MTLCopyAllDevices()
}

#[unsafe(no_mangle)]
extern "C" fn MTLRemoveDeviceObserver(_: *mut Object) {}
