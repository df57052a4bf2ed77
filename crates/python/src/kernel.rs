//! Kernels: their reflection, and the simple call.

use std::sync::Arc;
use std::time::Duration;

use anymetal::internal::{self, Observation};
use anymetal::reflect::{FunctionConstant, Parameter};
use anymetal::{Grid, Launch};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::argument::argument;
use crate::convert::{python_module, size};
use crate::ctrl_c;
use crate::device::Device;
use crate::dtype::dtype_of;
use crate::error::{refuse, without_gil};
use crate::exit::protect_thread;
use crate::library::Origin;
use crate::observation::{Records, records};
use crate::submission::Submission;

/// A kernel function. Calling it runs it, and returns when its results are visible.
///
///     kernel(*arguments, threads=n, group_size=None)   # exactly n threads
///     kernel(*arguments, groups=n, group_size=m)       # n whole threadgroups
///
/// Sizes are an int or up to three, x first. Arguments go in the order of `parameters`, or by name.
/// With `timeout=seconds`, a kernel that runs for longer is a KernelError.
#[pyclass(frozen, weakref, module = "anymetal")]
pub(crate) struct Kernel {
    pub(crate) inner: anymetal::Kernel,
    pub(crate) origin: Arc<Origin>,
    pub(crate) constant_values: Py<PyDict>,
}

impl Kernel {
    fn launch(
        &self,
        positional: &Bound<'_, PyTuple>,
        keywords: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Launch<'static>> {
        protect_thread();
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
                    "the keyword `{name}` is reserved, and only `benchmark`, `autotune` and `trace` \
                     take it; give a parameter of that name by position"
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
            (None, None, _) => {
                let is_unknown = |name: &&String| {
                    (self.inner.parameters().iter()).all(|parameter| parameter.name != **name)
                };
                let unknown = named.iter().map(|(name, _)| name).find(is_unknown);
                let unknown = unknown.map_or_else(String::new, |name| format!(", not {name}="));
                refuse!("a launch needs threads=, or groups= and group_size={unknown}")
            }
        };
        let mut launch = self.inner.launch(grid);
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

/// Calls a method that is written in Python, as a function of this module.
fn delegate<'py>(
    module: &Bound<'py, PyModule>,
    function: &str,
    kernel: &Bound<'py, Kernel>,
    arguments: &Bound<'py, PyTuple>,
    keywords: Option<Bound<'py, PyDict>>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = kernel.py();
    let keywords = keywords.unwrap_or_else(|| PyDict::new(py));
    module.call_method1(function, (kernel, arguments, keywords))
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
            return ctrl_c::interruptible(arguments.py(), || launch.run());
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
            return without_gil(arguments.py(), || self.inner.prepare());
        }
        let mut launch = self.launch(arguments, keywords)?;
        without_gil(arguments.py(), || launch.prepare())
    }

    /// Times it on the device, with the arguments of a call, and returns a Timing.
    ///
    /// It runs on copies, so the arguments stay as they are. `options={"runs": 10}` says how often.
    #[pyo3(signature = (*arguments, **keywords))]
    fn benchmark<'py>(
        this: &Bound<'py, Self>,
        arguments: &Bound<'py, PyTuple>,
        keywords: Option<Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        delegate(
            python_module!(this.py(), "_tuning"),
            "benchmark",
            this,
            arguments,
            keywords,
        )
    }

    /// Finds its fastest group size and function constants for a call, and returns a Tuning.
    ///
    /// It runs on copies, and passes over a choice whose results differ from the first's. `options`
    /// may have "group_sizes", a list; "constants", with a list of values for each name; "runs";
    /// and "tolerance", a share of the largest result.
    #[pyo3(signature = (*arguments, **keywords))]
    fn autotune<'py>(
        this: &Bound<'py, Self>,
        arguments: &Bound<'py, PyTuple>,
        keywords: Option<Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        delegate(
            python_module!(this.py(), "_tuning"),
            "autotune",
            this,
            arguments,
            keywords,
        )
    }

    /// Runs a call on the interpreter, and returns an Analysis of what each source line did.
    ///
    /// It runs on copies, so the arguments stay as they are.
    #[pyo3(signature = (*arguments, **keywords))]
    fn analyze<'py>(
        this: &Bound<'py, Self>,
        arguments: &Bound<'py, PyTuple>,
        keywords: Option<Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        delegate(
            python_module!(this.py(), "_analysis"),
            "analyze",
            this,
            arguments,
            keywords,
        )
    }

    /// Runs one threadgroup of a call on the interpreter, and returns a Trace of one of its threads.
    ///
    /// It runs on copies. `options` may have "thread", a position in the grid, and "limit", the
    /// most steps to record.
    #[pyo3(signature = (*arguments, **keywords))]
    fn trace<'py>(
        this: &Bound<'py, Self>,
        arguments: &Bound<'py, PyTuple>,
        keywords: Option<Bound<'py, PyDict>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        delegate(
            python_module!(this.py(), "_tracing"),
            "trace",
            this,
            arguments,
            keywords,
        )
    }

    /// Runs a call on the interpreter, with a profile, or else the trace of a thread up to a limit.
    fn _observe<'py>(
        &self,
        arguments: &Bound<'py, PyTuple>,
        keywords: &Bound<'py, PyDict>,
        trace: Option<([u32; 3], usize)>,
    ) -> PyResult<Records<'py>> {
        let observation = trace.map_or(Observation::Profile, |(thread, limit)| {
            Observation::Trace { thread, limit }
        });
        let mut launch = self.launch(arguments, Some(keywords))?;
        let mut observed = None;
        let run = || launch.observe(observation).map(|it| observed = it);
        ctrl_c::interruptible(arguments.py(), run)?;
        match observed {
            Some(observed) => records(arguments.py(), observed),
            None => refuse!("the grid is empty, so there is nothing to see"),
        }
    }

    /// The same kernel, with these function constants beside or instead of its own.
    fn _with_constants(&self, constants: &Bound<'_, PyDict>) -> PyResult<Self> {
        let all = self.constant_values.bind(constants.py()).copy()?;
        all.update(constants.as_mapping())?;
        self.origin.kernel(self.name(), all)
    }

    fn __reduce__<'py>(
        &self,
        py: Python<'py>,
    ) -> PyResult<(Bound<'py, PyAny>, Bound<'py, PyTuple>)> {
        let parts = (
            self.origin.serialize_recipe(py)?,
            self.name(),
            &self.constant_values,
        );
        Ok((
            python_module!(py, "_pickling").getattr("rebuild_kernel")?,
            parts.into_pyobject(py)?,
        ))
    }

    /// Its name.
    #[getter]
    fn name(&self) -> &str {
        self.inner.name()
    }

    /// The device that it runs on.
    #[getter]
    fn device(&self) -> Device {
        Device(self.inner.device().clone())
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
        self.inner.parameters().iter().map(record).collect()
    }

    /// The function constants that it uses.
    #[getter]
    fn constants<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let record = |constant: &FunctionConstant| {
            let type_name = &constant.data_type.name;
            let fields = (&constant.name, constant.index, type_name, constant.required);
            python_module!(py, "_records").call_method1("Constant", fields)
        };
        self.inner.constants().iter().map(record).collect()
    }

    /// Its largest threadgroup.
    #[getter]
    fn max_threads_per_group(&self, py: Python<'_>) -> PyResult<u32> {
        without_gil(py, || self.inner.max_threads_per_group())
    }

    /// The number of threads in its SIMD-groups.
    #[getter]
    fn execution_width(&self, py: Python<'_>) -> PyResult<u32> {
        without_gil(py, || self.inner.execution_width())
    }

    /// The bytes of threadgroup memory that it declares itself.
    #[getter]
    fn static_threadgroup_memory(&self, py: Python<'_>) -> PyResult<usize> {
        without_gil(py, || self.inner.static_threadgroup_memory())
    }

    fn __repr__(&self) -> String {
        let declare = |parameter: &Parameter| format!("{} {}", parameter.type_name, parameter.name);
        let parameters: Vec<_> = self.inner.parameters().iter().map(declare).collect();
        let (name, parameters, id) = (self.name(), parameters.join(", "), self.inner.device().id());
        format!("<anymetal.Kernel {name}({parameters}) on {id}>")
    }
}
