//! Textures: making them, and copying their texels to and from the host.

use std::fmt;

use anymetal_hal::TextureDescriptor;
use anymetal_reflect::{PixelFormat, Scalar, TextureKind};

use super::Region;
use crate::arguments::ElementType;
use crate::error::refuse;
use crate::{Buffer, Device, Element, Result, Size, Storage};

/// Apple silicon's limit on the width and height of what is not 3-D.
const MAX_SIDE: usize = 16384;
/// Its limit on each side of a 3-D texture, and on an array's layers.
const MAX_DEPTH: usize = 2048;

/// An image that kernels read, write and sample. Clones share it.
///
/// On the host its texels lie row by row, with no padding, and each channel has the type
/// [`PixelFormat::scalar`]. Copies wait for committed work, as those of a [`Buffer`] do.
#[derive(Clone)]
pub struct Texture {
    /// It is only ever copied whole, and never viewed.
    pub(crate) texels: Buffer,
    pub(crate) descriptor: TextureDescriptor,
    /// Private storage only forbids the host's access. The memory is the same either way.
    pub(crate) storage: Storage,
}

impl Device {
    /// A texture with a copy of `texels`, which are of the format's own scalar type or are bytes.
    pub fn texture<T: Element>(
        &self,
        kind: TextureKind,
        size: impl Into<Size>,
        format: PixelFormat,
        texels: &[T],
    ) -> Result<Texture> {
        let texture = self.blank_texture(kind, size, format)?;
        texture.copy_from(texels)?;
        Ok(texture)
    }

    /// A texture whose bytes are all zero. `size` starts with the width and ends with any layers.
    pub fn blank_texture(
        &self,
        kind: TextureKind,
        size: impl Into<Size>,
        format: PixelFormat,
    ) -> Result<Texture> {
        let descriptor = TextureDescriptor {
            kind,
            size: check_size(kind, size.into())?,
            format,
        };
        Ok(Texture {
            texels: Buffer::of(Region::texels(self, &descriptor)?)?,
            descriptor,
            storage: Storage::Shared,
        })
    }
}

fn check_size(kind: TextureKind, size: Size) -> Result<[u32; 3]> {
    let sides = size.0;
    if sides[kind.axes()..].iter().any(|&side| side != 1) {
        refuse!("the size {size} has too many axes for a {kind} texture");
    }
    for (axis, &side) in sides.iter().enumerate() {
        let (what, limit) = match axis {
            _ if kind.is_array() && axis + 1 == kind.axes() => ("number of layers", MAX_DEPTH),
            _ if kind == TextureKind::D3 => (["width", "height", "depth"][axis], MAX_DEPTH),
            0 => ("width", MAX_SIDE),
            _ => ("height", MAX_SIDE),
        };
        if !(1..=limit).contains(&side) {
            refuse!("the {what} of a {kind} texture must be from 1 to {limit}, not {side}");
        }
    }
    if u32::try_from(sides.iter().product::<usize>()).is_err() {
        refuse!("a texture of size {size} is too large: it must have fewer than 2^32 texels");
    }
    Ok(sides.map(|side| side as u32))
}

impl Texture {
    /// Which axes it has.
    pub fn kind(&self) -> TextureKind {
        self.descriptor.kind
    }

    /// The texels along each of its axes, from the width to any layers, and 1 for the others.
    pub fn size(&self) -> [usize; 3] {
        self.descriptor.size.map(|side| side as usize)
    }

    /// How it stores each texel.
    pub fn format(&self) -> PixelFormat {
        self.descriptor.format
    }

    /// The size of all its texels in bytes.
    pub fn byte_len(&self) -> usize {
        self.texels.len()
    }

    /// The device that it belongs to.
    pub fn device(&self) -> &Device {
        self.texels.device()
    }

    /// A copy of its texels, as the format's own scalar type or as bytes.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        self.typed()?.to_vec()
    }

    /// Replaces all its texels.
    pub fn copy_from<T: Element>(&self, texels: &[T]) -> Result<()> {
        let typed = self.typed()?;
        if texels.len() != typed.len() {
            let (size, format) = (Size(self.size()), self.format());
            refuse!(
                "a {format} texture of size {size} takes {} elements, not {}",
                typed.len(),
                texels.len()
            );
        }
        typed.copy_from(texels)
    }

    pub(super) fn check_host_access(&self) -> Result<()> {
        if self.storage == Storage::Private {
            refuse!("the host reaches a private texture only through blits");
        }
        Ok(())
    }

    fn typed<T: Element>(&self) -> Result<Buffer<T>> {
        self.check_host_access()?;
        let (format, given) = (self.format(), T::element_type());
        let stored = ElementType::Scalar(format.scalar());
        if given != stored && given != ElementType::Scalar(Scalar::UChar) {
            refuse!("a {format} texture holds {stored}, not {given}");
        }
        self.texels.cast()
    }
}

impl fmt::Debug for Texture {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Texture")
            .field("kind", &self.kind())
            .field("size", &self.size())
            .field("format", &self.format())
            .field("device", &self.device().id())
            .finish()
    }
}
