//! How numbers, structs and objects cross the edge of a method.

use std::ops::Deref;
use std::ptr;

use super::id::check_alive;
use super::{Id, Payload};
use crate::report::{Result, refuse};
use crate::runtime::{Class, Object, Protocol, Selector};

/// A parameter of a method's body.
pub trait Argument: Sized {
    /// What the caller really passes.
    type Raw: Copy;
    const ENCODING: &'static str;

    /// # Safety
    ///
    /// `raw` keeps the caller's promise.
    unsafe fn from_raw(raw: Self::Raw) -> Result<Self>;
}

/// The result of a method's body.
pub trait Return {
    type Raw;
    const ENCODING: &'static str;

    fn into_raw(self, ownership: Ownership) -> Result<Self::Raw>;
}

/// Who keeps an object that a method returns.
#[derive(Clone, Copy)]
pub enum Ownership {
    /// The caller or else the autorelease pool, as the method's name says.
    ByName(Selector),
    Receiver,
}

/// A result that the receiver keeps alive, so that it needs no autorelease pool.
pub struct Held<R>(pub R);

/// An argument that is stored as its `copy`.
#[derive(Clone)]
pub struct Copied(pub Id);

/// The receiver as it is, for the methods that count its references.
#[derive(Clone, Copy)]
pub struct Receiver(pub *mut Object);

/// Implements both traits for types that cross unchanged.
macro_rules! by_value {
    ($($type:ty => $encoding:expr),* $(,)?) => {$(
        impl $crate::bridge::Argument for $type {
            type Raw = Self;
            const ENCODING: &'static str = $encoding;

            unsafe fn from_raw(raw: Self) -> $crate::report::Result<Self> {
                Ok(raw)
            }
        }

        impl $crate::bridge::Return for $type {
            type Raw = Self;
            const ENCODING: &'static str = $encoding;

            fn into_raw(self, _: $crate::bridge::Ownership) -> $crate::report::Result<Self> {
                Ok(self)
            }
        }
    )*};
}
pub(crate) use by_value;

by_value! {
    () => "v", i8 => "c", u8 => "C", i16 => "s", u16 => "S", i32 => "i", u32 => "I",
    i64 => "q", u64 => "Q", isize => "q", usize => "Q", f32 => "f", f64 => "d",
    Option<Selector> => ":", Option<&'static Class> => "#", Option<&'static Protocol> => "@",
    Option<crate::runtime::Imp> => "^?",
}

/// `BOOL` is a `signed char` on Intel, and C's `bool` on Arm.
const BOOL: &str = if cfg!(target_arch = "aarch64") {
    "B"
} else {
    "c"
};

impl Argument for bool {
    type Raw = u8;
    const ENCODING: &'static str = BOOL;

    unsafe fn from_raw(raw: u8) -> Result<Self> {
        Ok(raw != 0)
    }
}

impl Return for bool {
    type Raw = Self;
    const ENCODING: &'static str = BOOL;

    fn into_raw(self, _: Ownership) -> Result<Self> {
        Ok(self)
    }
}

impl Argument for &'static Class {
    type Raw = Option<Self>;
    const ENCODING: &'static str = "#";

    unsafe fn from_raw(raw: Option<Self>) -> Result<Self> {
        raw.map_or_else(|| refuse!("expected a class, not Nil"), Ok)
    }
}

impl Argument for Receiver {
    type Raw = *mut Object;
    const ENCODING: &'static str = "@";

    unsafe fn from_raw(raw: *mut Object) -> Result<Self> {
        Ok(Self(raw))
    }
}

impl Return for Receiver {
    type Raw = *mut Object;
    const ENCODING: &'static str = "@";

    fn into_raw(self, _: Ownership) -> Result<*mut Object> {
        Ok(self.0)
    }
}

impl Deref for Receiver {
    type Target = Object;

    fn deref(&self) -> &Object {
        // SAFETY: a method runs only for a receiver that is alive.
        unsafe { &*self.0 }
    }
}

impl Argument for Id {
    type Raw = *mut Object;
    const ENCODING: &'static str = "@";

    unsafe fn from_raw(raw: *mut Object) -> Result<Self> {
        // SAFETY: by the caller's promise, it is nil or an object.
        let Some(object) = (unsafe { raw.as_ref() }) else {
            refuse!("expected an object, not nil");
        };
        check_alive(object).map(|()| Self::retain(object))
    }
}

impl<T: Payload> Argument for Id<T> {
    type Raw = *mut Object;
    const ENCODING: &'static str = "@";

    unsafe fn from_raw(raw: *mut Object) -> Result<Self> {
        if raw.is_null() {
            refuse!("expected an {}, not nil", T::class());
        }
        // SAFETY: the contract is the same.
        unsafe { <Id>::from_raw(raw) }?.downcast()
    }
}

impl<T> Return for Id<T> {
    type Raw = *mut Object;
    const ENCODING: &'static str = "@";

    fn into_raw(self, ownership: Ownership) -> Result<*mut Object> {
        Ok(match ownership {
            Ownership::ByName(selector) if selector.returns_ownership() => self.into_raw(),
            Ownership::ByName(_) => self.autorelease(),
            Ownership::Receiver => self.as_ptr(),
        })
    }
}

impl Argument for Copied {
    type Raw = *mut Object;
    const ENCODING: &'static str = "@";

    unsafe fn from_raw(raw: *mut Object) -> Result<Self> {
        // SAFETY: the contract is the same.
        Ok(Self(unsafe { <Id>::from_raw(raw) }?.copied()))
    }
}

impl Return for Copied {
    type Raw = *mut Object;
    const ENCODING: &'static str = "@";

    fn into_raw(self, ownership: Ownership) -> Result<*mut Object> {
        Return::into_raw(self.0, ownership)
    }
}

impl<A: Argument<Raw = *mut Object>> Argument for Option<A> {
    type Raw = *mut Object;
    const ENCODING: &'static str = A::ENCODING;

    unsafe fn from_raw(raw: *mut Object) -> Result<Self> {
        // SAFETY: the contract is the same.
        (!raw.is_null())
            .then(|| unsafe { A::from_raw(raw) })
            .transpose()
    }
}

impl<R: Return<Raw = *mut Object>> Return for Option<R> {
    type Raw = *mut Object;
    const ENCODING: &'static str = R::ENCODING;

    fn into_raw(self, ownership: Ownership) -> Result<*mut Object> {
        self.map_or(Ok(ptr::null_mut()), |value| value.into_raw(ownership))
    }
}

impl<R: Return> Return for Held<R> {
    type Raw = R::Raw;
    const ENCODING: &'static str = R::ENCODING;

    fn into_raw(self, _: Ownership) -> Result<R::Raw> {
        self.0.into_raw(Ownership::Receiver)
    }
}

impl<R: Return> Return for Result<R> {
    type Raw = R::Raw;
    const ENCODING: &'static str = R::ENCODING;

    fn into_raw(self, ownership: Ownership) -> Result<R::Raw> {
        self?.into_raw(ownership)
    }
}
