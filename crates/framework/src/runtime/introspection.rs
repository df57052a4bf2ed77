//! The C functions that look at classes and make new ones.

use std::ffi::{CStr, c_char, c_uint};
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

use super::abi::{Ivar, Name};
use super::{Class, Imp, Method, Object, Protocol, Selector, encoding, registry};

type MaybeClass = Option<&'static Class>;

/// A copy of `items` with a zeroed item after it, for the caller to `free`.
fn malloced<T: Copy>(items: &[T], count: Option<&mut c_uint>) -> *mut T {
    if let Some(count) = count {
        *count = items.len() as c_uint;
    }
    // SAFETY: the block has room for the items.
    unsafe {
        let copy = libc::calloc(items.len() + 1, size_of::<T>()).cast::<T>();
        if !copy.is_null() {
            copy.copy_from(items.as_ptr(), items.len());
        }
        copy
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_getClass(name: *const c_char) -> MaybeClass {
    // SAFETY: by the caller's promise, it is null or a C string.
    registry::find(unsafe { CStr::from_ptr(name.as_ref()?) })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_lookUpClass(name: *const c_char) -> MaybeClass {
    // SAFETY: the contract is the same.
    unsafe { objc_getClass(name) }
}

#[unsafe(no_mangle)]
extern "C" fn objc_copyClassList(count: Option<&mut c_uint>) -> *mut &'static Class {
    malloced(&registry::all(), count)
}

#[unsafe(no_mangle)]
extern "C" fn object_getClass(object: Option<&Object>) -> MaybeClass {
    // Realising fills in a metaclass's own class, which the caller may ask for next.
    object.map(Object::class).inspect(|class| _ = class.name())
}

#[unsafe(no_mangle)]
extern "C" fn object_getClassName(object: Option<&Object>) -> *const c_char {
    class_getName(object_getClass(object))
}

#[unsafe(no_mangle)]
extern "C" fn class_getName(class: MaybeClass) -> *const c_char {
    class.map_or(c"nil", Class::name).as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn class_getSuperclass(class: MaybeClass) -> MaybeClass {
    class?.superclass()
}

#[unsafe(no_mangle)]
extern "C" fn class_isMetaClass(class: MaybeClass) -> bool {
    class.is_some_and(Class::is_metaclass)
}

#[unsafe(no_mangle)]
extern "C" fn class_getInstanceSize(class: MaybeClass) -> usize {
    class.map_or(0, Class::instance_size)
}

#[unsafe(no_mangle)]
extern "C" fn class_respondsToSelector(class: MaybeClass, selector: Option<Selector>) -> bool {
    class_getInstanceMethod(class, selector).is_some()
}

#[unsafe(no_mangle)]
extern "C" fn class_conformsToProtocol(class: MaybeClass, protocol: Option<&Protocol>) -> bool {
    class
        .zip(protocol)
        .is_some_and(|(class, protocol)| class.declares(protocol.name()))
}

#[unsafe(no_mangle)]
extern "C" fn class_getInstanceMethod(
    class: MaybeClass,
    selector: Option<Selector>,
) -> Option<&'static Method> {
    class?.method(selector?)
}

#[unsafe(no_mangle)]
extern "C" fn class_getClassMethod(
    class: MaybeClass,
    selector: Option<Selector>,
) -> Option<&'static Method> {
    class?.metaclass().method(selector?)
}

#[unsafe(no_mangle)]
extern "C" fn class_copyMethodList(
    class: MaybeClass,
    count: Option<&mut c_uint>,
) -> *mut &'static Method {
    let mut methods = class.map_or_else(Vec::new, |class| {
        class.info().members.lock().methods.clone()
    });
    methods.retain(|method| method.is_available());
    malloced(&methods, count)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn class_getInstanceVariable(
    class: MaybeClass,
    name: *const c_char,
) -> Option<&'static Ivar> {
    // SAFETY: by the caller's promise, it is a C string.
    let name = unsafe { CStr::from_ptr(name) };
    class?.ancestors().find_map(|class| {
        let members = class.info().members.lock();
        members
            .ivars
            .iter()
            .find(|ivar| ivar.name.get() == name)
            .copied()
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_allocateClassPair(
    superclass: MaybeClass,
    name: *const c_char,
    _: usize,
) -> MaybeClass {
    // SAFETY: by the caller's promise, it is a C string.
    let name = unsafe { CStr::from_ptr(name) };
    registry::find(name)
        .is_none()
        .then(|| registry::create(name, superclass))
}

#[unsafe(no_mangle)]
extern "C" fn objc_registerClassPair(class: &'static Class) {
    registry::register(class);
}

/// Classes are never freed, so one that was not registered is merely never found.
#[unsafe(no_mangle)]
extern "C" fn objc_disposeClassPair(_: &Class) {}

#[unsafe(no_mangle)]
unsafe extern "C" fn class_addMethod(
    class: &'static Class,
    selector: Selector,
    implementation: Imp,
    types: *const c_char,
) -> bool {
    // SAFETY: by the caller's promise, it is null or a C string.
    let types = unsafe { types.as_ref().map_or(c"", |types| CStr::from_ptr(types)) };
    registry::change(class, |members| {
        let is_new = members
            .methods
            .iter()
            .all(|method| method.selector != selector);
        members.add_methods(is_new.then(|| Method::new(selector, types, implementation)));
        is_new
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn class_addIvar(
    class: &'static Class,
    name: *const c_char,
    size: usize,
    log2_alignment: u8,
    types: *const c_char,
) -> bool {
    // SAFETY: by the caller's promise, both are C strings.
    let [name, types] = [name, types].map(|text| unsafe { CStr::from_ptr(text) });
    // An instance is aligned only as `calloc` aligns it.
    if registry::find(class.name()).is_some() || log2_alignment > 4 {
        return false;
    }
    let offset = class.instance_size().next_multiple_of(1 << log2_alignment);
    class.info().instance_size.store(offset + size, Relaxed);
    let ivar = Box::leak(Box::new(Ivar {
        offset: Box::leak(Box::new(offset as i32)),
        name: Name::new(Box::leak(name.into())),
        types: Name::new(Box::leak(types.into())),
        log2_alignment: log2_alignment.into(),
        size: size as u32,
    }));
    registry::change(class, |members| members.ivars.push(ivar));
    true
}

#[unsafe(no_mangle)]
extern "C" fn class_addProtocol(class: &'static Class, protocol: &'static Protocol) -> bool {
    let is_new = !class.declares(protocol.name());
    registry::change(class, |members| members.add_protocols(&[protocol]));
    is_new
}

/// Our protocols list no methods, so the answer is always that of one that is not there.
#[unsafe(no_mangle)]
extern "C" fn protocol_copyMethodDescriptionList(
    _: &Protocol,
    _: bool,
    _: bool,
    count: Option<&mut c_uint>,
) -> *mut u8 {
    malloced(&[], count)
}

#[unsafe(no_mangle)]
extern "C" fn method_getName(method: &Method) -> Selector {
    method.selector
}

#[unsafe(no_mangle)]
extern "C" fn method_getImplementation(method: Option<&Method>) -> Option<Imp> {
    method.map(Method::implementation)
}

#[unsafe(no_mangle)]
extern "C" fn method_setImplementation(method: &Method, implementation: Imp) -> Imp {
    method.replace(implementation)
}

#[unsafe(no_mangle)]
extern "C" fn method_exchangeImplementations(first: &Method, second: &Method) {
    first.replace(second.replace(first.implementation()));
}

#[unsafe(no_mangle)]
extern "C" fn method_getTypeEncoding(method: Option<&Method>) -> *const c_char {
    method.map_or(ptr::null(), |method| method.types.as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn method_getNumberOfArguments(method: &Method) -> c_uint {
    encoding::split(method.types.to_bytes())
        .len()
        .saturating_sub(1) as c_uint
}

fn copy_type(method: &Method, position: usize) -> *mut u8 {
    let types = encoding::split(method.types.to_bytes());
    types
        .get(position)
        .map_or(ptr::null_mut(), |text| malloced(text, None))
}

#[unsafe(no_mangle)]
extern "C" fn method_copyReturnType(method: &Method) -> *mut u8 {
    copy_type(method, 0)
}

#[unsafe(no_mangle)]
extern "C" fn method_copyArgumentType(method: &Method, index: c_uint) -> *mut u8 {
    copy_type(method, index as usize + 1)
}

#[unsafe(no_mangle)]
extern "C" fn ivar_getName(ivar: &Ivar) -> Name {
    ivar.name
}

#[unsafe(no_mangle)]
extern "C" fn ivar_getTypeEncoding(ivar: &Ivar) -> Name {
    ivar.types
}

#[unsafe(no_mangle)]
extern "C" fn ivar_getOffset(ivar: &Ivar) -> isize {
    // SAFETY: a class lists only variables that have an offset.
    unsafe { *ivar.offset as isize }
}
