//! What clang emits for classes, categories and protocols.

use std::ffi::{CStr, c_char, c_void};
use std::slice;

use super::{Class, Imp};

/// A C string that lives as long as its program or library.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Name(*const c_char);

// SAFETY: the text is never written.
unsafe impl Send for Name {}
// SAFETY: as above.
unsafe impl Sync for Name {}

impl Name {
    pub const fn new(text: &'static CStr) -> Self {
        Self(text.as_ptr())
    }

    pub fn get(self) -> &'static CStr {
        // SAFETY: it is from `new`, or from clang, which emits no null names.
        unsafe { CStr::from_ptr(self.0) }
    }
}

/// A header that its entries follow.
#[repr(C)]
pub struct List<T> {
    entry_size: u32,
    count: u32,
    first: [T; 0],
}

pub fn entries<T>(list: Option<&'static List<T>>) -> &'static [T] {
    // SAFETY: clang puts that many entries after the header.
    list.map_or(&[], |list| unsafe {
        slice::from_raw_parts(list.first.as_ptr(), list.count as usize)
    })
}

#[repr(C)]
pub struct ProtocolList {
    count: usize,
    first: [&'static super::Protocol; 0],
}

pub fn protocols(list: Option<&'static ProtocolList>) -> &'static [&'static super::Protocol] {
    // SAFETY: clang puts that many entries after the header.
    list.map_or(&[], |list| unsafe {
        slice::from_raw_parts(list.first.as_ptr(), list.count)
    })
}

#[repr(C)]
pub struct MethodEntry {
    pub name: Name,
    pub types: Name,
    pub implementation: Imp,
}

/// An instance variable.
#[repr(C)]
pub struct Ivar {
    /// Compiled code reads this to find the variable. It is null for an unnamed bit-field.
    pub offset: *mut i32,
    pub name: Name,
    pub types: Name,
    pub log2_alignment: u32,
    pub size: u32,
}

// SAFETY: the offset is written only while its class is realised, under the registry's lock.
unsafe impl Sync for Ivar {}

#[repr(C)]
pub struct ClassData {
    pub flags: u32,
    /// Where the compiler took the superclass's variables to end.
    pub instance_start: u32,
    pub instance_size: u32,
    strong_layout: *const c_void,
    pub name: Name,
    pub methods: Option<&'static List<MethodEntry>>,
    pub protocols: Option<&'static ProtocolList>,
    pub ivars: Option<&'static List<Ivar>>,
}

impl ClassData {
    pub const IS_METACLASS: u32 = 1;
}

#[repr(C)]
pub struct Category {
    name: Name,
    pub class: Option<&'static Class>,
    pub instance_methods: Option<&'static List<MethodEntry>>,
    pub class_methods: Option<&'static List<MethodEntry>>,
    pub protocols: Option<&'static ProtocolList>,
}

/// Clang points each class's cache at this.
#[unsafe(no_mangle)]
static _objc_empty_cache: [usize; 2] = [0; 2];
