//! Waits in a way that other threads can run through and Ctrl-C can end, along with the work.

use std::time::{Duration, Instant};

use anymetal::internal::{self, cancellation::POLL_INTERVAL};
use pyo3::prelude::*;

use crate::error::{refuse, without_gil};

/// Repeats `wait_at_most` until it returns true or `timeout` seconds have passed, and tells which.
pub(crate) fn wait(
    py: Python<'_>,
    timeout: Option<f64>,
    wait_at_most: impl Fn(Duration) -> anymetal::Result<bool> + Sync,
) -> PyResult<bool> {
    let seconds = timeout.unwrap_or(f64::INFINITY);
    if seconds.is_nan() || seconds < 0.0 {
        refuse!("timeout must be None or at least 0 seconds, not {seconds}");
    }
    let timeout = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
    let start = Instant::now();
    loop {
        let left = timeout.saturating_sub(start.elapsed());
        if without_gil(py, || wait_at_most(left.min(POLL_INTERVAL)))? {
            return Ok(true);
        }
        if left <= POLL_INTERVAL {
            return Ok(false);
        }
        py.check_signals()
            .inspect_err(|_| internal::interrupt_all())?;
    }
}
