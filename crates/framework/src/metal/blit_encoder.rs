//! `MTLBlitCommandEncoder`.

use anymetal::{Strides, TextureRegion, Validation};

use super::base::Triple;
use super::buffer::Buffer;
use super::command_buffer::CommandBuffer;
use super::encoder::{Encoder, define_encoder};
use super::resource::{Options, Resource};
use super::texture::{Texture, region, strides};
use crate::bridge::{Builder, Id, class};
use crate::foundation::Range;
use crate::locks::Locked;
use crate::report::{Result, refuse, validate};
use crate::settings;

type BlitEncoder = Encoder<anymetal::BlitEncoder>;

impl BlitEncoder {
    fn uses(&self, resources: [Id; 2]) -> Result {
        resources
            .iter()
            .try_for_each(|it| self.command_buffer.uses(it, Resource::of(it)?))
    }

    fn fill(&self, buffer: Id<Buffer>, range: Range, value: u8) -> Result {
        validate!(range.length > 0, "the range is empty");
        self.command_buffer.uses(&buffer, &buffer.resource)?;
        self.encode(|native| {
            native.fill(
                &buffer.native.byte_range(range.location, range.length)?,
                value,
            )
        })
    }

    fn copy(
        &self,
        source: Id<Buffer>,
        from: usize,
        destination: Id<Buffer>,
        to: usize,
        size: usize,
    ) -> Result {
        self.uses([source.any(), destination.any()])?;
        self.encode(|native| {
            native.copy(
                &source.native.byte_range(from, size)?,
                &destination.native.byte_range(to, size)?,
            )
        })
    }

    /// Copies between a buffer and a texture, with `copy`.
    fn transfer(
        &self,
        (buffer, offset, layout): (Id<Buffer>, usize, Strides),
        texture: Id<Texture>,
        options: usize,
        copy: impl FnOnce(
            &mut anymetal::BlitEncoder,
            &anymetal::Buffer,
            &anymetal::Texture,
        ) -> anymetal::Result<()>,
    ) -> Result {
        if options != 0 {
            refuse!(
                "the options are for depth, stencil and compressed textures, which anymetal lacks"
            );
        }
        let texel = texture.native.format().texel_size();
        for (name, bytes) in [
            ("offset", offset),
            ("bytesPerRow", layout.bytes_per_row),
            ("bytesPerImage", layout.bytes_per_image),
        ] {
            validate!(
                bytes.is_multiple_of(texel),
                "the {name}, {bytes}, is not a multiple of a texel's {texel} bytes"
            );
        }
        self.uses([buffer.any(), texture.any()])?;
        self.encode(|native| copy(native, &buffer.native, &texture.native))
    }

    fn upload(
        &self,
        source: (Id<Buffer>, usize, Strides),
        texture: Id<Texture>,
        part: TextureRegion,
        options: usize,
    ) -> Result {
        let (offset, layout) = (source.1, source.2);
        self.transfer(source, texture, options, |native, buffer, texture| {
            native.copy_to_region(buffer, offset, layout, texture, part)
        })
    }

    fn download(
        &self,
        texture: Id<Texture>,
        part: TextureRegion,
        destination: (Id<Buffer>, usize, Strides),
        options: usize,
    ) -> Result {
        let (offset, layout) = (destination.1, destination.2);
        self.transfer(destination, texture, options, |native, buffer, texture| {
            native.copy_from_region(texture, part, buffer, offset, layout)
        })
    }

    fn copy_region(
        &self,
        source: &Id<Texture>,
        from: TextureRegion,
        destination: &Id<Texture>,
        to: TextureRegion,
    ) -> Result {
        self.uses([source.any(), destination.any()])?;
        self.encode(|native| native.copy_region(&source.native, from, &destination.native, to))
    }

    /// Copies whole slices, given the first slice and level of each texture.
    fn copy_slices(
        &self,
        source: Id<Texture>,
        from: [usize; 2],
        destination: Id<Texture>,
        to: [usize; 2],
        [slices, levels]: [usize; 2],
    ) -> Result {
        let shape = &source.descriptor.shape;
        let size = Triple([shape.width, shape.height, shape.depth]);
        // One more than there are is enough to be refused.
        for slice in 0..slices.min(shape.array_length + 1) {
            for level in 0..levels.min(shape.mipmap_level_count + 1) {
                let [from, to] = [from, to].map(|first| {
                    region(
                        first[0].saturating_add(slice),
                        first[1].saturating_add(level),
                        Triple::default(),
                        size,
                    )
                });
                self.copy_region(&source, from, &destination, to)?;
            }
        }
        Ok(())
    }

    fn copy_texture(&self, source: Id<Texture>, destination: Id<Texture>) -> Result {
        let [from, to] =
            [&source, &destination].map(|texture| texture.descriptor.shape.array_length);
        if from != to {
            return self.copy_slices(source, [0; 2], destination, [0; 2], [from.min(to), 1]);
        }
        self.uses([source.any(), destination.any()])?;
        self.encode(|native| native.copy_texture(&source.native, &destination.native))
    }

    /// Managed storage needs no synchronising here.
    fn synchronize(&self, resource: Id) -> Result {
        validate!(
            Resource::of(&resource)?.options.storage_mode() == Options::MANAGED,
            "the resource's storage is not managed"
        );
        self.check_open()
    }
}

class!(MTLBlitCommandEncoder holds BlitEncoder, define);

/// The longest selectors are kept to one line each, as a table.
#[rustfmt::skip]
fn define(class: &mut Builder<BlitEncoder>) {
    type This = BlitEncoder;
    type B = Id<Buffer>;
    type T = Id<Texture>;
    class.conforms_to(&[c"MTLBlitCommandEncoder"]);
    define_encoder(class);
    class.method("fillBuffer:range:value:", This::fill);
    class.method("copyFromBuffer:sourceOffset:toBuffer:destinationOffset:size:", This::copy);

    let upload = "copyFromBuffer:sourceOffset:sourceBytesPerRow:sourceBytesPerImage:sourceSize:\
                  toTexture:destinationSlice:destinationLevel:destinationOrigin:";
    class.method(upload,
        |this: &This, source: B, offset: usize, row: usize, image: usize, size: Triple,
         texture: T, slice: usize, level: usize, origin: Triple| {
            let part = region(slice, level, origin, size);
            this.upload((source, offset, strides(row, image)), texture, part, 0)
        });
    class.method(&format!("{upload}options:"),
        |this: &This, source: B, offset: usize, row: usize, image: usize, size: Triple,
         texture: T, slice: usize, level: usize, origin: Triple, options: usize| {
            let part = region(slice, level, origin, size);
            this.upload((source, offset, strides(row, image)), texture, part, options)
        });

    let download = "copyFromTexture:sourceSlice:sourceLevel:sourceOrigin:sourceSize:\
                    toBuffer:destinationOffset:destinationBytesPerRow:destinationBytesPerImage:";
    class.method(download,
        |this: &This, texture: T, slice: usize, level: usize, origin: Triple, size: Triple,
         destination: B, offset: usize, row: usize, image: usize| {
            let part = region(slice, level, origin, size);
            this.download(texture, part, (destination, offset, strides(row, image)), 0)
        });
    class.method(&format!("{download}options:"),
        |this: &This, texture: T, slice: usize, level: usize, origin: Triple, size: Triple,
         destination: B, offset: usize, row: usize, image: usize, options: usize| {
            let part = region(slice, level, origin, size);
            this.download(texture, part, (destination, offset, strides(row, image)), options)
        });

    class.method("copyFromTexture:toTexture:", This::copy_texture);
    class.method(
        "copyFromTexture:sourceSlice:sourceLevel:\
         toTexture:destinationSlice:destinationLevel:sliceCount:levelCount:",
        |this: &This, source: T, slice: usize, level: usize,
         destination: T, to_slice: usize, to_level: usize, slices: usize, levels: usize| {
            let (from, to) = ([slice, level], [to_slice, to_level]);
            this.copy_slices(source, from, destination, to, [slices, levels])
        });
    class.method(
        "copyFromTexture:sourceSlice:sourceLevel:sourceOrigin:sourceSize:\
         toTexture:destinationSlice:destinationLevel:destinationOrigin:",
        |this: &This, source: T, slice: usize, level: usize, origin: Triple, size: Triple,
         destination: T, to_slice: usize, to_level: usize, to_origin: Triple| {
            let from = region(slice, level, origin, size);
            let to = region(to_slice, to_level, to_origin, size);
            this.copy_region(&source, from, &destination, to)
        });

    class.method("synchronizeResource:", This::synchronize);
    class.method("synchronizeTexture:slice:level:",
        |this: &This, texture: T, _: usize, _: usize| this.synchronize(texture.any()));
    class.methods(&["optimizeContentsForGPUAccess:", "optimizeContentsForCPUAccess:"],
        |this: &This, _: T| this.check_open());
}

#[derive(Clone, Default)]
pub struct BlitPassDescriptor;

class!(MTLBlitPassDescriptor holds Locked<BlitPassDescriptor>, define_blit_pass_descriptor);

fn define_blit_pass_descriptor(class: &mut Builder<Locked<BlitPassDescriptor>>) {
    class.descriptor();
    class.constructor(
        "",
        "blitPassDescriptor",
        Locked::<BlitPassDescriptor>::default,
    );
}

pub fn define_makers(class: &mut Builder<CommandBuffer>) {
    let open = |command_buffer: Id<CommandBuffer>| {
        let validation = if settings::is_validating() {
            Validation::Strict
        } else {
            Validation::Lenient
        };
        let native = command_buffer.native.blit_with(validation)?;
        Result::Ok(Id::new(Encoder::new(command_buffer, native)))
    };
    class.method("blitCommandEncoder", open);
    class.method(
        "blitCommandEncoderWithDescriptor:",
        move |this: Id<CommandBuffer>, _: Id<Locked<BlitPassDescriptor>>| open(this),
    );
}
