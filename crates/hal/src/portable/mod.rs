//! What the back ends that compile Metal source themselves share: the front end, the choice of a
//! variant for each dispatch, and the caches.

#[allow(dead_code)]
mod cache;
mod toolchain;

pub use cache::DiskCache;
pub use toolchain::{set_ziglang, toolchain};
