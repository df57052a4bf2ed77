//! What several of anymetal's layers share within a process: cancellation, tracing, fork detection,
//! shutdown at exit and environment variables.
//!
//! anymetal is a guest in its host's process, so nothing here installs a signal handler or starts a
//! thread. This crate knows nothing of compilers or devices.

pub mod cancellation;
pub mod environment;
pub mod exit;
pub mod fork;
pub mod trace;
