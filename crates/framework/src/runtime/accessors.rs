//! The helpers that synthesised properties and `for…in` call.

use std::ffi::c_void;
use std::time::Duration;

use super::lifetime::{objc_release, objc_retain};
use super::pool::autorelease;
use super::{Object, Selector};
use crate::bridge::Id;
use crate::locks::RecursiveLock;
use crate::report;

/// Runs `access` under the one lock of all atomic properties.
fn atomically<R>(access: impl FnOnce() -> R) -> R {
    static LOCK: RecursiveLock = RecursiveLock::new();
    LOCK.lock(Duration::MAX);
    let result = access();
    LOCK.unlock();
    result
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_getProperty(
    this: *mut *mut Object,
    _: Selector,
    offset: isize,
    is_atomic: bool,
) -> *mut Object {
    // SAFETY: clang passes the offset of a variable that is nil or owns its object.
    unsafe {
        let variable = this.byte_offset(offset);
        match is_atomic {
            true => autorelease(atomically(|| objc_retain(*variable))),
            false => *variable,
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_setProperty(
    this: *mut *mut Object,
    _: Selector,
    offset: isize,
    value: Option<&Object>,
    _: bool,
    copies: bool,
) {
    let value = value
        .map(Id::retain)
        .map(|value| if copies { value.copied() } else { value });
    let value = value.map_or(std::ptr::null_mut(), Id::into_raw);
    // SAFETY: clang passes the offset of a variable that is nil or owns its object.
    unsafe { objc_release(atomically(|| this.byte_offset(offset).replace(value))) }
}

macro_rules! setters {
    ($($name:ident => $copies:literal),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(
            this: *mut *mut Object,
            selector: Selector,
            value: Option<&Object>,
            offset: isize,
        ) {
            // SAFETY: the contract is the same.
            unsafe { objc_setProperty(this, selector, offset, value, true, $copies) }
        }
    )*};
}

setters!(
    objc_setProperty_atomic => false,
    objc_setProperty_nonatomic => false,
    objc_setProperty_atomic_copy => true,
    objc_setProperty_nonatomic_copy => true
);

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_copyStruct(
    destination: *mut u8,
    source: *const u8,
    size: usize,
    _: bool,
    _: bool,
) {
    // SAFETY: clang passes two structs of that size.
    atomically(|| unsafe { destination.copy_from(source, size) })
}

#[unsafe(no_mangle)]
extern "C" fn objc_copyCppObjectAtomic(
    destination: *mut c_void,
    source: *const c_void,
    copy: extern "C" fn(*mut c_void, *const c_void),
) {
    atomically(|| copy(destination, source))
}

#[unsafe(no_mangle)]
extern "C" fn objc_enumerationMutation(collection: &Object) {
    report::fatal(format_args!(
        "an {} was changed while it was being enumerated",
        collection.class()
    ))
}
