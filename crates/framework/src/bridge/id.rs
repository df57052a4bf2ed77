//! Owned references to objects.

use std::any::TypeId;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;

use super::Argument;
use crate::foundation::Text;
use crate::report::{self, Result, refuse};
use crate::runtime::lifetime::{Counted, former_class, objc_release, objc_retain};
use crate::runtime::{Class, Object, pool, selector, send, send_with};

/// The Rust value inside the instances of a class and its subclasses.
pub trait Payload: Send + Sync + 'static {
    fn class() -> &'static Class;
}

#[repr(C)]
pub struct Instance<T> {
    header: Counted,
    pub(super) payload: T,
}

/// Stands for the payload of an object of any class.
pub enum Any {}

/// A reference that keeps an object alive. Comparing and hashing send `isEqual:` and `hash`.
#[repr(transparent)]
pub struct Id<T = Any>(NonNull<Object>, PhantomData<T>);

// SAFETY: counting is atomic, and every payload can be shared between threads.
unsafe impl<T> Send for Id<T> {}
// SAFETY: as above.
unsafe impl<T> Sync for Id<T> {}

impl<T: Payload> Instance<T> {
    pub const fn immortal(class: &'static Class, payload: T) -> Self {
        Self {
            header: Counted::immortal(class),
            payload,
        }
    }

    pub fn id(&'static self) -> Id<T> {
        self.header.retain();
        Id(NonNull::from(self).cast(), PhantomData)
    }

    /// The payload of `object`, if it is of this type.
    pub(super) fn payload_of(object: &Object) -> Result<&T> {
        check_alive(object)?;
        if object.class().layout().map(|layout| layout.payload) != Some(TypeId::of::<T>()) {
            refuse!("expected an {}, not an {}", T::class(), object.class());
        }
        // SAFETY: instances of the class have this layout.
        Ok(unsafe { &(*object.as_ptr().cast::<Self>()).payload })
    }
}

pub(super) fn check_alive(object: &Object) -> Result {
    match former_class(object) {
        Some(former) => refuse!("it was given an {former} that is already deallocated"),
        None => Ok(()),
    }
}

impl<T: Payload> Id<T> {
    pub fn new(payload: T) -> Self {
        Self::new_of(T::class(), payload)
    }

    /// An instance of one of our subclasses of the payload's class.
    pub fn new_of(class: &'static Class, payload: T) -> Self {
        const { assert!(align_of::<T>() <= 16, "`calloc` aligns no further") };
        assert!(class.is_subclass_of(T::class()));
        let object = Counted::allocate(class);
        // SAFETY: the instance is new, and its class has room for this payload.
        unsafe { (&raw mut (*object.cast::<Instance<T>>().as_ptr()).payload).write(payload) };
        Self(object, PhantomData)
    }

    /// An instance that survives any number of releases, as programs expect of singletons.
    pub fn immortal(payload: T) -> Self {
        Box::leak(Box::new(Instance::immortal(T::class(), payload))).id()
    }
}

impl Id {
    pub fn retain(object: &Object) -> Self {
        // SAFETY: the reference shows that it is alive.
        unsafe { objc_retain(object.as_ptr()) };
        Self(NonNull::from(object), PhantomData)
    }

    /// # Safety
    ///
    /// The caller gives up a reference to the object.
    pub unsafe fn from_owned(object: NonNull<Object>) -> Self {
        Self(object, PhantomData)
    }

    pub fn downcast<T: Payload>(self) -> Result<Id<T>> {
        Instance::<T>::payload_of(self.object())?;
        Ok(Id(ManuallyDrop::new(self).0, PhantomData))
    }

    pub fn payload<T: Payload>(&self) -> Option<&T> {
        // Asked first, since a refusal formats a message.
        let is_it = self.class().is_subclass_of(T::class());
        is_it.then(|| Instance::payload_of(self.object()).ok())?
    }

    /// Converts it as if it were a method's argument.
    pub fn convert<A: Argument<Raw = *mut Object>>(&self) -> Result<A> {
        // SAFETY: the object is alive.
        unsafe { A::from_raw(self.as_ptr()) }
    }

    /// What `copy` returns.
    pub fn copied(&self) -> Self {
        // SAFETY: that is the method's type, and the caller owns its result.
        let copy: Option<Self> = unsafe { send(self.object(), selector!("copy")) };
        copy.unwrap_or_else(|| {
            report::fatal(format_args!("the copy of an {} is nil", self.class()))
        })
    }
}

impl<T> Id<T> {
    pub fn object(&self) -> &Object {
        // SAFETY: this reference keeps it alive.
        unsafe { self.0.as_ref() }
    }

    pub fn class(&self) -> &'static Class {
        self.object().class()
    }

    pub fn as_ptr(&self) -> *mut Object {
        self.0.as_ptr()
    }

    /// The same object, whatever its class.
    pub fn any(&self) -> Id {
        Id::retain(self.object())
    }

    pub fn into_raw(self) -> *mut Object {
        ManuallyDrop::new(self).as_ptr()
    }

    pub fn autorelease(self) -> *mut Object {
        // SAFETY: the pool gets our reference.
        unsafe { pool::autorelease(self.into_raw()) }
    }

    pub fn description(&self) -> String {
        // SAFETY: that is the method's type, and the pool keeps its result meanwhile.
        let text = pool::with_pool(|| unsafe {
            Text::from_raw(send(self.object(), selector!("description")))
        });
        text.map_or_else(|_| "(null)".to_string(), |text| text.to_string())
    }
}

impl<T: Payload> Deref for Id<T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: an `Id<T>` is made only for an instance with this payload.
        unsafe { &self.0.cast::<Instance<T>>().as_ref().payload }
    }
}

impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        Self(ManuallyDrop::new(self.any()).0, PhantomData)
    }
}

impl<T> Drop for Id<T> {
    fn drop(&mut self) {
        // SAFETY: we own a reference.
        unsafe { objc_release(self.as_ptr()) }
    }
}

impl PartialEq for Id {
    fn eq(&self, other: &Self) -> bool {
        // SAFETY: that is the method's type.
        self.0 == other.0
            || unsafe { send_with::<_, u8>(self.object(), selector!("isEqual:"), other.0) != 0 }
    }
}

impl Eq for Id {}

impl Hash for Id {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        // SAFETY: that is the method's type.
        hasher.write_usize(unsafe { send(self.object(), selector!("hash")) });
    }
}
