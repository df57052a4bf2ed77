//! Sets `has_metal` where the `metal` back end is built.

use std::env;

fn main() {
    println!("cargo::rustc-check-cfg=cfg(has_metal)");
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "macos")
        || env::var_os("CARGO_FEATURE_METAL_ON_FRAMEWORK").is_some()
    {
        println!("cargo::rustc-cfg=has_metal");
    }
}
