//! Samplers.

use anymetal::{AddressMode, BorderColor, Coordinates, Filter, SamplerOptions};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyString};

use crate::convert::named;
use crate::error::{OrRaise, refuse, unknown_keyword};

/// The argument for a `sampler` parameter. Make one with `sampler`.
#[pyclass(frozen, eq, hash, module = "anymetal")]
#[derive(PartialEq, Hash)]
pub(crate) struct Sampler(pub(crate) anymetal::Sampler);

impl Sampler {
    pub(crate) fn new(
        py: Python<'_>,
        device: &anymetal::Device,
        keywords: Option<&Bound<'_, PyDict>>,
    ) -> PyResult<Self> {
        let (mut filter, mut min_filter, mut mag_filter) = (Filter::default(), None, None);
        let mut address = [AddressMode::default(); 3];
        let (mut coordinates, mut border_color) = (Coordinates::default(), BorderColor::default());
        for (name, value) in keywords.into_iter().flatten() {
            match name.extract()? {
                "min_filter" | "mag_filter" if value.is_none() => {}
                "filter" => filter = named(&value)?,
                "min_filter" => min_filter = Some(named(&value)?),
                "mag_filter" => mag_filter = Some(named(&value)?),
                "address" => address = address_modes(&value)?,
                "coord" => coordinates = named(&value)?,
                "border_color" => border_color = named(&value)?,
                _ => return Err(unknown_keyword(&name)),
            }
        }
        let (min_filter, mag_filter) = (min_filter.unwrap_or(filter), mag_filter.unwrap_or(filter));
        let options = SamplerOptions::new()
            .min_filter(min_filter)
            .mag_filter(mag_filter)
            .address_by_axis(address)
            .coordinates(coordinates)
            .border_color(border_color);
        device.sampler(&options).or_raise(py).map(Self)
    }
}

#[pymethods]
impl Sampler {
    fn __repr__(&self) -> String {
        format!("<anymetal.Sampler {}>", self.0)
    }
}

/// One mode, or one for each axis, x first.
fn address_modes(object: &Bound<'_, PyAny>) -> PyResult<[AddressMode; 3]> {
    if object.is_instance_of::<PyString>() {
        return Ok([named(object)?; 3]);
    }
    let items: Vec<Bound<'_, PyAny>> = object.extract().unwrap_or_default();
    if !(1..=3).contains(&items.len()) {
        refuse!("address must be a mode, or a sequence of up to three, not {object:?}");
    }
    let mut modes = [AddressMode::default(); 3];
    for (mode, item) in modes.iter_mut().zip(&items) {
        *mode = named(item)?;
    }
    Ok(modes)
}
