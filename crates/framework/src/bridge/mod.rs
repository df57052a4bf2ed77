//! Classes that are written in Rust.
//!
//! An instance holds one Rust value, its *payload*. A method is a closure whose parameters are
//! [`Argument`]s, or a reference to the payload first, and whose result is a [`Return`]. Its type
//! encoding, the checks of its arguments' classes and the ownership of its result all follow from
//! those types and its name.

mod block;
mod builder;
mod id;
mod pointers;
mod thunk;
mod values;

pub use block::Block;
pub use builder::Builder;
pub use id::{Id, Instance, Payload};
pub use pointers::{In, Out, Pointee};
pub(crate) use values::by_value;
pub use values::{Argument, Copied, Held, Ownership, Receiver, Return};

/// A static [`Class`](crate::runtime::Class) that is exported under a symbol, with its metaclass.
macro_rules! class_static {
    ($name:ident as $symbol:expr, $metaclass_symbol:expr; $superclass:expr, $define:expr) => {
        #[unsafe(export_name = $symbol)]
        pub static $name: $crate::runtime::Class = {
            use $crate::runtime::{Class, Definition};
            #[unsafe(export_name = $metaclass_symbol)]
            static METACLASS: Class = Class::built_in_metaclass(&$name);
            static DEFINITION: Definition = Definition {
                name: stringify!($name),
                define: |table| $crate::bridge::Builder::fill(table, $define),
            };
            Class::built_in(&METACLASS, $superclass, &DEFINITION)
        };
    };
    ($name:ident as $symbol:literal: $superclass:expr, $define:expr) => {
        $crate::bridge::class_static!(
            $name as $symbol, concat!($symbol, "_metaclass"); $superclass, $define
        );
    };
}

/// A class that only adds methods, so that its instances have the payload of its superclass.
macro_rules! subclass {
    ($name:ident: $superclass:ident, $define:expr) => {
        $crate::bridge::class_static!(
            $name as concat!("OBJC_CLASS_$_", stringify!($name)),
            concat!("OBJC_METACLASS_$_", stringify!($name));
            Some(&$superclass), $define
        );
    };
}

/// A subclass of `NSObject` with a payload.
macro_rules! class {
    ($name:ident holds $payload:ty, $define:expr) => {
        impl $crate::bridge::Payload for $payload {
            fn class() -> &'static $crate::runtime::Class {
                &$name
            }
        }

        $crate::bridge::class_static!(
            $name as concat!("OBJC_CLASS_$_", stringify!($name)),
            concat!("OBJC_METACLASS_$_", stringify!($name));
            Some(&$crate::foundation::NSObject),
            |class: &mut $crate::bridge::Builder<$payload>| {
                class.holds_payload();
                $define(class)
            }
        );
    };
}

pub(crate) use {class, class_static, subclass};
