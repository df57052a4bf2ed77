//! The reference interpreter and the checker as devices.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anymetal_compiler::{self as compiler, SourceFile};

use super::kernel::{Kernel, Mode};
use super::{check, dispatch};
use crate::host::{self, Engine};
use crate::{Bounds, Device, Dispatch, Error, Geometry, Library, Result, compiled};

pub(crate) fn open() -> Arc<dyn Device> {
    host::Device::open(Interpreter::Plain, "Reference interpreter".to_owned(), 2, 1)
}

pub(crate) fn open_checker() -> Arc<dyn Device> {
    host::Device::open(Interpreter::Checking, "Kernel checker".to_owned(), 3, 1)
}

/// On macOS the compiler is an extra, and without it there is no such device.
pub(crate) fn count_checkers() -> Result<usize> {
    compiler::toolchain().map(|_| 1).map_err(|error| {
        Error::Device(format!(
            "it needs the compiler that `pip install 'anymetal[check]'` brings from macOS 15 on, \
             or a clang 22 that ANYMETAL_CLANG names ({error})"
        ))
    })
}

enum Interpreter {
    Plain,
    Checking,
}

impl Engine for Interpreter {
    fn compile(
        &self,
        file: &Arc<SourceFile>,
        others: &[Arc<SourceFile>],
    ) -> Result<compiler::Library> {
        match self {
            Self::Plain => Ok(compiler::Library::compile(file, others)?),
            Self::Checking => check::compile(file, others),
        }
    }

    fn tracks_writes(&self) -> bool {
        matches!(self, Self::Checking)
    }

    fn library(&self, library: compiler::Library, bounds: Bounds) -> Result<Box<dyn Library>> {
        let mode = match self {
            Self::Plain => Mode::Plain,
            Self::Checking => Mode::Checked(check::chosen_checks()?),
        };
        Ok(compiled::Library::open(library, move |function| {
            Ok(Arc::new(Kernel::new(function, bounds, mode.clone())?))
        }))
    }

    unsafe fn run(dispatch: &Dispatch, geometry: Geometry, stop: &AtomicBool) -> Result<()> {
        // SAFETY: the caller upholds the same contract.
        unsafe { dispatch::run(dispatch, geometry, stop) }
    }
}
