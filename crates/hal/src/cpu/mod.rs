//! The host's processor: generated code, run on all cores.

mod device;
mod dispatch;
mod float_mode;
mod kernel;
mod pool;
mod settings;

pub(crate) use device::open;
