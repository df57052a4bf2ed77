//! Samplers that the host chooses.

use std::fmt;

use anymetal_reflect::{AddressMode, BorderColor, Coordinates, Filter, SamplerState};

use crate::error::refuse;
use crate::{Device, Result};

/// How to sample a texture. The defaults are those of a `sampler` in Metal source.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SamplerOptions(SamplerState);

/// The argument for a `sampler` parameter, made by [`Device::sampler`]. It suits every device.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Sampler(pub(crate) SamplerState);

impl SamplerOptions {
    /// The nearest texel, with normalised coordinates that are clamped to the edge.
    pub fn new() -> Self {
        Self::default()
    }

    /// Chooses both filters.
    pub fn filter(self, filter: Filter) -> Self {
        self.min_filter(filter).mag_filter(filter)
    }

    /// Chooses the filter for a level of detail above zero.
    pub fn min_filter(mut self, filter: Filter) -> Self {
        self.0.min_filter = filter;
        self
    }

    /// Chooses the filter for level zero, which a kernel samples unless it asks for another.
    pub fn mag_filter(mut self, filter: Filter) -> Self {
        self.0.mag_filter = filter;
        self
    }

    /// Chooses what lies beyond every edge.
    pub fn address(self, mode: AddressMode) -> Self {
        self.address_by_axis([mode; 3])
    }

    /// Chooses what lies beyond the edges along x, y and z.
    pub fn address_by_axis(mut self, modes: [AddressMode; 3]) -> Self {
        self.0.address = modes;
        self
    }

    /// Chooses the unit of the coordinates.
    pub fn coordinates(mut self, coordinates: Coordinates) -> Self {
        self.0.coordinates = coordinates;
        self
    }

    /// Chooses the colour for [`AddressMode::ClampToBorder`].
    pub fn border_color(mut self, color: BorderColor) -> Self {
        self.0.border_color = color;
        self
    }
}

impl Device {
    /// A sampler. As in Metal, pixel coordinates need address modes that clamp, and equal filters.
    pub fn sampler(&self, options: &SamplerOptions) -> Result<Sampler> {
        use AddressMode::{ClampToBorder, ClampToEdge, ClampToZero};
        let state = options.0;
        if state.coordinates == Coordinates::Pixel {
            let wraps = |mode: &_| !matches!(mode, ClampToEdge | ClampToZero | ClampToBorder);
            if let Some(mode) = state.address.into_iter().find(wraps) {
                refuse!("the address mode {mode} needs normalized coordinates");
            }
            if state.min_filter != state.mag_filter {
                refuse!("with pixel coordinates, min_filter and mag_filter must be the same");
            }
        }
        Ok(Sampler(state))
    }
}

/// Lists its choices by name, as in `linear, repeat, normalized, opaque_black`.
impl fmt::Display for Sampler {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(state) = self;
        let filters = one_or_each(&[state.min_filter.name(), state.mag_filter.name()]);
        let modes = one_or_each(&state.address.map(AddressMode::name));
        let (coordinates, border_color) = (state.coordinates, state.border_color);
        write!(
            formatter,
            "{filters}, {modes}, {coordinates}, {border_color}"
        )
    }
}

fn one_or_each(names: &[&str]) -> String {
    match names {
        [first, rest @ ..] if rest.iter().all(|name| name == first) => (*first).to_owned(),
        _ => names.join("/"),
    }
}
