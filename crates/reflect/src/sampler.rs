//! The choices that make a sampler.

use crate::named::named;

named! {
    /// How a sampler combines texels.
    #[derive(Default)]
    Filter, "filter" {
        /// It takes the texel that holds the coordinates.
        #[default]
        Nearest = 0, "nearest";
        /// It blends the texels whose centres surround them.
        Linear = 1, "linear";
    }
}

named! {
    /// What a sampler finds beyond a texture's edge.
    #[derive(Default)]
    AddressMode, "address mode" {
        /// The texel at the edge.
        #[default]
        ClampToEdge = 0, "clamp_to_edge";
        /// The texture again.
        Repeat = 1, "repeat";
        /// The texture again, mirrored each time.
        MirroredRepeat = 2, "mirrored_repeat";
        /// Zero, in the channels that the texture has.
        ClampToZero = 3, "clamp_to_zero";
        /// The sampler's [`BorderColor`].
        ClampToBorder = 4, "clamp_to_border";
        /// The texture mirrored once about zero, and then the texel at its edge.
        MirrorClampToEdge = 5, "mirror_clamp_to_edge";
    }
}

named! {
    /// The unit of a sampler's coordinates.
    #[derive(Default)]
    Coordinates, "unit of coordinates" {
        /// The texture spans 0 to 1.
        #[default]
        Normalized = 0, "normalized";
        /// Each texel spans 1.
        Pixel = 1, "pixel";
    }
}

named! {
    /// The colour for [`AddressMode::ClampToBorder`].
    #[derive(Default)]
    BorderColor, "border color" {
        /// (0, 0, 0, 0).
        #[default]
        TransparentBlack = 0, "transparent_black";
        /// (0, 0, 0, 1).
        OpaqueBlack = 1, "opaque_black";
        /// (1, 1, 1, 1).
        OpaqueWhite = 2, "opaque_white";
    }
}

/// The complete state of a sampler.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each field is Metal's option of that name")]
pub struct SamplerState {
    pub address: [AddressMode; 3],
    pub min_filter: Filter,
    pub mag_filter: Filter,
    pub coordinates: Coordinates,
    pub border_color: BorderColor,
}

impl SamplerState {
    /// Four bits for each field, as in our own standard library's `sampler`.
    pub fn to_bytes(self) -> [u8; 4] {
        let [s, t, r] = self.address.map(|mode| mode as u32);
        let fields = [
            s,
            t,
            r,
            self.min_filter as u32,
            self.mag_filter as u32,
            self.coordinates as u32,
            self.border_color as u32,
        ];
        let bits = fields.iter().rfold(0, |bits, field| bits << 4 | field);
        bits.to_le_bytes()
    }

    /// Undoes [`Self::to_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let bits = u32::from_le_bytes(bytes.try_into().ok()?);
        let field = |position: u32| (bits >> (4 * position) & 15) as usize;
        let address = |axis| AddressMode::ALL.get(field(axis)).copied();
        Some(Self {
            address: [address(0)?, address(1)?, address(2)?],
            min_filter: *Filter::ALL.get(field(3))?,
            mag_filter: *Filter::ALL.get(field(4))?,
            coordinates: *Coordinates::ALL.get(field(5))?,
            border_color: *BorderColor::ALL.get(field(6))?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sampler_survives_its_bytes() {
        for &mode in AddressMode::ALL {
            let state = SamplerState {
                address: [AddressMode::Repeat, mode, AddressMode::ClampToZero],
                min_filter: Filter::Linear,
                mag_filter: Filter::Nearest,
                coordinates: Coordinates::Pixel,
                border_color: BorderColor::OpaqueWhite,
            };
            assert_eq!(SamplerState::from_bytes(&state.to_bytes()), Some(state));
        }
    }
}
