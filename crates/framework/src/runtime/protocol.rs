//! Protocols, which here are only names.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::abi::{Name, ProtocolList};
use super::{Object, registry};
use crate::bridge::{Builder, subclass};
use crate::classes;
use crate::foundation::NSObject;
use crate::locks::Locked;

/// The start of what clang emits for one.
#[repr(C)]
pub struct Protocol {
    object: Object,
    pub(super) name: Name,
    pub(super) inherited: Option<&'static ProtocolList>,
}

static BY_NAME: Locked<BTreeMap<&CStr, &Protocol>> = Locked::new(BTreeMap::new());

subclass!(ProtocolClass: NSObject, |class: &mut Builder<()>| class.immortal());

impl Protocol {
    pub fn name(&self) -> &'static CStr {
        self.name.get()
    }

    pub(super) fn load(&'static self) {
        self.object
            .isa
            .store(ptr::from_ref(&ProtocolClass).cast_mut(), Relaxed);
        BY_NAME.lock().entry(self.name()).or_insert(self);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_getProtocol(name: *const c_char) -> Option<&'static Protocol> {
    // SAFETY: by the caller's promise, it is a C string.
    let name = unsafe { CStr::from_ptr(name) };
    let is_ours = classes::OTHER_PROTOCOLS.contains(&name)
        || registry::find(name).is_some_and(|class| class.declares(name));
    let mut by_name = BY_NAME.lock();
    if is_ours && !by_name.contains_key(name) {
        let protocol = Box::leak(Box::new(Protocol {
            object: Object::new(&ProtocolClass),
            name: Name::new(Box::leak(name.into())),
            inherited: None,
        }));
        by_name.insert(protocol.name(), protocol);
    }
    by_name.get(name).copied()
}

#[unsafe(no_mangle)]
extern "C" fn protocol_getName(protocol: &Protocol) -> *const c_char {
    protocol.name().as_ptr()
}
