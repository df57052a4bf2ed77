//! Prints the messages of `os_log`, which Metal otherwise keeps to itself.

use std::io::{self, Write};
use std::ptr::NonNull;

use block2::RcBlock;
use objc2_foundation::NSString;
use objc2_metal::{MTLDevice, MTLLogLevel, MTLLogState, MTLLogStateDescriptor};

use super::object::{Object, created};
use crate::Result;

const BUFFER_BYTES: isize = 256 << 10;

/// A log that writes each message to the standard error. It needs macOS 15.
pub(super) fn create(device: &Object<dyn MTLDevice>) -> Result<Object<dyn MTLLogState>> {
    let settings = MTLLogStateDescriptor::new();
    settings.setLevel(MTLLogLevel::Debug);
    // SAFETY: the size is between Metal's least, 1 KB, and its most, 1 GB.
    unsafe { settings.setBufferSize(BUFFER_BYTES) };
    let log = device.newLogStateWithDescriptor_error(&settings);
    let log = created(log.ok(), "a log")?;
    let print = |_: *mut NSString, _: *mut NSString, _: MTLLogLevel, text: NonNull<NSString>| {
        // SAFETY: Metal keeps the message alive during the call.
        let text = unsafe { text.as_ref() }.to_string();
        // A closed stream is no reason to fail the kernel.
        _ = writeln!(io::stderr(), "{}", text.strip_suffix('\n').unwrap_or(&text));
    };
    // SAFETY: the handler captures nothing, so any thread may call it.
    unsafe { log.addLogHandler(&RcBlock::new(print)) };
    Ok(log)
}
