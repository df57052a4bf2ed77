//! Realises classes, finds them by name, and keeps their caches of methods current.

use std::any::TypeId;
use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::ptr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use super::abi::{self, ClassData};
use super::class::{Cache, Info, Members};
use super::{Class, Definition, Layout, Method, Table};
use crate::locks::Locked;
use crate::{classes, report};

/// The class and the reference count that start an instance.
const HEADER_BYTES: usize = 2 * size_of::<usize>();

struct Registry {
    /// The programs' own classes.
    by_name: BTreeMap<&'static CStr, &'static Class>,
    /// Every cache so far, with its class. Other threads may still be reading a replaced one.
    caches: Vec<(&'static Class, &'static Cache)>,
}

static REGISTRY: Locked<Registry> = Locked::new(Registry {
    by_name: BTreeMap::new(),
    caches: Vec::new(),
});

pub fn find(name: &CStr) -> Option<&'static Class> {
    let own = REGISTRY.lock().by_name.get(name).copied();
    own.or_else(|| built_in().find(|class| definition(class).name.as_bytes() == name.to_bytes()))
}

pub(super) fn all() -> Vec<&'static Class> {
    built_in()
        .chain(REGISTRY.lock().by_name.values().copied())
        .collect()
}

pub(super) fn register(class: &'static Class) {
    let name = class.name();
    REGISTRY.lock().by_name.entry(name).or_insert(class);
}

fn built_in() -> impl Iterator<Item = &'static Class> {
    classes::BUILT_IN.iter().copied().flatten().copied()
}

fn definition(class: &Class) -> &'static Definition {
    // SAFETY: this is called only for one of our classes, and not for its metaclass.
    unsafe { &*class.origin.cast() }
}

/// Realises a class together with its metaclass, given either.
#[cold]
pub(super) fn realize(class: &'static Class) -> &'static Info {
    static REALIZING: Locked<()> = Locked::new(());
    match class.data {
        Some(data) if data.flags & ClassData::IS_METACLASS != 0 => report::fatal(format_args!(
            "the class {:?} was not loaded; link its program under `anymetal sdk`",
            data.name.get()
        )),
        None if class.object.isa.load(Acquire).is_null() => {
            // SAFETY: only an unrealised metaclass of ours has no class, and its origin is a class.
            unsafe { &*class.origin.cast::<Class>() }.info();
        }
        _ => {
            // SAFETY: it is null or a class, and classes are never freed.
            let superclass = unsafe { class.superclass.load(Relaxed).as_ref() };
            superclass.map(Class::info);
            let _realizing = REALIZING.lock();
            if class.realized_info().is_none() {
                match class.data {
                    Some(data) => realize_compiled(class, superclass, data),
                    None => realize_built_in(class, superclass),
                }
            }
        }
    }
    class.info()
}

fn realize_built_in(class: &'static Class, superclass: Option<&'static Class>) {
    let (Definition { name, define }, mut table) = (definition(class), Table::default());
    define(&mut table);
    let (mut own, mut meta) = (Members::default(), Members::default());
    own.add_methods(table.instance_methods);
    own.protocols = table.protocols;
    meta.add_methods(table.class_methods);
    let name = Box::leak(CString::new(*name).unwrap_or_default().into_boxed_c_str());
    let layout = table.layout.or_else(|| superclass?.layout().copied());
    let size = layout.map_or(HEADER_BYTES, |layout| layout.size);
    publish(class, superclass, name, layout, size, [own, meta]);
}

fn realize_compiled(
    class: &'static Class,
    superclass: Option<&'static Class>,
    data: &'static ClassData,
) {
    let members = [Some(data), class.object.class().data].map(|data| {
        let mut members = Members::default();
        let methods = abi::entries(data.and_then(|data| data.methods));
        members.add_methods(methods.iter().map(Method::compiled));
        members.add_protocols(abi::protocols(data.and_then(|data| data.protocols)));
        members
            .ivars
            .extend(abi::entries(data.and_then(|data| data.ivars)));
        members.ivars.retain(|ivar| !ivar.offset.is_null());
        members
    });
    // The compiler sees none of our classes' variables, so a subclass's own must move past them.
    let inherited = superclass.map_or(0, Class::instance_size);
    let slide = inherited
        .saturating_sub(data.instance_start as usize)
        .next_multiple_of(16);
    for ivar in members[0].ivars.iter().filter(|_| slide > 0) {
        // SAFETY: clang keeps the offset writable unless it knows the layout, and no instance
        // exists.
        unsafe { *ivar.offset += slide as i32 };
    }
    let layout = superclass.and_then(Class::layout).copied();
    let size = inherited.max(data.instance_size as usize + slide);
    publish(class, superclass, data.name.get(), layout, size, members);
}

/// A class with no members yet, which cannot be found until it is [registered](register).
pub(super) fn create(name: &CStr, superclass: Option<&'static Class>) -> &'static Class {
    let metaclass = Box::leak(Box::new(Class::unrealized(None, None, ptr::null())));
    let class = Box::leak(Box::new(Class::unrealized(
        Some(metaclass),
        superclass,
        ptr::null(),
    )));
    let layout = superclass.and_then(Class::layout).copied();
    let size = superclass.map_or(HEADER_BYTES, Class::instance_size);
    publish(
        class,
        superclass,
        Box::leak(name.into()),
        layout,
        size,
        Default::default(),
    );
    class
}

fn publish(
    class: &'static Class,
    superclass: Option<&'static Class>,
    name: &'static CStr,
    layout: Option<Layout>,
    size: usize,
    [own, meta]: [Members; 2],
) {
    let info = |instance, layout: Option<Layout>, members| {
        Box::into_raw(Box::new(Info {
            name,
            instance,
            layout: layout.filter(|layout| layout.payload != TypeId::of::<()>()),
            instance_size: AtomicUsize::new(size),
            members: Locked::new(members),
            cache: AtomicPtr::default(),
            has_begun_initializing: AtomicBool::new(false),
        }))
    };
    let metaclass = class.object.class();
    let pointer = |class: &Class| ptr::from_ref(class).cast_mut();
    // The root's metaclass is an instance of itself, and inherits from the root.
    let parent = superclass.map_or(class, Class::metaclass);
    let root = superclass.map_or(metaclass, |superclass| superclass.metaclass().metaclass());
    metaclass.superclass.store(pointer(parent), Relaxed);
    metaclass.info.store(info(Some(class), None, meta), Release);
    metaclass.object.isa.store(pointer(root), Release);
    class.info.store(info(None, layout, own), Release);
}

/// Changes a class's members, and drops the caches that this outdates.
pub(super) fn change<R>(class: &'static Class, change: impl FnOnce(&mut Members) -> R) -> R {
    let info = class.info();
    let registry = REGISTRY.lock();
    let result = change(&mut info.members.lock());
    for (other, _) in registry
        .caches
        .iter()
        .filter(|(other, _)| other.is_subclass_of(class))
    {
        other.info().cache.store(ptr::null_mut(), Release);
    }
    result
}

pub(super) fn fill_cache(class: &'static Class) {
    let ancestors = Vec::from_iter(class.ancestors());
    let mut registry = REGISTRY.lock();
    if !class.info().cache.load(Relaxed).is_null() {
        return;
    }
    let mut methods = Cache::default();
    for ancestor in ancestors.iter().rev() {
        let members = ancestor.info().members.lock();
        let available = members
            .methods
            .iter()
            .filter(|method| method.is_available());
        methods.extend(available.map(|&method| (method.selector, method)));
    }
    let cache: &Cache = Box::leak(Box::new(methods));
    class
        .info()
        .cache
        .store(ptr::from_ref(cache).cast_mut(), Release);
    registry.caches.push((class, cache));
}
