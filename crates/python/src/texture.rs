//! Textures as NumPy arrays.

use anymetal::dynamic::ElementType;
use anymetal::{PixelFormat, TextureKind};
use numpy::{PyArray1, PyArrayDescr, PyUntypedArray, PyUntypedArrayMethods};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::array::{contiguous_bytes, write_into};
use crate::convert::{named, python_module};
use crate::device::Device;
use crate::dtype::{element_type, scalar_dtype};
use crate::error::{OrRaise, refuse, without_gil};
use crate::mtl;

type Array<'py> = Bound<'py, PyUntypedArray>;

/// An image that kernels read, write and sample. Make one with `texture`.
#[pyclass(frozen, weakref, module = "anymetal")]
pub(crate) struct Texture {
    pub(crate) inner: anymetal::Texture,
    shape: Vec<usize>,
}

impl Texture {
    pub(crate) fn from_native(inner: anymetal::Texture) -> Self {
        let mut shape = inner.size()[..inner.kind().axes()].to_vec();
        shape.reverse();
        shape.push(inner.format().channels());
        Self { inner, shape }
    }

    pub(crate) fn copy_of(
        device: &anymetal::Device,
        data: &Bound<'_, PyAny>,
        format: Option<&Bound<'_, PyAny>>,
        kind: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<Self> {
        let format: Option<PixelFormat> = format.map(named).transpose()?;
        let array = texels(data, format)?;
        let shape = array.shape().to_vec();
        let kind = match kind {
            Some(kind) => named(kind)?,
            None => infer_kind(&shape, format)?,
        };
        let (sides, channels) = match shape.split_at_checked(kind.axes()) {
            Some((sides, [])) => (sides, 1),
            Some((sides, &[channels])) => (sides, channels),
            _ => refuse!(
                "a {kind} texture takes an array with {} axes and maybe one more for channels, not {}",
                kind.axes(),
                shape.len()
            ),
        };
        let format = match format {
            Some(format) if format.channels() == channels => format,
            Some(format) => refuse!(
                "the format {format} has {} channel(s), but the array has {channels}",
                format.channels()
            ),
            None => infer_format(&array, channels)?,
        };
        let mut size = [1; 3];
        size[..sides.len()].copy_from_slice(sides);
        size[..sides.len()].reverse();
        let bytes = bytes_of(&array, format)?;
        let inner = without_gil(data.py(), || device.texture(kind, size, format, bytes))?;
        Ok(Self { inner, shape })
    }
}

#[pymethods]
impl Texture {
    /// "1d", "1d_array", "2d", "2d_array" or "3d".
    #[getter]
    fn kind(&self) -> &'static str {
        self.inner.kind().name()
    }

    /// The name of its pixel format.
    #[getter]
    fn format(&self) -> &'static str {
        self.inner.format().name()
    }

    /// The texels along each axis, x first, as `threads=` takes them.
    #[getter]
    fn size<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.inner.size()[..self.inner.kind().axes()])
    }

    /// The shape of its array.
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.shape)
    }

    /// The NumPy type in which each channel is stored.
    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyArrayDescr>> {
        scalar_dtype(py, self.inner.format().scalar())
    }

    /// The size of all its texels in bytes.
    #[getter]
    fn nbytes(&self) -> usize {
        self.inner.byte_len()
    }

    /// The device that it belongs to.
    #[getter]
    fn device(&self) -> Device {
        Device(self.inner.device().clone())
    }

    /// Waits for pending work, and returns a copy of its texels.
    fn numpy<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let bytes = PyArray1::from_vec(py, without_gil(py, || self.inner.to_vec::<u8>())?);
        let arguments = (&self.shape, self.dtype(py)?, bytes);
        py.get_type::<PyUntypedArray>().call1(arguments)
    }

    /// Waits for pending work, and replaces its texels with `data`, which has its shape and dtype.
    fn copy_from(&self, data: &Bound<'_, PyAny>) -> PyResult<()> {
        let (py, format) = (data.py(), self.inner.format());
        let array = texels(data, Some(format))?;
        if array.shape() != self.shape {
            let (wanted, given) = (self.shape(py)?, array.getattr("shape")?);
            refuse!("the texture has the shape {wanted}, but the array has {given}");
        }
        let bytes = bytes_of(&array, format)?;
        without_gil(py, || self.inner.copy_from(bytes))
    }

    /// The bytes that a region spans in memory that has these strides.
    fn _region_byte_len(
        &self,
        region: &Bound<'_, PyAny>,
        strides: &Bound<'_, PyAny>,
    ) -> PyResult<usize> {
        let py = region.py();
        let (region, strides) = (mtl::region(region)?, mtl::strides(strides)?);
        self.inner.region_byte_len(region, strides).or_raise(py)
    }

    /// Waits for pending work, and copies a region to a contiguous array.
    fn _read_region(
        &self,
        region: &Bound<'_, PyAny>,
        data: &Array<'_>,
        strides: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let (region, strides) = (mtl::region(region)?, mtl::strides(strides)?);
        write_into(data, |bytes| self.inner.read_region(region, bytes, strides))
    }

    /// Waits for pending work, and replaces a region with a contiguous array.
    fn _write_region(
        &self,
        region: &Bound<'_, PyAny>,
        data: &Array<'_>,
        strides: &Bound<'_, PyAny>,
    ) -> PyResult<()> {
        let (region, strides) = (mtl::region(region)?, mtl::strides(strides)?);
        let bytes = contiguous_bytes(data);
        without_gil(data.py(), || {
            self.inner.write_region(region, bytes, strides)
        })
    }

    #[pyo3(signature = (dtype=None, copy=None))]
    fn __array__<'py>(
        &self,
        py: Python<'py>,
        dtype: Option<&Bound<'py, PyAny>>,
        copy: Option<bool>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if copy == Some(false) {
            return Err(PyValueError::new_err("a texture's array is always a copy"));
        }
        let array = self.numpy(py)?;
        match dtype {
            Some(dtype) => array.call_method1("astype", (dtype,)),
            None => Ok(array),
        }
    }

    fn __reduce__<'py>(this: &Bound<'py, Self>) -> PyResult<Bound<'py, PyAny>> {
        python_module!(this.py(), "_pickling").call_method1("reduce_texture", (this,))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let (kind, shape, format) = (self.kind(), self.shape(py)?, self.format());
        let id = self.inner.device().id();
        Ok(format!(
            "<anymetal.Texture {kind} {shape} {format} on {id}>"
        ))
    }
}

fn texels<'py>(data: &Bound<'py, PyAny>, format: Option<PixelFormat>) -> PyResult<Array<'py>> {
    let py = data.py();
    let dtype = format
        .map(|format| scalar_dtype(py, format.scalar()))
        .transpose()?;
    let array = python_module!(py, "_arrays").call_method1("texels", (data, dtype))?;
    Ok(array.cast_into()?)
}

fn bytes_of<'a>(array: &'a Array<'_>, format: PixelFormat) -> PyResult<&'a [u8]> {
    let (stored, given) = (
        ElementType::Scalar(format.scalar()),
        element_type(&array.dtype())?,
    );
    if given != stored {
        refuse!("a {format} texture holds {stored}, but the array holds {given}");
    }
    Ok(contiguous_bytes(array))
}

/// A last axis of up to four is taken for channels, unless that would leave one axis.
fn infer_kind(shape: &[usize], format: Option<PixelFormat>) -> PyResult<TextureKind> {
    let has_channels = match (format.map(PixelFormat::channels), shape) {
        (Some(2..), _) | (_, [_, _, _, _] | [_, _, 1]) => true,
        (None, [_, _, last]) => *last <= 4,
        _ => false,
    };
    Ok(match shape.len().saturating_sub(has_channels.into()) {
        1 => TextureKind::D1,
        2 => TextureKind::D2,
        3 => TextureKind::D3,
        _ => refuse!(
            "no texture has the shape {shape:?}: it takes one to three axes, and one for any channels"
        ),
    })
}

fn infer_format(array: &Array<'_>, channels: usize) -> PyResult<PixelFormat> {
    if ![1, 2, 4].contains(&channels) {
        refuse!(
            "a texture has 1, 2 or 4 channels, not {channels}; Metal has no RGB format, so add an alpha channel"
        );
    }
    let element = element_type(&array.dtype())?;
    let format = match element {
        ElementType::Scalar(scalar) => PixelFormat::for_array(scalar, channels),
        _ => None,
    };
    match format {
        Some(format) => Ok(format),
        None => refuse!(
            "no pixel format holds {element}; convert the array to float32, float16 or integers of up to 32 bits"
        ),
    }
}
