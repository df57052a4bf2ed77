//! Names the shared library, so that programs find it by search and not by where it was built.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").as_deref() == Ok("linux") {
        // Its threads outlive a `dlclose`, so its code must too.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libMetal.so,-z,nodelete");
    }
    println!("cargo::rerun-if-changed=build.rs");
}
