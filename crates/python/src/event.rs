//! Events, by which queues and the host wait for each other.

use pyo3::prelude::*;

use crate::convert::unsigned;
use crate::error::without_gil;
use crate::submission::call_back;
use crate::wait::wait;

/// A counter that rises from zero. The host and command buffers can signal it and wait for it.
#[pyclass(frozen, module = "anymetal")]
pub(crate) struct Event(pub(crate) anymetal::Event);

#[pymethods]
impl Event {
    /// The highest value signalled so far.
    #[getter]
    fn value(&self) -> u64 {
        self.0.value()
    }

    /// Raises the value. A lower one does nothing.
    fn signal(&self, value: &Bound<'_, PyAny>) -> PyResult<()> {
        self.0.signal(unsigned(value, "value")?);
        Ok(())
    }

    /// Waits until the value is at least `value`. Returns False if `timeout` seconds pass first.
    #[pyo3(signature = (value, timeout=None))]
    fn wait(&self, value: &Bound<'_, PyAny>, timeout: Option<f64>) -> PyResult<bool> {
        let (py, value) = (value.py(), unsigned(value, "value")?);
        wait(py, timeout, |slice| Ok(self.0.wait_timeout(value, slice)))
    }

    /// Has `callback()` called on the thread of callbacks once the value is at least `value`.
    fn _on_reached(&self, value: &Bound<'_, PyAny>, callback: Py<PyAny>) -> PyResult<()> {
        let (py, value) = (value.py(), unsigned(value, "value")?);
        without_gil(py, || self.0.on_reached(value, || call_back(callback, ())))
    }

    fn __repr__(&self) -> String {
        format!("<anymetal.Event at {}>", self.value())
    }
}
