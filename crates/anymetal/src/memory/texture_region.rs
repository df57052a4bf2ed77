//! Rectangular parts of textures: where their bytes lie, and copying them to and from the host.
//!
//! Back ends move only whole textures, so a region is cut out of a copy of all the texels.

use std::ops::Range;

use super::Texture;
use crate::Result;
use crate::error::refuse;
use crate::schedule::Intent;

/// A box of texels in one layer of a texture, like an `MTLRegion` with its slice and level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TextureRegion {
    /// Its first texel's x, y and z.
    pub origin: [usize; 3],
    /// Its width, height and depth. It may be empty.
    pub size: [usize; 3],
    /// The layer of an array texture, and else 0.
    pub slice: usize,
    /// The mipmap level, which must be 0.
    pub level: usize,
}

/// How a region's texels are spaced in a buffer or in the host's memory. A stride is ignored if
/// the region has only one row, or only one image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Strides {
    /// From the start of one row to the start of the next.
    pub bytes_per_row: usize,
    /// From the start of one image of a 3-D region to the start of the next.
    pub bytes_per_image: usize,
}

/// Images of rows of bytes, at some offset in linear memory.
#[derive(Clone, Copy)]
pub(crate) struct StridedBytes {
    pub(crate) offset: usize,
    /// The bytes in a row, the rows in an image, and the images.
    pub(crate) shape: [usize; 3],
    pub(crate) strides: Strides,
}

impl TextureRegion {
    /// A region of the first layer.
    pub fn new(origin: [usize; 3], size: [usize; 3]) -> Self {
        Self {
            origin,
            size,
            slice: 0,
            level: 0,
        }
    }
}

impl Texture {
    /// The bytes from the first to the last of `region`, when it is laid out with `strides`.
    pub fn region_byte_len(&self, region: TextureRegion, strides: Strides) -> Result<usize> {
        Ok(self.locate(region)?.with_layout(0, strides)?.span())
    }

    /// Waits for the work that writes the texture, and copies `region` to `data`. The bytes between
    /// rows stay as they are.
    pub fn read_region(
        &self,
        region: TextureRegion,
        data: &mut [u8],
        strides: Strides,
    ) -> Result<()> {
        let (in_texture, in_data) = self.locate_for_host(region, data.len(), strides)?;
        let texels = self.texels.to_vec()?;
        for (from, to) in in_texture.rows().zip(in_data.rows()) {
            data[to].copy_from_slice(&texels[from]);
        }
        Ok(())
    }

    /// Waits for the work that uses the texture, and replaces `region` with `data`.
    pub fn write_region(&self, region: TextureRegion, data: &[u8], strides: Strides) -> Result<()> {
        let (in_texture, in_data) = self.locate_for_host(region, data.len(), strides)?;
        let whole = &self.texels.region;
        let mut texels = super::buffer::zeroed_vec(whole.length)?;
        // One hold covers the read and the write, so that threads can replace different regions.
        let _hold = whole.hold(Intent::Modify)?;
        // SAFETY: these are all the texels, of which there is at least one, and the hold is
        // exclusive.
        unsafe { whole.allocation.backend.read(whole.offset, &mut texels)? };
        for (from, to) in in_data.rows().zip(in_texture.rows()) {
            texels[to].copy_from_slice(&data[from]);
        }
        // SAFETY: as above.
        Ok(unsafe { whole.allocation.backend.write(whole.offset, &texels) }?)
    }

    /// Where `region` lies among the bytes of all the texels.
    pub(crate) fn locate(&self, region: TextureRegion) -> Result<StridedBytes> {
        let TextureRegion {
            origin,
            size,
            slice,
            level,
        } = region;
        let (mut sides, mut layers) = (self.size(), 1);
        if self.kind().is_array() {
            layers = std::mem::replace(&mut sides[self.kind().axes() - 1], 1);
        }
        if level != 0 {
            refuse!("the texture has no mipmap level {level}");
        }
        if slice >= layers {
            refuse!("the texture has no slice {slice}");
        }
        if (0..3).any(|axis| origin[axis].saturating_add(size[axis]) > sides[axis]) {
            refuse!("a region of {size:?} at {origin:?} is not within the texture's {sides:?}");
        }
        let texel = self.format().texel_size();
        let (row, image) = (texel * sides[0], texel * sides[0] * sides[1]);
        let ([x, y, z], [width, height, depth]) = (origin, size);
        Ok(StridedBytes {
            // An empty region's origin may lie beyond the last texel.
            offset: if size.contains(&0) {
                0
            } else {
                (slice + z) * image + y * row + x * texel
            },
            shape: [width * texel, height, depth],
            strides: Strides {
                bytes_per_row: row,
                bytes_per_image: image,
            },
        })
    }

    /// Where `region` lies in the texture, and where in `length` bytes of the host's.
    fn locate_for_host(
        &self,
        region: TextureRegion,
        length: usize,
        strides: Strides,
    ) -> Result<(StridedBytes, StridedBytes)> {
        let in_texture = self.locate(region)?;
        let in_data = in_texture.with_layout(0, strides)?;
        if length < in_data.span() {
            refuse!(
                "the region takes {} bytes, but the data has {length}",
                in_data.span()
            );
        }
        self.check_host_access()?;
        Ok((in_texture, in_data))
    }
}

impl StridedBytes {
    /// The same shape at another offset and with other strides, which must keep its rows apart.
    pub(crate) fn with_layout(self, offset: usize, strides: Strides) -> Result<Self> {
        let [row_length, rows, images] = self.shape;
        let bytes_per_row = if rows > 1 {
            strides.bytes_per_row
        } else {
            row_length
        };
        if bytes_per_row < row_length {
            refuse!("bytesPerRow is {bytes_per_row}, but a row has {row_length} bytes");
        }
        let image_length = bytes_per_row.saturating_mul(rows);
        let bytes_per_image = if images > 1 {
            strides.bytes_per_image
        } else {
            image_length
        };
        if bytes_per_image < image_length {
            refuse!("bytesPerImage is {bytes_per_image}, but an image has {image_length} bytes");
        }
        Ok(Self {
            offset,
            shape: self.shape,
            strides: Strides {
                bytes_per_row,
                bytes_per_image,
            },
        })
    }

    /// The bytes from its first to its last. It saturates, since no memory is that long.
    pub(crate) fn span(&self) -> usize {
        if self.shape.contains(&0) {
            return 0;
        }
        let [row_length, rows, images] = self.shape;
        (self.strides.bytes_per_image.saturating_mul(images - 1))
            .saturating_add(self.strides.bytes_per_row.saturating_mul(rows - 1))
            .saturating_add(row_length)
    }

    pub(crate) fn is_contiguous(&self) -> bool {
        self.span() == self.shape.iter().product::<usize>()
    }

    /// The byte range of each row. Its span must already have been found to fit some memory.
    fn rows(self) -> impl Iterator<Item = Range<usize>> {
        let [row_length, rows, images] = self.shape;
        let count = if row_length == 0 { 0 } else { rows * images };
        (0..count).map(move |index| {
            let start = self.offset
                + index / rows * self.strides.bytes_per_image
                + index % rows * self.strides.bytes_per_row;
            start..start + row_length
        })
    }
}
