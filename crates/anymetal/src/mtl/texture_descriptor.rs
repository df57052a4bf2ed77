//! `MTLTextureDescriptor`.

use crate::error::refuse;
use crate::{Device, PixelFormat, Result, Texture, TextureKind};

/// The properties of an `MTLTextureDescriptor` that decide a texture, with Metal's defaults.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TextureDescriptor {
    /// An `MTLTextureType`.
    pub texture_type: u64,
    /// An `MTLPixelFormat`.
    pub pixel_format: u64,
    /// The texels along x.
    pub width: usize,
    /// The texels along y, or 1 for a 1-D texture.
    pub height: usize,
    /// The texels along z, or 1 for any but a 3-D texture.
    pub depth: usize,
    /// The number of layers, or 1 for a texture that is no array.
    pub array_length: usize,
    /// It must be 1, since textures have one level of detail.
    pub mipmap_level_count: usize,
    /// It must be 1, since no texture is multisampled.
    pub sample_count: usize,
    /// A set of `MTLResourceOptions`.
    pub resource_options: u64,
}

impl Default for TextureDescriptor {
    fn default() -> Self {
        Self {
            texture_type: TextureKind::D2 as u64,
            pixel_format: PixelFormat::Rgba8Unorm as u64,
            width: 1,
            height: 1,
            depth: 1,
            array_length: 1,
            mipmap_level_count: 1,
            sample_count: 1,
            resource_options: 0,
        }
    }
}

impl TextureDescriptor {
    /// The texture that it describes, with every byte zero.
    pub fn create(&self, device: &Device) -> Result<Texture> {
        let storage = super::storage(self.resource_options)?;
        let (kind, format) = self.kind_and_format()?;
        let mut texture = device.blank_texture(kind, self.size(kind)?, format)?;
        texture.storage = storage;
        Ok(texture)
    }

    /// The bytes of that texture's texels.
    pub fn byte_len(&self) -> Result<usize> {
        let (kind, format) = self.kind_and_format()?;
        let sides = self.size(kind)?.into_iter();
        Ok(sides.fold(format.texel_size(), usize::saturating_mul))
    }

    fn kind_and_format(&self) -> Result<(TextureKind, PixelFormat)> {
        let is_chosen = |kind: &&TextureKind| **kind as u64 == self.texture_type;
        let Some(&kind) = TextureKind::ALL.iter().find(is_chosen) else {
            refuse!(
                "anymetal has no texture of MTLTextureType {}",
                self.texture_type
            );
        };
        let is_chosen = |format: &&PixelFormat| **format as u64 == self.pixel_format;
        let Some(&format) = PixelFormat::ALL.iter().find(is_chosen) else {
            refuse!(
                "anymetal has no texture of MTLPixelFormat {}",
                self.pixel_format
            );
        };
        Ok((kind, format))
    }

    /// The lengths of the axes that `kind` has. Every other count must be 1.
    fn size(&self, kind: TextureKind) -> Result<[usize; 3]> {
        let dimensions = kind.axes() - usize::from(kind.is_array());
        let counts = [
            ("width", self.width, true),
            ("height", self.height, dimensions >= 2),
            ("depth", self.depth, dimensions == 3),
            ("arrayLength", self.array_length, kind.is_array()),
            ("mipmapLevelCount", self.mipmap_level_count, false),
            ("sampleCount", self.sample_count, false),
        ];
        let (mut size, mut axes) = ([1; 3], 0);
        for (name, count, is_axis) in counts {
            if count == 0 || (count > 1 && !is_axis) {
                refuse!("anymetal has no {kind} texture whose {name} is {count}");
            }
            if is_axis {
                size[axes] = count;
                axes += 1;
            }
        }
        Ok(size)
    }
}
