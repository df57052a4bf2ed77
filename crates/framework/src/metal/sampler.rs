//! `MTLSamplerState`.

use anymetal::mtl;

use super::base::{Base, Label, define_fixed_base, made};
use super::device::Device;
use crate::bridge::{Builder, Id, class};
use crate::locks::Locked;
use crate::report::Result;

/// Without mipmaps, gradients or depth textures, the last five fields decide nothing.
#[derive(Clone)]
pub struct SamplerDescriptor {
    native: mtl::SamplerDescriptor,
    label: Label,
    lod_clamp: (f32, f32),
    mip_filter: usize,
    max_anisotropy: usize,
    compare_function: usize,
    averages_lod: bool,
    supports_argument_buffers: bool,
}

impl Default for SamplerDescriptor {
    fn default() -> Self {
        Self {
            native: mtl::SamplerDescriptor::default(),
            label: None,
            lod_clamp: (0.0, f32::MAX),
            mip_filter: 0,
            max_anisotropy: 1,
            compare_function: 0,
            averages_lod: false,
            supports_argument_buffers: false,
        }
    }
}

class!(MTLSamplerDescriptor holds Locked<SamplerDescriptor>, define_descriptor);

fn define_descriptor(class: &mut Builder<Locked<SamplerDescriptor>>) {
    class.descriptor();
    class.property("label", |it| &mut it.label);
    class.property("minFilter", |it| &mut it.native.min_filter);
    class.property("magFilter", |it| &mut it.native.mag_filter);
    class.property("sAddressMode", |it| &mut it.native.address_modes[0]);
    class.property("tAddressMode", |it| &mut it.native.address_modes[1]);
    class.property("rAddressMode", |it| &mut it.native.address_modes[2]);
    class.property("borderColor", |it| &mut it.native.border_color);
    class.property("normalizedCoordinates", |it| {
        &mut it.native.normalized_coordinates
    });
    class.property("lodMinClamp", |it| &mut it.lod_clamp.0);
    class.property("lodMaxClamp", |it| &mut it.lod_clamp.1);
    class.property("mipFilter", |it| &mut it.mip_filter);
    class.property("maxAnisotropy", |it| &mut it.max_anisotropy);
    class.property("compareFunction", |it| &mut it.compare_function);
    class.property("lodAverage", |it| &mut it.averages_lod);
    class.property("supportArgumentBuffers", |it| {
        &mut it.supports_argument_buffers
    });
}

pub struct Sampler {
    base: Base,
    pub native: anymetal::Sampler,
    unclamped: mtl::SamplerDescriptor,
}

impl Sampler {
    /// The same with another clamp of the level of detail.
    pub fn clamped(&self, least: f32, most: f32) -> anymetal::Result<anymetal::Sampler> {
        self.unclamped
            .with_lod_clamp(least, most)
            .create(&self.base.device.native)
    }
}

class!(MTLSamplerState holds Sampler, define);

fn define(class: &mut Builder<Sampler>) {
    class.conforms_to(&[c"MTLSamplerState"]);
    define_fixed_base(class, |it| &it.base);
}

pub fn define_makers(class: &mut Builder<Device>) {
    class.method(
        "newSamplerStateWithDescriptor:",
        |device: Id<Device>, descriptor: Id<Locked<SamplerDescriptor>>| {
            let SamplerDescriptor {
                native: unclamped,
                label,
                lod_clamp: (least, most),
                ..
            } = descriptor.get();
            let native = made(unclamped.with_lod_clamp(least, most).create(&device.native))?;
            Result::Ok(native.map(|native| {
                Id::new(Sampler {
                    base: Base::labelled(&device, label),
                    native,
                    unclamped,
                })
            }))
        },
    );
}
