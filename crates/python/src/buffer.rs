//! Buffers with a shape and a dtype, and NumPy's views of them.

use std::ffi::c_int;
use std::ptr;
use std::sync::{Mutex, PoisonError};

use anymetal::dynamic::{ElementType, HostView, Pointer};
use anymetal::ops::{Array, Binary, Unary};
use anymetal::{Argument, Storage, internal};
use numpy::{PyArrayDescr, PyArrayDescrMethods, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::{PyBufferError, PyTypeError};
use pyo3::ffi;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyTuple};

use crate::array::{contiguous_bytes, import_array, memory_of, write_into};
use crate::convert::{index, python_module};
use crate::device::Device;
use crate::dtype::{element_type, ends_in_padding, named_dtype, scalar_dtype};
use crate::error::{OrRaise, check_status, refuse, without_gil};
use crate::ops::{self, Object};
use crate::texture::Texture;

pub(crate) const STORAGES: [(&str, Storage); 3] = [
    ("shared", Storage::Shared),
    ("managed", Storage::Managed),
    ("private", Storage::Private),
];

pub(crate) fn storage_name(storage: Storage) -> &'static str {
    let entry = STORAGES.into_iter().find(|&(_, each)| each == storage);
    entry.expect("each storage mode has a name").0
}

/// A contiguous array in memory that kernels reach directly.
///
/// Make one with `array`, `zeros` or `empty`. Views and slices share its memory.
#[pyclass(frozen, weakref, module = "anymetal")]
pub(crate) struct Buffer {
    pub(crate) bytes: anymetal::Buffer,
    layout: Layout,
    /// Why the buffer protocol last failed. NumPy discards that error and goes on to `__array__`.
    export_error: Mutex<Option<PyErr>>,
}

struct Layout {
    shape: Vec<usize>,
    dtype: Py<PyArrayDescr>,
    element: ElementType,
}

/// The object on which NumPy's views are based.
#[pyclass(frozen, module = "anymetal._native")]
struct HostMemory(HostView);

impl Layout {
    fn new(shape: Vec<usize>, dtype: Bound<'_, PyArrayDescr>) -> PyResult<Self> {
        Ok(Self {
            shape,
            element: element_type(&dtype)?,
            dtype: dtype.unbind(),
        })
    }

    fn of(array: &Bound<'_, PyUntypedArray>) -> PyResult<Self> {
        Self::new(array.shape().to_vec(), array.dtype())
    }

    /// From the pair of shape and dtype that the functions of `_arrays` return.
    fn from_pair(pair: &Bound<'_, PyAny>) -> PyResult<Self> {
        let (shape, dtype) = pair.extract()?;
        Self::new(shape, dtype)
    }

    fn size(&self) -> usize {
        self.shape.iter().copied().fold(1, usize::saturating_mul)
    }

    fn nbytes(&self) -> usize {
        self.size().saturating_mul(self.element.size())
    }
}

impl Buffer {
    pub(crate) fn allocate(
        allocate: impl Send + FnOnce(usize) -> anymetal::Result<anymetal::Buffer>,
        shape: &Bound<'_, PyAny>,
        dtype: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let py = shape.py();
        let pair = python_module!(py, "_arrays").call_method1("layout", (shape, dtype))?;
        let layout = Layout::from_pair(&pair)?;
        let bytes = without_gil(py, || allocate(layout.nbytes()))?;
        Ok(Self::new(bytes, layout))
    }

    pub(crate) fn copy_of(
        device: &anymetal::Device,
        data: &Bound<'_, PyAny>,
        dtype: Option<&Bound<'_, PyAny>>,
        storage: Storage,
    ) -> PyResult<Self> {
        let py = data.py();
        let data = import_array(data)?.map_or_else(|| data.clone(), |(array, _)| array);
        let array = python_module!(py, "_arrays").call_method1("contiguous", (data, dtype))?;
        let array = array.cast::<PyUntypedArray>()?;
        let (layout, contents) = (Layout::of(array)?, contiguous_bytes(array));
        let bytes = without_gil(py, || device.buffer_in(contents, storage))?;
        Ok(Self::new(bytes, layout))
    }

    pub(crate) fn wrapping(device: &anymetal::Device, data: &Bound<'_, PyAny>) -> PyResult<Self> {
        let py = data.py();
        let (data, is_writable) = import_array(data)?.unwrap_or_else(|| (data.clone(), true));
        if let Ok(buffer) = data.cast::<Self>().map(Bound::get)
            && is_writable
            && internal::is_lent(&buffer.bytes)
        {
            if buffer.bytes.device() != device {
                refuse!(
                    "the array is on `{}`, not `{}`; `array` makes a copy",
                    buffer.bytes.device().id(),
                    device.id()
                );
            }
            return buffer.view(py, buffer.dtype().bind(py));
        }
        let array = python_module!(py, "_arrays").call_method1("view", (data,))?;
        let array = array.cast_into::<PyUntypedArray>()?;
        let layout = Layout::of(&array)?;
        let (start, is_writable) = memory_of(&array);
        if !array.is_c_contiguous() {
            refuse!("only contiguous memory can be wrapped; `array` makes a copy");
        }
        if !is_writable {
            refuse!("read-only memory cannot be wrapped; `array` makes a copy");
        }
        let (address, length, owner) = (start.expose_provenance(), layout.nbytes(), array.unbind());
        // SAFETY: the array owns that many writable bytes, and Python holds no Rust references.
        let wrap =
            || unsafe { device.wrap_raw(ptr::with_exposed_provenance_mut(address), length, owner) };
        Ok(Self::new(without_gil(py, wrap)?, layout))
    }

    pub(crate) fn argument(&self) -> Argument<'static> {
        self.pointer().into()
    }

    pub(crate) fn pointer(&self) -> Pointer {
        Pointer::shaped(&self.bytes, self.layout.element.clone(), &self.layout.shape)
    }

    pub(crate) fn array(&self, py: Python<'_>) -> PyResult<Array> {
        Array::from_bytes(&self.bytes, &self.layout.element, &self.layout.shape).or_raise(py)
    }

    pub(crate) fn of_array(py: Python<'_>, array: &Array) -> PyResult<Self> {
        let layout = Layout::new(array.shape().to_vec(), scalar_dtype(py, array.scalar())?)?;
        Ok(Self::new(array.bytes().clone(), layout))
    }

    pub(crate) fn of_bytes(py: Python<'_>, bytes: anymetal::Buffer) -> PyResult<Self> {
        let layout = Layout::new(vec![bytes.len()], numpy::dtype::<u8>(py))?;
        Ok(Self::new(bytes, layout))
    }

    fn new(bytes: anymetal::Buffer, layout: Layout) -> Self {
        Self {
            bytes,
            layout,
            export_error: Mutex::default(),
        }
    }

    /// The elements of `layout`, from `offset` bytes on.
    fn part(&self, py: Python<'_>, offset: usize, layout: Layout) -> PyResult<Self> {
        let bytes = self.bytes.slice(offset..offset + layout.nbytes());
        Ok(Self::new(bytes.or_raise(py)?, layout))
    }

    fn replace_export_error(&self, error: Option<PyErr>) -> Option<PyErr> {
        let slot = self.export_error.lock();
        std::mem::replace(&mut slot.unwrap_or_else(PoisonError::into_inner), error)
    }
}

#[pymethods]
impl Buffer {
    /// A "2d" or "buffer" Texture whose texels are this buffer's memory. Its shape, `format` and
    /// `kind` mean what they do for `Device.texture`.
    #[pyo3(signature = (format=None, *, kind=None))]
    fn as_texture(
        &self,
        py: Python<'_>,
        format: Option<&Bound<'_, PyAny>>,
        kind: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Texture> {
        let Layout { shape, element, .. } = &self.layout;
        Texture::over(py, (&self.bytes, element, shape), format, kind)
    }

    /// The length of each axis.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.layout.shape)
    }

    /// The number of axes.
    #[getter]
    fn ndim(&self) -> usize {
        self.layout.shape.len()
    }

    /// The number of elements.
    #[getter]
    fn size(&self) -> usize {
        self.layout.size()
    }

    /// The NumPy type of its elements.
    #[getter]
    fn dtype(&self) -> &Py<PyArrayDescr> {
        &self.layout.dtype
    }

    /// Its size in bytes.
    #[getter]
    fn nbytes(&self) -> usize {
        self.bytes.len()
    }

    /// "shared", "managed" or "private".
    #[getter]
    fn storage(&self) -> &'static str {
        storage_name(self.bytes.storage())
    }

    /// Where kernels find its first byte. To follow a pointer that holds it, a dispatch needs the
    /// encoder's `use_buffer`.
    #[getter]
    fn address(&self) -> u64 {
        self.bytes.address()
    }

    /// The device that it belongs to.
    #[getter]
    fn device(&self) -> Device {
        Device(self.bytes.device().clone())
    }

    /// Waits for pending work, and returns a live, writable view that keeps the memory alive.
    ///
    /// On `cuda`, each launch that uses the buffer pays for copies while a view lives. If another
    /// library shares the buffer there, this is a read-only copy instead.
    fn numpy<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        if internal::is_lent(&self.bytes) {
            let copy = PyBytes::new(py, &without_gil(py, || self.bytes.to_vec())?);
            return py
                .get_type::<PyUntypedArray>()
                .call1((&self.layout.shape, self.dtype(), copy));
        }
        let memory = HostMemory(without_gil(py, || self.bytes.host_view())?);
        let arguments = (&self.layout.shape, self.dtype(), memory);
        py.get_type::<PyUntypedArray>().call1(arguments)
    }

    /// Its bytes, as Metal's `contents` gives them.
    fn _contents<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let memory = HostMemory(without_gil(py, || anymetal::mtl::contents(&self.bytes))?);
        let arguments = (self.bytes.len(), "uint8", memory);
        py.get_type::<PyUntypedArray>().call1(arguments)
    }

    /// The same memory as elements of `dtype`. The last axis grows or shrinks to fit.
    fn view(&self, py: Python<'_>, dtype: &Bound<'_, PyAny>) -> PyResult<Self> {
        let arguments = (self.shape(py)?, self.dtype(), dtype);
        let pair = python_module!(py, "_arrays").call_method1("reinterpret", arguments)?;
        self.part(py, 0, Layout::from_pair(&pair)?)
    }

    /// The same memory with another shape. One length may be -1, and is then worked out.
    #[pyo3(signature = (*shape))]
    fn reshape(&self, py: Python<'_>, shape: &Bound<'_, PyTuple>) -> PyResult<Self> {
        let arguments = (self.shape(py)?, shape);
        let shape = python_module!(py, "_arrays").call_method1("reshape", arguments)?;
        let dtype = self.dtype().bind(py).clone();
        self.part(py, 0, Layout::new(shape.extract()?, dtype)?)
    }

    /// A new buffer with the same contents, copied on the device. `storage` defaults to this one's.
    #[pyo3(signature = (*, storage=None))]
    fn copy<'py>(this: &Bound<'py, Self>, storage: Option<&Object<'py>>) -> PyResult<Object<'py>> {
        python_module!(this.py(), "_copying").call_method1("copy", (this, storage))
    }

    /// Copies its bytes to a contiguous array, with no view of the rest of its allocation.
    fn _read(&self, destination: &Bound<'_, PyUntypedArray>) -> PyResult<()> {
        write_into(destination, |bytes| self.bytes.copy_to(bytes))
    }

    /// The reverse of `_read`.
    fn _write(&self, source: &Bound<'_, PyUntypedArray>) -> PyResult<()> {
        let bytes = contiguous_bytes(source);
        without_gil(source.py(), || self.bytes.copy_from(bytes))
    }

    /// If `other` has a byte in common with it, how many bytes later that starts.
    fn _offset_if_overlapping(&self, other: &Self) -> Option<isize> {
        internal::offset_if_overlapping(&self.bytes, &other.bytes)
    }

    /// Whether it starts at a multiple of `alignment` bytes.
    fn _is_aligned(&self, alignment: usize) -> bool {
        internal::is_aligned(&self.bytes, alignment)
    }

    /// The `length` bytes from `offset` on. Unlike a slice, it is refused rather than cut to fit.
    fn _byte_range(&self, offset: &Object<'_>, length: &Object<'_>) -> PyResult<Self> {
        let py = offset.py();
        let (offset, length) = (index(offset, "the offset")?, index(length, "the length")?);
        Self::of_bytes(py, self.bytes.byte_range(offset, length).or_raise(py)?)
    }

    /// A copy converted to `dtype`. Floats become integers by truncating and clamping.
    fn astype<'py>(this: &Bound<'py, Self>, dtype: &Object<'py>) -> PyResult<Object<'py>> {
        ops::_cast(this, dtype, None)
    }

    fn __add__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<Object<'py>> {
        ops::operator(Binary::Add, this, other)
    }

    fn __radd__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<Object<'py>> {
        ops::operator(Binary::Add, other, this)
    }

    fn __iadd__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<()> {
        ops::in_place(Binary::Add, this, other)
    }

    fn __sub__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<Object<'py>> {
        ops::operator(Binary::Subtract, this, other)
    }

    fn __rsub__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<Object<'py>> {
        ops::operator(Binary::Subtract, other, this)
    }

    fn __isub__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<()> {
        ops::in_place(Binary::Subtract, this, other)
    }

    fn __mul__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<Object<'py>> {
        ops::operator(Binary::Multiply, this, other)
    }

    fn __rmul__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<Object<'py>> {
        ops::operator(Binary::Multiply, other, this)
    }

    fn __imul__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<()> {
        ops::in_place(Binary::Multiply, this, other)
    }

    fn __truediv__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<Object<'py>> {
        ops::operator(Binary::Divide, this, other)
    }

    fn __rtruediv__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<Object<'py>> {
        ops::operator(Binary::Divide, other, this)
    }

    fn __itruediv__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<()> {
        ops::in_place(Binary::Divide, this, other)
    }

    fn __neg__<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        ops::unary(Unary::Negate, this, None)
    }

    fn __matmul__<'py>(this: &Bound<'py, Self>, other: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        ops::_matmul(this, other, None)
    }

    fn __imatmul__<'py>(this: &Bound<'py, Self>, other: &Object<'py>) -> PyResult<()> {
        ops::_matmul(this, other, Some(this)).map(drop)
    }

    /// Above that of NumPy's scalars, which then leave `scalar * buffer` to the buffer, and below
    /// that of its arrays.
    #[classattr]
    fn __array_priority__() -> f64 {
        -1.0
    }

    fn __getitem__(&self, py: Python<'_>, key: &Bound<'_, PyAny>) -> PyResult<Self> {
        let part = python_module!(py, "_arrays").call_method1("select", (self.shape(py)?, key))?;
        let (first, shape): (usize, _) = part.extract()?;
        let dtype = self.dtype().bind(py);
        self.part(
            py,
            first * dtype.itemsize(),
            Layout::new(shape, dtype.clone())?,
        )
    }

    fn __setitem__(this: &Bound<'_, Self>, key: &Object<'_>, value: &Object<'_>) -> PyResult<()> {
        python_module!(this.py(), "_copying").call_method1("assign", (this, key, value))?;
        Ok(())
    }

    fn __delitem__(&self, _key: &Object<'_>) -> PyResult<()> {
        Err(PyTypeError::new_err(
            "a buffer's elements cannot be deleted",
        ))
    }

    fn __len__(&self) -> PyResult<usize> {
        let no_axes = || PyTypeError::new_err("a buffer without axes has no len()");
        self.layout.shape.first().copied().ok_or_else(no_axes)
    }

    // Without these two, Python would read the buffer's bytes as the digits of a number.
    fn __float__<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        on_host(this)?.call_method0("__float__")
    }

    fn __int__<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        on_host(this)?.call_method0("__int__")
    }

    #[pyo3(signature = (dtype=None, copy=None))]
    fn __array__<'py>(
        &self,
        py: Python<'py>,
        dtype: Option<&Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if let Some(error) = self.replace_export_error(None) {
            return Err(error);
        }
        let view = self.numpy(py)?;
        let options = PyDict::new(py);
        options.set_item("copy", copy == Some(true))?;
        let dtype = named_dtype(dtype.unwrap_or(self.dtype().bind(py)))?;
        view.call_method("astype", (dtype,), Some(&options))
    }

    #[pyo3(signature = (**options))]
    fn __dlpack__<'py>(
        this: &Bound<'py, Self>,
        options: Option<Bound<'py, PyDict>>,
    ) -> PyResult<Object<'py>> {
        let (py, options) = (this.py(), options.unwrap_or_else(|| PyDict::new(this.py())));
        python_module!(py, "_exchange").call_method1("to_dlpack", (this, options))
    }

    fn __dlpack_device__<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        python_module!(this.py(), "_exchange").call_method1("dlpack_device", (this,))
    }

    #[getter]
    fn __cuda_array_interface__<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        python_module!(this.py(), "_exchange").call_method1("cuda_interface", (this,))
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Object<'py>> {
        python_module!(this.py(), "_pickling").call_method1("reduce_buffer", (this,))
    }

    unsafe fn __getbuffer__(
        this: Bound<'_, Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        let (py, buffer) = (this.py(), this.get());
        let array = buffer.numpy(py);
        buffer.replace_export_error(array.as_ref().err().map(|error| error.clone_ref(py)));
        let array = array?;
        if flags & ffi::PyBUF_FORMAT != 0 && ends_in_padding(&buffer.layout.element) {
            return Err(PyBufferError::new_err(
                "NumPy cannot describe records that end in padding; use numpy() or view(np.uint8)",
            ));
        }
        // SAFETY: Python passes a view to fill. The array becomes its exporter, and releases it.
        check_status(py, unsafe {
            ffi::PyObject_GetBuffer(array.as_ptr(), view, flags)
        })
    }

    /// Never called. Without it, `numpy.frombuffer` would let go of the view at once.
    unsafe fn __releasebuffer__(&self, _view: *mut ffi::Py_buffer) {}

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let (shape, dtype, id) = (self.shape(py)?, self.dtype(), self.bytes.device().id());
        let storage = self.storage();
        Ok(format!(
            "<anymetal.Buffer {shape} {dtype}, {storage} on {id}>"
        ))
    }
}

/// A copy of just these bytes. On `cuda`, a view would bring the whole allocation to the host.
fn on_host<'py>(buffer: &Bound<'py, Buffer>) -> PyResult<Object<'py>> {
    python_module!(buffer.py(), "_copying").call_method1("on_host", (buffer,))
}

#[pymethods]
impl HostMemory {
    unsafe fn __getbuffer__(
        this: Bound<'_, Self>,
        view: *mut ffi::Py_buffer,
        flags: c_int,
    ) -> PyResult<()> {
        let (start, length) = (this.get().0.as_ptr().cast(), this.get().0.size() as isize);
        // SAFETY: Python passes a view to fill, which keeps `this`, and so the memory, alive.
        check_status(this.py(), unsafe {
            ffi::PyBuffer_FillInfo(view, this.as_ptr(), start, length, 0, flags)
        })
    }
}

/// A buffer in the memory of a GPU that a contiguous array describes, and keeps alive.
#[pyfunction]
pub(crate) fn _borrow(device: &Device, array: Bound<'_, PyUntypedArray>) -> PyResult<Buffer> {
    let (py, layout, address) = (
        array.py(),
        Layout::of(&array)?,
        memory_of(&array).0.addr() as u64,
    );
    let (length, owner) = (layout.nbytes(), array.unbind());
    // SAFETY: the library that owns the memory has said where it is, and the array holds on to it.
    let bytes = without_gil(py, || unsafe {
        internal::borrow(&device.0, address, length, owner)
    })?;
    Ok(Buffer::new(bytes, layout))
}

/// The number of the GPU that has an address, once a stream has done its work there.
#[pyfunction]
pub(crate) fn _locate_on_gpu(
    py: Python<'_>,
    address: u64,
    stream: Option<usize>,
) -> PyResult<usize> {
    // SAFETY: the CUDA array interface promises that its stream lives as long as its array.
    without_gil(py, || unsafe { internal::locate_on_gpu(address, stream) })
}

/// Lets other libraries use a buffer on its GPU, and gives its address there.
#[pyfunction]
pub(crate) fn _lend(py: Python<'_>, buffer: &Buffer) -> PyResult<u64> {
    without_gil(py, || internal::lend(&buffer.bytes)).map(|()| buffer.address())
}
