//! Names the shared library, so that programs find it by search and not by where it was built.

fn main() {
    let arguments = match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
        Ok("macos") => "-install_name,@rpath/libanymetal_c.dylib",
        // Its threads outlive a `dlclose`, so its code must too.
        _ => "-soname,libanymetal_c.so,-z,nodelete",
    };
    println!("cargo::rustc-cdylib-link-arg=-Wl,{arguments}");
    println!("cargo::rerun-if-changed=build.rs");
}
