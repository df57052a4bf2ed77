//! The compute and blit encoders, as context managers.

mod blit;
mod compute;

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;

pub(crate) use blit::BlitEncoder;
pub(crate) use compute::ComputeEncoder;

use crate::error::{refuse, without_gil};

/// Holds an encoder, or `None` once Python has ended it. The lock is taken only without the GIL,
/// so the two cannot deadlock.
struct EncoderCell<E>(Mutex<Option<E>>);

impl<E: Send> EncoderCell<E> {
    fn new(encoder: E) -> Self {
        Self(Mutex::new(Some(encoder)))
    }

    fn encode<T: Send>(
        &self,
        py: Python<'_>,
        command: impl FnOnce(&mut E) -> anymetal::Result<T> + Send,
    ) -> PyResult<T> {
        let outcome = without_gil(py, || {
            let mut encoder = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            encoder.as_mut().map(command).transpose()
        });
        match outcome? {
            Some(result) => Ok(result),
            None => refuse!("the encoder has ended; open another on the command buffer"),
        }
    }

    fn end(&self, py: Python<'_>) {
        crate::exit::protect_thread();
        py.detach(|| *self.0.lock().unwrap_or_else(PoisonError::into_inner) = None);
    }
}
