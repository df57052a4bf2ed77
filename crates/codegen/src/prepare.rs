//! The part of the pipeline that depends on neither the device nor the launch.

use anymetal_ir::Kernel;

use crate::{Error, Facts};

/// A kernel as one function, ready to be specialised for any device and launch.
#[derive(Clone, Debug)]
pub struct Prepared {
    facts: Facts,
}

impl Prepared {
    /// Inlines and tidies a kernel. It starts no child process.
    pub fn new(_: Kernel) -> Result<Self, Error> {
        Err(Error::Internal("code generation is unfinished".into()))
    }

    /// What the kernel does.
    pub fn facts(&self) -> &Facts {
        &self.facts
    }
}
