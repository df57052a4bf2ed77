//! Classes and their methods. A class is *realised* on first use: what the compiler or our own
//! definition says of it is gathered into an [`Info`].

use std::any::TypeId;
use std::ffi::{CStr, c_void};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};
use std::{fmt, iter, ptr};

use rustc_hash::FxHashMap;

use super::abi::{self, ClassData, Ivar, MethodEntry, Name};
use super::{Selector, registry};
use crate::locks::Locked;
use crate::settings;

/// A method's code. It is called only after a cast to its real type.
pub type Imp = unsafe extern "C" fn();

/// The start of every object, block and class.
#[repr(C)]
pub struct Object {
    pub(super) isa: AtomicPtr<Class>,
}

/// Apple's five words. We keep our own things in two that only its runtime would read.
#[repr(C)]
pub struct Class {
    pub(super) object: Object,
    pub(super) superclass: AtomicPtr<Class>,
    /// For one of ours, its [`Definition`], and for its metaclass, the class.
    pub(super) origin: *const c_void,
    pub(super) info: AtomicPtr<Info>,
    /// Present for a class that clang compiled.
    pub(super) data: Option<&'static ClassData>,
}

// SAFETY: what the raw pointers lead to is never written.
unsafe impl Sync for Class {}

/// A class that is written in Rust.
pub struct Definition {
    pub name: &'static str,
    pub define: fn(&mut Table),
}

/// What a [`Definition`] gives.
#[derive(Default)]
pub struct Table {
    pub instance_methods: Vec<Method>,
    pub class_methods: Vec<Method>,
    pub protocols: Vec<&'static CStr>,
    /// Absent if it is the superclass's.
    pub layout: Option<Layout>,
}

/// The Rust value that follows an instance's reference count.
#[derive(Clone, Copy)]
pub struct Layout {
    pub payload: TypeId,
    pub size: usize,
    /// Writes the value of a new instance. It is absent if programs cannot `alloc` one.
    pub initialize: Option<unsafe fn(*mut Object)>,
    pub drop: unsafe fn(*mut Object),
}

pub struct Method {
    pub selector: Selector,
    pub types: &'static CStr,
    pub(super) implementation: AtomicPtr<()>,
    /// The first macOS that has it, or 0.
    pub since: u32,
}

/// The methods of a class and its superclasses.
pub(super) type Cache = FxHashMap<Selector, &'static Method>;

pub(super) struct Info {
    pub name: &'static CStr,
    /// For a metaclass, the class that is its instance.
    pub instance: Option<&'static Class>,
    pub layout: Option<Layout>,
    pub instance_size: AtomicUsize,
    pub members: Locked<Members>,
    /// Null before `+initialize` has returned, and after a change of methods.
    pub cache: AtomicPtr<Cache>,
    pub has_begun_initializing: AtomicBool,
}

/// A class's own members. Of two methods with one selector, the later counts.
#[derive(Default)]
pub(super) struct Members {
    pub methods: Vec<&'static Method>,
    pub protocols: Vec<&'static CStr>,
    pub ivars: Vec<&'static Ivar>,
}

impl Object {
    pub const fn new(class: &'static Class) -> Self {
        Self {
            isa: AtomicPtr::new(ptr::from_ref(class).cast_mut()),
        }
    }

    pub fn class(&self) -> &'static Class {
        // SAFETY: an object starts with its class, and classes are never freed.
        unsafe { &*self.isa.load(Relaxed) }
    }

    pub fn as_ptr(&self) -> *mut Self {
        ptr::from_ref(self).cast_mut()
    }
}

impl Method {
    pub fn new(selector: Selector, types: &CStr, implementation: Imp) -> Self {
        Self {
            selector,
            types: Box::leak(types.into()),
            implementation: AtomicPtr::new(implementation as *mut ()),
            since: 0,
        }
    }

    pub(super) fn compiled(entry: &MethodEntry) -> Self {
        Self::new(
            Selector::new(entry.name.get()),
            entry.types.get(),
            entry.implementation,
        )
    }

    pub fn implementation(&self) -> Imp {
        // SAFETY: only function pointers are stored.
        unsafe { std::mem::transmute::<*mut (), Imp>(self.implementation.load(Acquire)) }
    }

    pub(super) fn replace(&self, implementation: Imp) -> Imp {
        let old = self.implementation();
        self.implementation
            .store(implementation as *mut (), Release);
        old
    }

    pub(super) fn is_available(&self) -> bool {
        self.since <= settings::macos()
    }
}

impl Class {
    pub const fn built_in(
        metaclass: &'static Self,
        superclass: Option<&'static Self>,
        definition: &'static Definition,
    ) -> Self {
        Self::unrealized(
            Some(metaclass),
            superclass,
            ptr::from_ref(definition).cast(),
        )
    }

    /// Its own class and its superclass are filled in when `class` is realised.
    pub const fn built_in_metaclass(class: &'static Self) -> Self {
        Self::unrealized(None, None, ptr::from_ref(class).cast())
    }

    pub(super) const fn unrealized(
        isa: Option<&'static Self>,
        superclass: Option<&'static Self>,
        origin: *const c_void,
    ) -> Self {
        const fn pointer(class: Option<&'static Class>) -> AtomicPtr<Class> {
            AtomicPtr::new(match class {
                Some(class) => ptr::from_ref(class).cast_mut(),
                None => ptr::null_mut(),
            })
        }
        Self {
            object: Object { isa: pointer(isa) },
            superclass: pointer(superclass),
            origin,
            info: AtomicPtr::new(ptr::null_mut()),
            data: None,
        }
    }

    pub(super) fn realized_info(&self) -> Option<&'static Info> {
        // SAFETY: an `Info` is never freed.
        unsafe { self.info.load(Acquire).as_ref() }
    }

    pub(super) fn info(&'static self) -> &'static Info {
        self.realized_info()
            .unwrap_or_else(|| registry::realize(self))
    }

    pub fn as_object(&'static self) -> &'static Object {
        self.info();
        &self.object
    }

    pub fn metaclass(&'static self) -> &'static Self {
        self.as_object().class()
    }

    pub fn name(&'static self) -> &'static CStr {
        self.info().name
    }

    pub fn is_metaclass(&'static self) -> bool {
        self.info().instance.is_some()
    }

    pub fn layout(&'static self) -> Option<&'static Layout> {
        self.info().layout.as_ref()
    }

    pub fn instance_size(&'static self) -> usize {
        self.info().instance_size.load(Relaxed)
    }

    pub fn superclass(&'static self) -> Option<&'static Self> {
        self.info();
        // SAFETY: it is null or a class, and classes are never freed.
        unsafe { self.superclass.load(Relaxed).as_ref() }
    }

    /// Itself, and then each superclass.
    pub fn ancestors(&'static self) -> impl Iterator<Item = &'static Self> {
        iter::successors(Some(self), |class| class.superclass())
    }

    pub fn is_subclass_of(&'static self, other: &Self) -> bool {
        self.ancestors().any(|class| ptr::eq(class, other))
    }

    pub fn conforms_to(&'static self, protocol: &CStr) -> bool {
        self.ancestors().any(|class| class.declares(protocol))
    }

    pub(super) fn declares(&'static self, protocol: &CStr) -> bool {
        self.info().members.lock().protocols.contains(&protocol)
    }

    /// The method that answers `selector`, if the chosen macOS has it.
    pub fn method(&'static self, selector: Selector) -> Option<&'static Method> {
        self.cached_method(selector).or_else(|| {
            self.method_of_any_macos(selector)
                .filter(|method| method.is_available())
        })
    }

    pub(super) fn cached_method(&self, selector: Selector) -> Option<&'static Method> {
        // SAFETY: a cache is never freed, even after it is replaced.
        let cache = unsafe { self.realized_info()?.cache.load(Acquire).as_ref() }?;
        cache.get(&selector).copied()
    }

    pub(super) fn method_of_any_macos(
        &'static self,
        selector: Selector,
    ) -> Option<&'static Method> {
        self.ancestors()
            .find_map(|class| class.own_method(selector))
    }

    pub(super) fn own_method(&'static self, selector: Selector) -> Option<&'static Method> {
        let members = self.info().members.lock();
        members
            .methods
            .iter()
            .rfind(|method| method.selector == selector)
            .copied()
    }

    /// How Apple's tools write a method of this class.
    pub fn describe(&'static self, selector: Selector) -> String {
        format!(
            "{}[{self} {selector}]",
            if self.is_metaclass() { '+' } else { '-' }
        )
    }
}

impl fmt::Display for &'static Class {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().to_string_lossy().fmt(formatter)
    }
}

impl Members {
    pub fn add_methods(&mut self, methods: impl IntoIterator<Item = Method>) {
        self.methods.extend(
            methods
                .into_iter()
                .map(|method| &*Box::leak(Box::new(method))),
        );
    }

    /// Protocols are compared by name, since each image has copies of its own.
    pub fn add_protocols(&mut self, protocols: &[&'static super::Protocol]) {
        for protocol in protocols {
            self.protocols.push(Name::get(protocol.name));
            self.add_protocols(abi::protocols(protocol.inherited));
        }
    }
}
