//! `MTLSamplerDescriptor`.

use crate::error::refuse;
use crate::{
    AddressMode, BorderColor, Coordinates, Device, Filter, Result, Sampler, SamplerOptions,
};

// Each table is in the order of Metal's enumeration.
const FILTERS: [Filter; 2] = [Filter::Nearest, Filter::Linear];
const ADDRESS_MODES: [AddressMode; 6] = [
    AddressMode::ClampToEdge,
    AddressMode::MirrorClampToEdge,
    AddressMode::Repeat,
    AddressMode::MirroredRepeat,
    AddressMode::ClampToZero,
    AddressMode::ClampToBorder,
];
const BORDER_COLORS: [BorderColor; 3] = [
    BorderColor::TransparentBlack,
    BorderColor::OpaqueBlack,
    BorderColor::OpaqueWhite,
];

/// The properties of an `MTLSamplerDescriptor`, with Metal's defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SamplerDescriptor {
    /// An `MTLSamplerMinMagFilter`.
    pub min_filter: u64,
    /// An `MTLSamplerMinMagFilter`.
    pub mag_filter: u64,
    /// The `MTLSamplerAddressMode` along s, t and r.
    pub address_modes: [u64; 3],
    /// An `MTLSamplerBorderColor`.
    pub border_color: u64,
    /// Whether coordinates run from 0 to 1, rather than counting texels.
    pub normalized_coordinates: bool,
}

impl Default for SamplerDescriptor {
    fn default() -> Self {
        Self {
            min_filter: 0,
            mag_filter: 0,
            address_modes: [0; 3],
            border_color: 0,
            normalized_coordinates: true,
        }
    }
}

impl SamplerDescriptor {
    /// The same with the level of detail clamped. Textures have one level, so that decides only
    /// which filter applies.
    pub fn with_lod_clamp(mut self, least: f32, most: f32) -> Self {
        if least > 0.0 {
            self.mag_filter = self.min_filter;
        } else if most <= 0.0 {
            self.min_filter = self.mag_filter;
        }
        self
    }

    /// The sampler that it describes.
    pub fn create(&self, device: &Device) -> Result<Sampler> {
        let filter = |number| decode(&FILTERS, number, "MTLSamplerMinMagFilter");
        let [s, t, r] = self
            .address_modes
            .map(|number| decode(&ADDRESS_MODES, number, "MTLSamplerAddressMode"));
        let border_color = decode(&BORDER_COLORS, self.border_color, "MTLSamplerBorderColor")?;
        let coordinates = if self.normalized_coordinates {
            Coordinates::Normalized
        } else {
            Coordinates::Pixel
        };
        let options = SamplerOptions::new()
            .min_filter(filter(self.min_filter)?)
            .mag_filter(filter(self.mag_filter)?)
            .address_by_axis([s?, t?, r?])
            .border_color(border_color)
            .coordinates(coordinates);
        device.sampler(&options)
    }
}

fn decode<T: Copy>(table: &[T], number: u64, enumeration: &str) -> Result<T> {
    match usize::try_from(number).ok().and_then(|at| table.get(at)) {
        Some(&meaning) => Ok(meaning),
        None => refuse!("{number} is not an {enumeration}"),
    }
}
