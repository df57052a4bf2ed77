//! The interpreter as two devices: the reference for tests, and `check`. They share only the front
//! end with generated code.

mod check;
mod device;
mod dispatch;
mod kernel;

pub(crate) use device::{count_checkers, open, open_checker};
