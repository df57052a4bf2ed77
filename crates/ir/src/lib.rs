//! The kernel IR.

#![forbid(unsafe_code)]
