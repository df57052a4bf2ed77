//! `MTLTexture`.

use std::ffi::c_void;
use std::slice;

use anymetal::mtl::HeapTexture;
use anymetal::{Strides, TextureRegion};

use super::base::{Region, Triple, despite_failures, made};
use super::device::Device;
use super::resource::{Resource, define_resource};
use super::texture_descriptor::TextureDescriptor;
use crate::bridge::{Builder, Id, In, Out, class};
use crate::locks::Locked;
use crate::report::{Result, refuse};

pub struct Texture {
    pub native: anymetal::Texture,
    pub resource: Resource,
    pub descriptor: TextureDescriptor,
    heap_share: Option<HeapTexture>,
}

pub fn region(
    slice: usize,
    level: usize,
    Triple(origin): Triple,
    Triple(size): Triple,
) -> TextureRegion {
    TextureRegion {
        origin,
        size,
        slice,
        level,
    }
}

pub fn strides(bytes_per_row: usize, bytes_per_image: usize) -> Strides {
    Strides {
        bytes_per_row,
        bytes_per_image,
    }
}

impl Texture {
    pub fn in_heap(
        share: HeapTexture,
        descriptor: TextureDescriptor,
        resource: Resource,
    ) -> Id<Self> {
        let native = anymetal::Texture::clone(&share);
        Id::new(Self {
            native,
            resource,
            descriptor,
            heap_share: Some(share),
        })
    }

    /// Whether it was made for any of these `MTLTextureUsage`s. One without a usage allows all.
    pub fn allows(&self, usage: usize) -> bool {
        self.descriptor.usage == 0 || self.descriptor.usage & usage != 0
    }

    fn read(&self, bytes: Out<c_void>, strides: Strides, region: TextureRegion) -> Result {
        if bytes.0.is_null() {
            refuse!("the pointer is null");
        }
        let length = self.native.region_byte_len(region, strides)?;
        // SAFETY: the caller has room for the region with these strides.
        let bytes = unsafe { slice::from_raw_parts_mut(bytes.0.cast(), length) };
        despite_failures(|| self.native.read_region(region, bytes, strides))
    }

    fn write(&self, bytes: In<c_void>, strides: Strides, region: TextureRegion) -> Result {
        // SAFETY: the caller passes the region with these strides.
        let bytes = unsafe { bytes.bytes(self.native.region_byte_len(region, strides)?) }?;
        despite_failures(|| self.native.write_region(region, bytes, strides))
    }
}

class!(MTLTexture holds Texture, define);

fn define(class: &mut Builder<Texture>) {
    class.conforms_to(&[c"MTLTexture"]);
    define_resource(
        class,
        |it| &it.resource,
        |it| it.heap_share.iter().for_each(HeapTexture::make_aliasable),
    );
    class.method("textureType", |this: &Texture| {
        this.descriptor.shape.texture_type
    });
    class.method("pixelFormat", |this: &Texture| {
        this.descriptor.shape.pixel_format
    });
    class.method("width", |this: &Texture| this.descriptor.shape.width);
    class.method("height", |this: &Texture| this.descriptor.shape.height);
    class.method("depth", |this: &Texture| this.descriptor.shape.depth);
    class.method("arrayLength", |this: &Texture| {
        this.descriptor.shape.array_length
    });
    class.method("mipmapLevelCount", |this: &Texture| {
        this.descriptor.shape.mipmap_level_count
    });
    class.method("sampleCount", |this: &Texture| {
        this.descriptor.shape.sample_count
    });
    class.method("usage", |this: &Texture| this.descriptor.usage);
    class.method("allowGPUOptimizedContents", |this: &Texture| {
        this.descriptor.allows_optimizing
    });
    class.method("compressionType", |this: &Texture| {
        this.descriptor.compression
    });
    class.methods(&["isFramebufferOnly", "isShareable"], |_: &Texture| false);
    class.methods(&["parentTexture", "buffer"], |_: &Texture| None::<Id>);

    class.method(
        "getBytes:bytesPerRow:fromRegion:mipmapLevel:",
        |this: &Texture, bytes: Out<c_void>, row: usize, part: Region, level: usize| {
            this.read(
                bytes,
                strides(row, 0),
                region(0, level, part.origin, part.size),
            )
        },
    );
    class.method(
        "getBytes:bytesPerRow:bytesPerImage:fromRegion:mipmapLevel:slice:",
        |this: &Texture,
         bytes: Out<c_void>,
         row: usize,
         image: usize,
         part: Region,
         level: usize,
         slice: usize| {
            this.read(
                bytes,
                strides(row, image),
                region(slice, level, part.origin, part.size),
            )
        },
    );
    class.method(
        "replaceRegion:mipmapLevel:withBytes:bytesPerRow:",
        |this: &Texture, part: Region, level: usize, bytes: In<c_void>, row: usize| {
            this.write(
                bytes,
                strides(row, 0),
                region(0, level, part.origin, part.size),
            )
        },
    );
    class.method(
        "replaceRegion:mipmapLevel:slice:withBytes:bytesPerRow:bytesPerImage:",
        |this: &Texture,
         part: Region,
         level: usize,
         slice: usize,
         bytes: In<c_void>,
         row: usize,
         image: usize| {
            this.write(
                bytes,
                strides(row, image),
                region(slice, level, part.origin, part.size),
            )
        },
    );
}

pub fn define_makers(class: &mut Builder<Device>) {
    class.method(
        "newTextureWithDescriptor:",
        |device: Id<Device>, descriptor: Id<Locked<TextureDescriptor>>| {
            let descriptor = descriptor.get();
            Result::Ok(
                made(descriptor.native().create(&device.native))?.map(|native| {
                    let resource = Resource::new(&device, descriptor.options, native.byte_len());
                    Id::new(Texture {
                        native,
                        resource,
                        descriptor,
                        heap_share: None,
                    })
                }),
            )
        },
    );
}
