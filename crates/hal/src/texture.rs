//! What a back end is told about a texture, and how one is kept in an ordinary buffer.

use anymetal_reflect::{PixelFormat, TEXTURE_HEADER_BYTES, TextureKind};

use crate::{BufferRange, Device, Result, Storage};

/// A texture whose size is within Metal's limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureDescriptor {
    /// Its axes.
    pub kind: TextureKind,
    /// The texels along each of them, and one along the others.
    pub size: [u32; 3],
    /// How it stores them.
    pub format: PixelFormat,
}

impl TextureDescriptor {
    /// The bytes of all its texels.
    pub fn length(&self) -> usize {
        let sides = self.size.iter().map(|&side| side as usize);
        sides.product::<usize>() * self.format.texel_size()
    }
}

/// Allocates a texture as the kernels that we compile ourselves expect it.
pub(crate) fn in_buffer(
    device: &(impl Device + ?Sized),
    descriptor: &TextureDescriptor,
) -> Result<BufferRange> {
    let length = descriptor.length();
    let total = TEXTURE_HEADER_BYTES + length.next_multiple_of(4);
    let buffer = device.allocate(total, Storage::Shared)?;
    // SAFETY: the buffer is longer than this, and nobody else has it yet.
    unsafe { buffer.write(0, descriptor.size.map(u32::to_le_bytes).as_flattened())? };
    Ok(BufferRange {
        buffer,
        offset: TEXTURE_HEADER_BYTES,
        length,
    })
}
