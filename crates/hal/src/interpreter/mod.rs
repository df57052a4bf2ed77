//! The interpreter as two devices: the reference for tests, and `check`. They share only the front
//! end with generated code.

mod annotations;
mod assignments;
mod check;
mod device;
mod dispatch;
mod kernel;
mod observer;

pub(crate) use device::{count_checkers, open, open_checker};
