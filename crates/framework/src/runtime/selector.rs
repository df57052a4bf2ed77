//! Selectors: interned C strings, so that equal names have one address.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_char};
use std::fmt;
use std::ptr::NonNull;

use crate::locks::Locked;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Selector(NonNull<c_char>);

// SAFETY: the text is never written or freed.
unsafe impl Send for Selector {}
// SAFETY: as above.
unsafe impl Sync for Selector {}

impl Selector {
    pub fn new(name: &CStr) -> Self {
        static INTERNED: Locked<BTreeSet<&'static CStr>> = Locked::new(BTreeSet::new());
        let mut interned = INTERNED.lock();
        let name = interned
            .get(name)
            .copied()
            .unwrap_or_else(|| Box::leak(name.into()));
        interned.insert(name);
        Self(NonNull::from(name).cast())
    }

    /// The text after a zero byte is dropped, as it would be in C.
    pub fn named(name: &str) -> Self {
        let name = name.bytes().take_while(|&byte| byte != 0);
        Self::new(&CString::new(Vec::from_iter(name)).unwrap_or_default())
    }

    pub fn name(self) -> &'static CStr {
        // SAFETY: interned names are C strings that are never freed.
        unsafe { CStr::from_ptr(self.0.as_ptr()) }
    }

    /// Whether the caller owns what the method returns, by Cocoa's naming rule.
    pub fn returns_ownership(self) -> bool {
        let name = self.name().to_bytes();
        ["alloc", "copy", "init", "mutableCopy", "new"]
            .iter()
            .any(|family| {
                let rest = name.strip_prefix(family.as_bytes());
                rest.is_some_and(|rest| !rest.first().is_some_and(u8::is_ascii_lowercase))
            })
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().to_string_lossy().fmt(formatter)
    }
}

/// The selector with a literal name, interned once.
macro_rules! selector {
    ($name:literal) => {{
        static SELECTOR: std::sync::LazyLock<$crate::runtime::Selector> =
            std::sync::LazyLock::new(|| $crate::runtime::Selector::named($name));
        *SELECTOR
    }};
}
pub(crate) use selector;

#[unsafe(no_mangle)]
unsafe extern "C" fn sel_registerName(name: *const c_char) -> Option<Selector> {
    // SAFETY: by the caller's promise, it is a C string.
    (!name.is_null()).then(|| Selector::new(unsafe { CStr::from_ptr(name) }))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sel_getUid(name: *const c_char) -> Option<Selector> {
    // SAFETY: the contract is the same.
    unsafe { sel_registerName(name) }
}

#[unsafe(no_mangle)]
extern "C" fn sel_getName(selector: Option<Selector>) -> *const c_char {
    selector.map_or(c"<null selector>", Selector::name).as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn sel_isEqual(first: Option<Selector>, second: Option<Selector>) -> bool {
    first == second
}
