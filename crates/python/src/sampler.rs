//! Samplers.

use anymetal::{AddressMode, SamplerOptions};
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
        let mut options = SamplerOptions::new();
        // It comes first, for the other two filters to override.
        if let Some(filter) = keywords
            .map(|all| all.get_item("filter"))
            .transpose()?
            .flatten()
        {
            options = options.filter(named(&filter)?);
        }
        for (name, value) in keywords.into_iter().flatten() {
            options = match name.extract()? {
                "filter" => options,
                "min_filter" | "mag_filter" if value.is_none() => options,
                "min_filter" => options.min_filter(named(&value)?),
                "mag_filter" => options.mag_filter(named(&value)?),
                "address" => options.address_by_axis(address_modes(&value)?),
                "coord" => options.coordinates(named(&value)?),
                "border_color" => options.border_color(named(&value)?),
                _ => return Err(unknown_keyword(&name)),
            };
        }
        device.sampler(&options).map(Self).or_raise(py)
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
