//! Kernels: their reflection, and the simple call.

use std::time::Duration;

use anymetal::reflect::{FunctionConstant, Parameter};
use anymetal::{Grid, Launch, internal};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::argument::argument;
use crate::convert::{python_module, size};
use crate::ctrl_c;
use crate::device::Device;
use crate::dtype::dtype_of;
use crate::error::{refuse, without_gil};
use crate::submission::Submission;

/// A kernel function. Calling it runs it, and returns when its results are visible.
///
///     kernel(*arguments, threads=n, group_size=None)   # exactly n threads
///     kernel(*arguments, groups=n, group_size=m)       # n whole threadgroups
///
/// Sizes are an int or up to three, x first. Arguments go in the order of `parameters`, or by name.
/// With `timeout=seconds`, a kernel that runs for longer is a KernelError.
#[pyclass(frozen, weakref, module = "anymetal")]
pub(crate) struct Kernel(pub(crate) anymetal::Kernel);

impl Kernel {
    fn launch(
        &self,
        positional: &Bound<'_, PyTuple>,
        keywords: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Launch<'static>> {
        let (mut threads, mut groups, mut group_size) = (None, None, None);
        let mut timeout = None;
        let mut named = Vec::new();
        for (name, value) in keywords.into_iter().flatten() {
            match name.extract()? {
                "threads" | "groups" | "group_size" | "timeout" | "options" if value.is_none() => {}
                "threads" => threads = Some(size(&value, "threads")?),
                "groups" => groups = Some(size(&value, "groups")?),
                "group_size" => group_size = Some(size(&value, "group_size")?),
                "timeout" => timeout = Some(seconds(&value)?),
                "options" => refuse!(
                    "the keyword `{name}` is reserved for the launch, which does not support it; \
                     give a parameter of that name by position"
                ),
                name => named.push((name.to_owned(), argument(&value)?)),
            }
        }
        let grid = match (threads, groups, group_size) {
            (Some(threads), None, None) => Grid::threads(threads),
            (Some(threads), None, Some(size)) => Grid::threads(threads).group_size(size),
            (None, Some(groups), Some(size)) => Grid::groups(groups, size),
            (None, Some(_), None) => refuse!("a launch with groups= needs a group_size= too"),
            (Some(_), Some(_), _) => refuse!("a launch takes threads= or groups=, not both"),
            (None, None, _) => refuse!("a launch needs threads=, or groups= and group_size="),
        };
        let mut launch = self.0.launch(grid);
        if let Some(timeout) = timeout {
            launch.timeout(timeout);
        }
        for object in positional.iter_borrowed() {
            launch.arg(argument(&object)?);
        }
        for (name, argument) in named {
            launch.named(name, argument);
        }
        Ok(launch)
    }
}

fn seconds(timeout: &Bound<'_, PyAny>) -> PyResult<Duration> {
    match timeout.extract::<f64>() {
        Ok(seconds) if seconds >= 0.0 => {
            Ok(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
        }
        _ => refuse!("a launch's timeout must be a number of seconds, not {timeout:?}"),
    }
}

#[pymethods]
impl Kernel {
    #[pyo3(signature = (*arguments, **keywords))]
    fn __call__(
        &self,
        arguments: &Bound<'_, PyTuple>,
        keywords: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<()> {
        let mut launch = self.launch(arguments, keywords)?;
        if internal::is_worth_watching(&launch) {
            return ctrl_c::stoppable(arguments.py(), || launch.run());
        }
        without_gil(arguments.py(), || launch.run())
    }

    /// As a call, but returns a Submission without waiting. The work keeps its arguments alive.
    #[pyo3(
        signature = (*arguments, **keywords),
        text_signature = "($self, /, *arguments, threads=None, groups=None, group_size=None, timeout=None, **named)"
    )]
    fn submit(
        &self,
        arguments: &Bound<'_, PyTuple>,
        keywords: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Submission> {
        let mut launch = self.launch(arguments, keywords)?;
        without_gil(arguments.py(), || launch.submit()).map(Submission::of_launch)
    }

    /// Generates its code now, without running it.
    ///
    /// Devices other than metal generate code for each threadgroup size. Given the arguments of a
    /// call, this prepares exactly that call; given none, a large one-dimensional grid.
    #[pyo3(
        signature = (*arguments, **keywords),
        text_signature = "($self, /, *arguments, threads=None, groups=None, group_size=None, timeout=None, **named)"
    )]
    fn prepare(
        &self,
        arguments: &Bound<'_, PyTuple>,
        keywords: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<()> {
        if arguments.is_empty() && keywords.is_none() {
            return without_gil(arguments.py(), || self.0.prepare());
        }
        let mut launch = self.launch(arguments, keywords)?;
        without_gil(arguments.py(), || launch.prepare())
    }

    /// Its name.
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    /// The device that it runs on.
    #[getter]
    fn device(&self) -> Device {
        Device(self.0.device().clone())
    }

    /// Its parameters in the order of positional arguments, without the built-ins.
    #[getter]
    fn parameters<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let record = |parameter: &Parameter| {
            let fields = (
                &parameter.name,
                parameter.index,
                &parameter.type_name,
                parameter.kind.name(),
                parameter.writable,
                dtype_of(py, &parameter.element)?,
                parameter.optional,
            );
            python_module!(py, "_records").call_method1("Parameter", fields)
        };
        self.0.parameters().iter().map(record).collect()
    }

    /// The function constants that it uses.
    #[getter]
    fn constants<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let record = |constant: &FunctionConstant| {
            let type_name = &constant.data_type.name;
            let fields = (&constant.name, constant.index, type_name, constant.required);
            python_module!(py, "_records").call_method1("Constant", fields)
        };
        self.0.constants().iter().map(record).collect()
    }

    /// Its largest threadgroup.
    #[getter]
    fn max_threads_per_group(&self, py: Python<'_>) -> PyResult<u32> {
        without_gil(py, || self.0.max_threads_per_group())
    }

    /// The number of threads in its SIMD-groups.
    #[getter]
    fn execution_width(&self, py: Python<'_>) -> PyResult<u32> {
        without_gil(py, || self.0.execution_width())
    }

    /// The bytes of threadgroup memory that it declares itself.
    #[getter]
    fn static_threadgroup_memory(&self, py: Python<'_>) -> PyResult<usize> {
        without_gil(py, || self.0.static_threadgroup_memory())
    }

    fn __repr__(&self) -> String {
        let declare = |parameter: &Parameter| format!("{} {}", parameter.type_name, parameter.name);
        let parameters: Vec<_> = self.0.parameters().iter().map(declare).collect();
        let (name, parameters, id) = (self.name(), parameters.join(", "), self.0.device().id());
        format!("<anymetal.Kernel {name}({parameters}) on {id}>")
    }
}
