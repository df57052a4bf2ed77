//! Foundation's C functions.

use std::env;
use std::io::{self, Write};

use super::format::{format, format_next};
use super::{Text, path};
use crate::bridge::Argument;
use crate::report::{self, Result};
use crate::runtime::{Class, Object, Selector, VaList, find_class, spill_arguments};

/// A Mac would put the time and the program's name first.
fn log(message: Result<String>) {
    let message = report::or_fatal("NSLog", message);
    _ = io::stderr()
        .write_all(format!("{}\n", message.strip_suffix('\n').unwrap_or(&message)).as_bytes());
}

#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn NSLog() {
    unsafe extern "C" fn log_next(arguments: &mut VaList) {
        // SAFETY: by the caller's promise, they are a format and what it asks for.
        log(unsafe { format_next(arguments) });
    }
    spill_arguments!(log_next)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn NSLogv(pattern: *mut Object, arguments: &mut VaList) {
    // SAFETY: by the caller's promise, they are a format and what it asks for.
    log(unsafe { Text::from_raw(pattern).and_then(|pattern| format(&pattern, arguments)) });
}

fn autoreleased(text: Option<String>) -> *mut Object {
    text.map_or(std::ptr::null_mut(), |text| {
        Text::new(text).frozen().autorelease()
    })
}

#[unsafe(no_mangle)]
extern "C" fn NSStringFromClass(class: Option<&'static Class>) -> *mut Object {
    autoreleased(class.map(|class| class.to_string()))
}

#[unsafe(no_mangle)]
extern "C" fn NSStringFromSelector(selector: Option<Selector>) -> *mut Object {
    autoreleased(selector.map(|selector| selector.to_string()))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn NSClassFromString(name: *mut Object) -> Option<&'static Class> {
    // SAFETY: by the caller's promise, it is nil or an object.
    find_class(&std::ffi::CString::new(&*unsafe { Text::from_raw(name) }.ok()?).ok()?)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn NSSelectorFromString(name: *mut Object) -> Option<Selector> {
    // SAFETY: by the caller's promise, it is nil or an object.
    Some(Selector::named(&unsafe { Text::from_raw(name) }.ok()?))
}

#[unsafe(no_mangle)]
extern "C" fn NSTemporaryDirectory() -> *mut Object {
    autoreleased(Some(path::text(&env::temp_dir().join(""))))
}

#[unsafe(no_mangle)]
extern "C" fn NSHomeDirectory() -> *mut Object {
    autoreleased(env::home_dir().as_deref().map(path::text))
}
