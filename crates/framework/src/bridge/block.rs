//! The blocks that methods take.

use std::marker::PhantomData;
use std::mem::transmute_copy;

use super::{Argument, Id};
use crate::report::{Result, refuse};
use crate::runtime::blocks::Literal;
use crate::runtime::{Object, encoding};
use crate::settings;

/// A copy of a block that takes the tuple `A` and returns `R`.
pub struct Block<A = (), R = ()>(Id, PhantomData<fn(A) -> R>);

/// The parameters of a block.
pub trait Parameters {
    const ENCODINGS: &'static [&'static str];
}

impl<A, R> Block<A, R> {
    fn literal(&self) -> &Literal {
        // SAFETY: it was checked to be a block.
        unsafe { &*self.0.as_ptr().cast() }
    }
}

impl<A, R> Clone for Block<A, R> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<A: Parameters, R: Argument> Argument for Block<A, R> {
    type Raw = *mut Object;
    const ENCODING: &'static str = "@?";

    unsafe fn from_raw(raw: *mut Object) -> Result<Self> {
        // SAFETY: by the caller's promise, it is nil or an object.
        let object = match unsafe { raw.as_ref() } {
            Some(object) if Literal::is_block(object) => object,
            Some(object) => refuse!("expected a block, not an {}", object.class()),
            None => refuse!("expected a block, not nil"),
        };
        let block = Self(Id::retain(object).copied(), PhantomData);
        if let Some(signature) = block
            .literal()
            .signature()
            .filter(|_| settings::is_validating())
        {
            let expected = [&[R::ENCODING, Self::ENCODING], A::ENCODINGS].concat();
            let given = encoding::split(signature.to_bytes());
            let is_alike = |(given, expected): (&&[u8], &&str)| {
                encoding::are_alike(given, expected.as_bytes())
            };
            if given.len() != expected.len() || !given.iter().zip(&expected).all(is_alike) {
                let given = String::from_utf8_lossy(&given.concat()).into_owned();
                refuse!(
                    "the block has the type encoding {given}, but must have {}",
                    expected.concat()
                );
            }
        }
        Ok(block)
    }
}

macro_rules! arities {
    ($(($($value:ident: $type:ident),*))*) => {$(
        impl<$($type: Argument),*> Parameters for ($($type,)*) {
            const ENCODINGS: &'static [&'static str] = &[$($type::ENCODING),*];
        }

        impl<$($type: Argument,)* R: Argument<Raw = R>> Block<($($type,)*), R> {
            pub fn call(&self, $($value: $type::Raw),*) -> R {
                let literal = self.literal();
                let invoke: extern "C" fn(&Literal, $($type::Raw),*) -> R =
                    // SAFETY: by the caller's promise, it has the type that its method declares.
                    unsafe { transmute_copy(&literal.invoke) };
                invoke(literal, $($value),*)
            }
        }
    )*};
}

arities!(() (a: A) (a: A, b: B) (a: A, b: B, c: C) (a: A, b: B, c: C, d: D));
