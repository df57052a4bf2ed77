//! Turns a closure into a C function.
//!
//! The closure captures nothing, so its type alone says what to call, and each gets a C function of
//! its own with no table in between.

use std::marker::PhantomData;
use std::mem;

use super::{Argument, Instance, Ownership, Payload, Return};
use crate::report::{self, Misuse, Result};
use crate::runtime::{Imp, Object, Selector, VaList, spill_arguments};

/// A closure that can be a method. `Shape` only tells the implementations apart.
pub trait Body<Shape>: Copy + 'static {
    fn implementation() -> Imp;
    fn encoding() -> String;
}

/// The shapes of bodies whose first parameter is the payload, or the receiver converted.
pub struct OnPayload<T, Arguments>(PhantomData<(T, Arguments)>);
pub struct OnReceiver<S, Arguments>(PhantomData<(S, Arguments)>);
/// The shape of a body that reads its arguments from a [`VaList`].
pub struct Variadic<S>(PhantomData<S>);

/// A closure that makes a payload from a method's arguments, or gives nil.
pub trait Constructor<T, Arguments>: Copy + 'static {
    /// The `init…` method.
    fn initializer(self) -> (Imp, String);
    /// The class method that allocates too.
    fn factory(self) -> (Imp, String);
}

/// What a [`Constructor`] may return.
pub trait Constructed<T> {
    fn into_payload(self) -> Result<Option<T>>;
}

impl<T: Payload> Constructed<T> for T {
    fn into_payload(self) -> Result<Option<T>> {
        Ok(Some(self))
    }
}

impl<T: Payload> Constructed<T> for Result<T> {
    fn into_payload(self) -> Result<Option<T>> {
        self.map(Some)
    }
}

impl<T: Payload> Constructed<T> for Option<T> {
    fn into_payload(self) -> Result<Option<T>> {
        Ok(self)
    }
}

impl<T: Payload> Constructed<T> for Result<Option<T>> {
    fn into_payload(self) -> Self {
        self
    }
}

pub(super) fn parts<Shape, F: Body<Shape>>(_: F) -> (Imp, String) {
    (F::implementation(), F::encoding())
}

/// Calls a body and converts its result, or reports its refusal with the method's name.
fn run<F: Copy, R: Return>(
    this: *mut Object,
    selector: Selector,
    call: impl FnOnce(F) -> Result<R>,
) -> R::Raw {
    const {
        assert!(
            size_of::<F>() == 0,
            "a method's body cannot capture anything"
        )
    };
    // SAFETY: the closure has no bytes, and registering it showed that it can be copied. The class
    // is read first, since the body may free the receiver.
    let (body, class) = unsafe { (mem::zeroed(), (*this).class()) };
    let raw = call(body).and_then(|result| result.into_raw(Ownership::ByName(selector)));
    raw.unwrap_or_else(|Misuse(message)| {
        report::fatal(format_args!("{}: {message}", class.describe(selector)))
    })
}

/// # Safety
///
/// The receiver is alive, and `S` is an object or a class.
unsafe fn receiver<S: Argument>(this: *mut Object) -> Result<S> {
    const { assert!(size_of::<S::Raw>() == size_of::<*mut Object>()) };
    // SAFETY: by this function's contract.
    unsafe { S::from_raw(mem::transmute_copy(&this)) }
}

/// # Safety
///
/// `function` is a function pointer.
unsafe fn erased(function: *const ()) -> Imp {
    // SAFETY: by this function's contract. It is called only with its real type.
    unsafe { mem::transmute::<*const (), Imp>(function) }
}

macro_rules! arities {
    ($(($($value:ident: $type:ident),*))*) => {$(
        impl<Function, T: Payload, $($type: Argument,)* R: Return>
            Body<OnPayload<T, ($($type,)*)>> for Function
        where
            Function: Fn(&T, $($type),*) -> R + Copy + 'static,
        {
            fn implementation() -> Imp {
                extern "C" fn thunk<
                    Function: Fn(&T, $($type),*) -> R + Copy,
                    T: Payload, $($type: Argument,)* R: Return,
                >(
                    this: *mut Object, selector: Selector, $($value: $type::Raw),*
                ) -> R::Raw {
                    // SAFETY: the receiver is alive, and the arguments keep the caller's promise.
                    run(this, selector, |body: Function| unsafe {
                        Ok(body(Instance::payload_of(&*this)?, $($type::from_raw($value)?),*))
                    })
                }
                // SAFETY: it is a function.
                unsafe { erased(thunk::<Function, T, $($type,)* R> as *const ()) }
            }

            fn encoding() -> String {
                [R::ENCODING, "@:", $($type::ENCODING),*].concat()
            }
        }

        impl<Function, S: Argument, $($type: Argument,)* R: Return>
            Body<OnReceiver<S, ($($type,)*)>> for Function
        where
            Function: Fn(S, $($type),*) -> R + Copy + 'static,
        {
            fn implementation() -> Imp {
                extern "C" fn thunk<
                    Function: Fn(S, $($type),*) -> R + Copy,
                    S: Argument, $($type: Argument,)* R: Return,
                >(
                    this: *mut Object, selector: Selector, $($value: $type::Raw),*
                ) -> R::Raw {
                    // SAFETY: the receiver is alive, and the arguments keep the caller's promise.
                    run(this, selector, |body: Function| unsafe {
                        Ok(body(receiver(this)?, $($type::from_raw($value)?),*))
                    })
                }
                // SAFETY: it is a function.
                unsafe { erased(thunk::<Function, S, $($type,)* R> as *const ()) }
            }

            fn encoding() -> String {
                [R::ENCODING, "@:", $($type::ENCODING),*].concat()
            }
        }

        impl<Function, T: Payload, $($type: Argument,)* R: Constructed<T>>
            Constructor<T, ($($type,)*)> for Function
        where
            Function: Fn($($type),*) -> R + Copy + 'static,
        {
            fn initializer(self) -> (Imp, String) {
                parts(move |this: super::Receiver, $($value: $type),*| {
                    super::builder::initialize(this, self($($value),*).into_payload()?)
                })
            }

            fn factory(self) -> (Imp, String) {
                parts(move |class: &'static crate::runtime::Class, $($value: $type),*| {
                    super::builder::create(class, self($($value),*).into_payload()?)
                })
            }
        }
    )*};
}

arities!(
    ()
    (a: A)
    (a: A, b: B)
    (a: A, b: B, c: C)
    (a: A, b: B, c: C, d: D)
    (a: A, b: B, c: C, d: D, e: E)
    (a: A, b: B, c: C, d: D, e: E, f: F)
    (a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H)
    (a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H, i: I)
    (a: A, b: B, c: C, d: D, e: E, f: F, g: G, h: H, i: I, j: J)
);

/// The named arguments of all variadic methods are objects, so the encoding follows from the number
/// of colons, and the builder completes it.
impl<F, S: Argument, R: Return> Body<Variadic<S>> for F
where
    F: Fn(S, &mut VaList) -> R + Copy + 'static,
{
    fn implementation() -> Imp {
        extern "C" fn target<F: Fn(S, &mut VaList) -> R + Copy, S: Argument, R: Return>(
            arguments: &mut VaList,
        ) -> R::Raw {
            // SAFETY: the first two arguments are a live receiver and its selector.
            unsafe {
                let this = std::ptr::with_exposed_provenance_mut(arguments.word() as usize);
                let selector = mem::transmute::<u64, Selector>(arguments.word());
                run(this, selector, |body: F| {
                    Ok(body(receiver(this)?, arguments))
                })
            }
        }

        #[unsafe(naked)]
        unsafe extern "C" fn thunk<F: Fn(S, &mut VaList) -> R + Copy, S: Argument, R: Return>() {
            spill_arguments!(target::<F, S, R>)
        }

        thunk::<F, S, R>
    }

    fn encoding() -> String {
        [R::ENCODING, "@:"].concat()
    }
}
