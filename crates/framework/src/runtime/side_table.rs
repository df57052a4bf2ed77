//! What is kept about an object outside it: weak references, associated objects and the lock of
//! `@synchronized`.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_int;
use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use super::Object;
use super::lifetime::{Counted, objc_release, objc_retain};
use super::pool::autorelease;
use crate::bridge::Id;
use crate::locks::{Locked, RecursiveLock};

#[derive(Default)]
struct Entry {
    /// The addresses of the weak variables that point to the object.
    weak_variables: BTreeSet<usize>,
    /// For each key, the value's address, and a reference to it unless it is only assigned.
    associated: BTreeMap<usize, (usize, Option<Id>)>,
    lock: Option<Arc<RecursiveLock>>,
}

type Entries = BTreeMap<usize, Entry>;

/// Its lock also guards every weak variable.
static ENTRIES: Locked<Entries> = Locked::new(BTreeMap::new());

fn entry<'a>(entries: &'a mut Entries, object: &Object) -> &'a mut Entry {
    Counted::of(object).inspect(|counted| counted.mark_side_table());
    entries.entry(object.as_ptr().addr()).or_default()
}

/// Forgets an object that is being deallocated, and sets its weak references to nil.
pub(super) fn clear(object: &Object) {
    let mut entries = ENTRIES.lock();
    let entry = entries.remove(&object.as_ptr().addr()).unwrap_or_default();
    for &variable in &entry.weak_variables {
        // SAFETY: a weak variable is destroyed before its memory goes, which unlists it.
        unsafe { *ptr::with_exposed_provenance_mut::<*mut Object>(variable) = ptr::null_mut() };
    }
    drop(entries);
}

#[unsafe(no_mangle)]
pub(super) unsafe extern "C" fn objc_storeWeak(
    variable: *mut *mut Object,
    value: *mut Object,
) -> *mut Object {
    let mut entries = ENTRIES.lock();
    // SAFETY: by the caller's promise, the variable is initialised and the value is nil or alive.
    let (old, new) = unsafe { (*variable, value.as_ref()) };
    if let Some(entry) = entries.get_mut(&old.addr()) {
        entry.weak_variables.remove(&variable.addr());
    }
    let new = new.filter(|new| !Counted::of(new).is_some_and(Counted::is_deallocating));
    new.inspect(|new| {
        _ = entry(&mut entries, new)
            .weak_variables
            .insert(variable.expose_provenance())
    });
    let stored = new.map_or(ptr::null_mut(), Object::as_ptr);
    // SAFETY: as above.
    unsafe { *variable = stored };
    stored
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_initWeak(variable: *mut *mut Object, value: *mut Object) -> *mut Object {
    // SAFETY: by the caller's promise, the variable is writable and not yet registered.
    unsafe {
        *variable = ptr::null_mut();
        objc_storeWeak(variable, value)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_destroyWeak(variable: *mut *mut Object) {
    // SAFETY: the contract is the same.
    unsafe { objc_storeWeak(variable, ptr::null_mut()) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_loadWeakRetained(variable: *mut *mut Object) -> *mut Object {
    let _entries = ENTRIES.lock();
    // SAFETY: an object is not freed while a weak variable points to it and we hold the lock.
    unsafe {
        match (*variable).as_ref().and_then(Counted::of) {
            Some(counted) if counted.try_retain() => *variable,
            Some(_) => ptr::null_mut(),
            None => objc_retain(*variable),
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_loadWeak(variable: *mut *mut Object) -> *mut Object {
    // SAFETY: the contract is the same, and the pool gets the new reference.
    unsafe { autorelease(objc_loadWeakRetained(variable)) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_copyWeak(destination: *mut *mut Object, source: *mut *mut Object) {
    // SAFETY: the contracts are the same, and the temporary reference is given back.
    unsafe {
        let value = objc_loadWeakRetained(source);
        objc_initWeak(destination, value);
        objc_release(value);
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_moveWeak(destination: *mut *mut Object, source: *mut *mut Object) {
    // SAFETY: the contracts are the same.
    unsafe {
        objc_copyWeak(destination, source);
        objc_destroyWeak(source);
    }
}

#[unsafe(no_mangle)]
extern "C" fn objc_setAssociatedObject(
    object: &Object,
    key: usize,
    value: Option<&Object>,
    policy: usize,
) {
    const COPY: usize = 3;
    let owned = value.filter(|_| policy != 0).map(Id::retain);
    let owned = owned.map(|value| {
        if policy & COPY == COPY {
            value.copied()
        } else {
            value
        }
    });
    let stored = owned.as_ref().map(Id::object).or(value);
    let address = stored.map_or(0, |stored| stored.as_ptr().expose_provenance());
    let old = entry(&mut ENTRIES.lock(), object)
        .associated
        .insert(key, (address, owned));
    drop(old);
}

#[unsafe(no_mangle)]
extern "C" fn objc_getAssociatedObject(object: *const Object, key: usize) -> *mut Object {
    let entries = ENTRIES.lock();
    let found = entries
        .get(&object.addr())
        .and_then(|entry| entry.associated.get(&key));
    ptr::with_exposed_provenance_mut(found.map_or(0, |(address, _)| *address))
}

fn lock_of(object: &Object) -> Arc<RecursiveLock> {
    Arc::clone(
        entry(&mut ENTRIES.lock(), object)
            .lock
            .get_or_insert_default(),
    )
}

#[unsafe(no_mangle)]
extern "C" fn objc_sync_enter(object: Option<&Object>) -> c_int {
    object.map(|object| lock_of(object).lock(Duration::MAX));
    0
}

#[unsafe(no_mangle)]
extern "C" fn objc_sync_exit(object: Option<&Object>) -> c_int {
    -c_int::from(object.is_some_and(|object| !lock_of(object).unlock()))
}
