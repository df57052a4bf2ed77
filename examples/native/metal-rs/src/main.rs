//! Transposes an image from one texture to another, with the `metal` crate.
//!
//!     anymetal sdk cargo run

use std::error::Error;

use metal::objc::rc::autoreleasepool;
use metal::*;

const SOURCE: &str = "
    #include <metal_stdlib>
    using namespace metal;
    kernel void flip(texture2d<uint> from, texture2d<uint, access::write> to,
                     uint2 at [[thread_position_in_grid]]) {
        to.write(from.read(at), at.yx);
    }";

fn main() -> Result<(), Box<dyn Error>> {
    autoreleasepool(run)
}

fn texture(device: &Device, width: u64, height: u64, usage: MTLTextureUsage) -> Texture {
    let descriptor = TextureDescriptor::new();
    descriptor.set_pixel_format(MTLPixelFormat::R8Uint);
    descriptor.set_width(width);
    descriptor.set_height(height);
    descriptor.set_storage_mode(MTLStorageMode::Shared);
    descriptor.set_usage(usage);
    device.new_texture(&descriptor)
}

fn run() -> Result<(), Box<dyn Error>> {
    let device = Device::system_default().ok_or("there is no device")?;
    let library = device.new_library_with_source(SOURCE, &CompileOptions::new())?;
    let function = library.get_function("flip", None)?;
    let pipeline = device.new_compute_pipeline_state_with_function(&function)?;

    let mut texels = [1_u8, 2, 3, 4, 5, 6];
    let wide = texture(&device, 3, 2, MTLTextureUsage::ShaderRead);
    let tall = texture(&device, 2, 3, MTLTextureUsage::ShaderWrite);
    wide.replace_region(MTLRegion::new_2d(0, 0, 3, 2), 0, texels.as_ptr().cast(), 3);

    let queue = device.new_command_queue();
    let commands = queue.new_command_buffer();
    let encoder = commands.new_compute_command_encoder();
    encoder.set_compute_pipeline_state(&pipeline);
    encoder.set_textures(0, &[Some(&wide), Some(&tall)]);
    encoder.dispatch_threads(MTLSize::new(3, 2, 1), MTLSize::new(8, 8, 1));
    encoder.end_encoding();
    commands.commit();
    commands.wait_until_completed();

    tall.get_bytes(
        texels.as_mut_ptr().cast(),
        2,
        MTLRegion::new_2d(0, 0, 2, 3),
        0,
    );
    assert_eq!(texels, [1, 4, 2, 5, 3, 6]);
    println!("right on {}", device.name());
    Ok(())
}
