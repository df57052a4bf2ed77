//! Devices: finding them, their facts, and what they make.

use std::borrow::Cow;
use std::path::PathBuf;

use anymetal::Storage;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyTuple};

use crate::buffer::{Buffer, STORAGES};
use crate::commands::CommandQueue;
use crate::convert::{self, choice, class_name, python_module};
use crate::error::{refuse, without_gil};
use crate::event::Event;
use crate::library::Library;
use crate::sampler::Sampler;
use crate::texture::Texture;

/// Every device that is present, best first.
#[pyfunction]
pub(crate) fn devices(py: Python<'_>) -> PyResult<Vec<Device>> {
    let all = without_gil(py, || Ok(anymetal::Device::all()))?;
    Ok(all.into_iter().map(Device).collect())
}

/// The device with an id such as "metal", "cuda", "cuda:1" or "cpu".
///
/// The default is the one that ANYMETAL_DEVICE names, or else the first present of metal, cuda and
/// cpu. An absent device raises DeviceError.
#[pyfunction]
#[pyo3(signature = (id=None))]
pub(crate) fn device(py: Python<'_>, id: Option<&str>) -> PyResult<Device> {
    let open = || id.map_or_else(anymetal::Device::system_default, anymetal::Device::open);
    without_gil(py, open).map(Device)
}

/// A processor that runs kernels. Get one from `device` or `devices`.
#[pyclass(frozen, eq, module = "anymetal")]
#[derive(PartialEq)]
pub(crate) struct Device(pub(crate) anymetal::Device);

#[pymethods]
impl Device {
    /// The id that `anymetal.device` takes.
    #[getter]
    fn id(&self) -> &str {
        self.0.id()
    }

    /// The hardware's name.
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    /// What it can take.
    #[getter]
    fn limits<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let limits = self.0.limits();
        let fields = (
            limits.max_threads_per_group,
            <(_, _, _)>::from(limits.max_group_size),
            limits.max_threadgroup_memory,
            limits.max_buffer_length,
            limits.max_inline_bytes,
            limits.max_buffers,
            limits.constant_offset_alignment,
            limits.execution_width,
        );
        python_module!(py, "_records").call_method1("Limits", fields)
    }

    /// Whether it is the frugal one of a machine's GPUs.
    #[getter]
    fn low_power(&self) -> bool {
        self.0.is_low_power()
    }

    /// Whether it drives no display.
    #[getter]
    fn headless(&self) -> bool {
        self.0.is_headless()
    }

    /// Whether it can be unplugged.
    #[getter]
    fn removable(&self) -> bool {
        self.0.is_removable()
    }

    /// Whether it shares the host's memory.
    #[getter]
    fn unified_memory(&self) -> bool {
        self.0.has_unified_memory()
    }

    /// A number that tells it from the machine's other devices, the same in every process.
    #[getter]
    fn registry_id(&self) -> u64 {
        self.0.registry_id()
    }

    /// Compiles Metal source to a Library, or raises CompileError. Each of the compiler's warnings
    /// is a CompileWarning.
    ///
    /// `defines` maps macro names to text or numbers. `math` is "fast", "relaxed" or "safe".
    /// `bounds` says what follows a write out of bounds: "raise" drops it and raises KernelError,
    /// "ignore" drops it, and "unchecked" lets it corrupt memory. The metal device checks nothing.
    /// With `strict`, source that Apple's compiler would refuse is an error instead of a warning.
    #[pyo3(
        signature = (source, **options),
        text_signature = "($self, source, *, defines=None, include_dirs=(), math='fast', \
                          bounds='raise', language_version=None, strict=False)"
    )]
    fn compile(
        &self,
        source: &Bound<'_, PyAny>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Library> {
        let Ok(text) = source.extract::<&str>() else {
            let class = class_name(source);
            refuse!("source must be a str of valid Unicode, not {class}; `load` reads a file");
        };
        Library::make("compile", source, options, |options| {
            self.0.compile_with(text, options)
        })
    }

    /// As `compile`, for a .metal file. It also opens a .metallib file.
    ///
    /// Given a list of files, or a folder, it links them into one library as Xcode does.
    #[pyo3(
        signature = (path, **options),
        text_signature = "($self, path, *, defines=None, include_dirs=(), math='fast', \
                          bounds='raise', language_version=None, strict=False)"
    )]
    fn load(
        &self,
        py: Python<'_>,
        path: &Bound<'_, PyAny>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Library> {
        if path.is_instance_of::<PyList>() || path.is_instance_of::<PyTuple>() {
            let paths = path.try_iter()?.map(|it| convert::path(&it?, "path"));
            let paths = paths.collect::<PyResult<Vec<_>>>()?;
            return Library::make("load", path, options, |options| {
                self.0.load_all_with(paths, options)
            });
        }
        let path = convert::path(path, "path")?;
        let absolute = std::path::absolute(&path)
            .unwrap_or_default()
            .into_pyobject(py)?;
        Library::make("load", &absolute, options, |options| {
            self.0.load_with(path, options)
        })
    }

    /// As `load`, given the file's absolute path and its text. Pickles name this method.
    #[pyo3(signature = (file, **options))]
    fn _compile_file(
        &self,
        file: &Bound<'_, PyAny>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Library> {
        let (path, text): (PathBuf, String) = file.extract()?;
        Library::make("_compile_file", file, options, |options| {
            anymetal::internal::compile_as(&self.0, &text, &path, options, &[])
        })
    }

    /// As `compile`. What the source uses but does not define is taken from `others`.
    #[pyo3(signature = (source, others, **options))]
    fn _compile_with(
        &self,
        source: &Bound<'_, PyAny>,
        others: Vec<Bound<'_, Library>>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Library> {
        let text: String = source.extract()?;
        let others = Vec::from_iter(others.iter().map(|it| it.get().inner().clone()));
        Library::make("compile", source, options, |options| {
            anymetal::internal::compile_with(&self.0, &text, options, &others)
        })
    }

    /// As `_compile_file`, for a list of files. Pickles name this method.
    #[pyo3(signature = (files, **options))]
    fn _link_files(
        &self,
        files: &Bound<'_, PyAny>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Library> {
        let sources: Vec<(PathBuf, String)> = files.extract()?;
        Library::make("_link_files", files, options, |options| {
            anymetal::internal::link_as(&self.0, &sources, options)
        })
    }

    /// Opens the contents of a .metallib file. Of the options, only `bounds` applies.
    #[pyo3(signature = (data, **options))]
    fn load_bytes(
        &self,
        py: Python<'_>,
        data: Cow<'_, [u8]>,
        options: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Library> {
        let bytes = PyBytes::new(py, &data);
        Library::make("load_bytes", &bytes, options, |options| {
            self.0.load_bytes(&data, options)
        })
    }

    /// A Buffer with a copy of `data`.
    ///
    /// An array keeps its dtype; Python's numbers become float32 or int32. `storage` is "shared",
    /// "managed" or "private".
    #[pyo3(
        signature = (data, dtype=None, *, storage=None),
        text_signature = "($self, data, dtype=None, *, storage='shared')"
    )]
    fn array(
        &self,
        data: &Bound<'_, PyAny>,
        dtype: Option<&Bound<'_, PyAny>>,
        storage: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Buffer> {
        Buffer::copy_of(&self.0, data, dtype, storage_named(storage)?)
    }

    /// A Buffer of zeros, float32 unless `dtype` is given.
    #[pyo3(
        signature = (shape, dtype=None, *, storage=None),
        text_signature = "($self, shape, dtype=None, *, storage='shared')"
    )]
    fn zeros(
        &self,
        shape: &Bound<'_, PyAny>,
        dtype: Option<&Bound<'_, PyAny>>,
        storage: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Buffer> {
        let storage = storage_named(storage)?;
        Buffer::allocate(|length| self.0.zeros_in(length, storage), shape, dtype)
    }

    /// As `zeros`, with no promise about the contents.
    #[pyo3(
        signature = (shape, dtype=None, *, storage=None),
        text_signature = "($self, shape, dtype=None, *, storage='shared')"
    )]
    fn empty(
        &self,
        shape: &Bound<'_, PyAny>,
        dtype: Option<&Bound<'_, PyAny>>,
        storage: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Buffer> {
        let storage = storage_named(storage)?;
        Buffer::allocate(|length| self.0.empty_in(length, storage), shape, dtype)
    }

    /// A shared Buffer in the memory of `data`, which must be contiguous and writable.
    ///
    /// The buffer keeps `data` alive, and `data` acts as a view of the buffer.
    fn wrap(&self, data: &Bound<'_, PyAny>) -> PyResult<Buffer> {
        Buffer::wrapping(&self.0, data)
    }

    /// A Texture with a copy of `data`, whose axes are any layers, faces or depth, the height, the
    /// width and any channels.
    ///
    /// `kind` is a name such as "2d_array" or "cube", and `format` one such as "rgba8unorm" or
    /// "depth32float". Either is inferred from the array if it is left out. `mipmaps` is True to
    /// generate the other levels, or a list with an array for each.
    #[pyo3(
        signature = (data, format=None, *, kind=None, mipmaps=None),
        text_signature = "($self, data, format=None, *, kind=None, mipmaps=False)"
    )]
    fn texture(
        &self,
        data: &Bound<'_, PyAny>,
        format: Option<&Bound<'_, PyAny>>,
        kind: Option<&Bound<'_, PyAny>>,
        mipmaps: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Texture> {
        Texture::copy_of(&self.0, data, format, kind, mipmaps)
    }

    /// A Sampler, with Metal's names for its options.
    ///
    /// `filter` is "nearest" or "linear", and `min_filter` and `mag_filter` override it. `address`
    /// is one mode, such as "repeat", or one for each axis. `coord` is "normalized" or "pixel".
    /// `mip_filter` is "none", "nearest" or "linear", and `compare_func` a test such as "less".
    #[pyo3(
        signature = (**options),
        text_signature = "($self, *, filter='nearest', address='clamp_to_edge', coord='normalized', \
                          border_color='transparent_black', min_filter=None, mag_filter=None, \
                          mip_filter='none', compare_func='never', max_anisotropy=1, \
                          reduction='weighted_average', lod_clamp=(0, 16), lod_bias=0)"
    )]
    fn sampler(&self, py: Python<'_>, options: Option<&Bound<'_, PyDict>>) -> PyResult<Sampler> {
        Sampler::new(py, &self.0, options)
    }

    /// A new queue for command buffers.
    fn command_queue(&self, py: Python<'_>) -> PyResult<CommandQueue> {
        without_gil(py, || self.0.command_queue()).map(CommandQueue)
    }

    /// A new Event, whose value is zero.
    fn event(&self) -> Event {
        Event(self.0.event())
    }

    fn __hash__(&self) -> u64 {
        self.0.registry_id()
    }

    /// Stops the running kernel and all other work committed so far, which fail with KernelError.
    ///
    /// On cuda and metal, where a kernel cannot be stopped, it does nothing.
    fn interrupt(&self) {
        self.0.interrupt();
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (&str,))> {
        Ok((py.import("anymetal")?.getattr("device")?, (self.id(),)))
    }

    fn __repr__(&self) -> String {
        format!("<anymetal.Device {}: {}>", self.id(), self.name())
    }
}

fn storage_named(name: Option<&Bound<'_, PyAny>>) -> PyResult<Storage> {
    name.map_or(Ok(Storage::Shared), |name| {
        choice(name, "storage", &STORAGES)
    })
}
