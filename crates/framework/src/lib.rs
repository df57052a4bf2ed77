//! `libMetal.so`: what a native Metal program finds on a Mac, as one library for Linux.
//!
//! | Module | Job |
//! |---|---|
//! | [`runtime`] | Objective-C's runtime and blocks, with Apple's binary interface |
//! | [`bridge`] | Defines classes in Rust, and converts arguments and results at their edge |
//! | [`dispatch`], [`foundation`], [`system`] | What compute programs use of those |
//! | [`metal`] | Metal's classes. They are thin: the rules are in `anymetal::mtl` |
//!
//! Each class has a `define` function, which is the table of its selectors. The headers in
//! `python/anymetal_sdk/include` declare the same ones, and a test compares the two.
//!
//! # Safety
//!
//! Every exported function and every method has the contract that Apple documents for its name:
//! objects are nil or alive, and pointers lead to as much memory as the other arguments say.
//! Comments here call that *the caller's promise*. All are `extern "C"`, so a panic aborts.

#![allow(
    non_snake_case,
    non_upper_case_globals,
    reason = "the exported names are Apple's"
)]
#![cfg(target_os = "linux")]

mod bridge;
mod classes;
mod dispatch;
mod foundation;
mod locks;
mod metal;
mod report;
mod runtime;
mod settings;
mod system;
