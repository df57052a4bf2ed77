//! Raises numbers to a power that is a function constant, with objc2-metal.
//!
//!     anymetal sdk cargo run

use std::error::Error;
use std::ptr::NonNull;
use std::slice;

use objc2::rc::autoreleasepool;
use objc2_foundation::ns_string;
use objc2_metal::*;

const SOURCE: &str = "
    constant uint exponent [[function_constant(0)]];
    kernel void powers(device uint* out, uint i [[thread_position_in_grid]]) {
        out[i] = 1;
        for (uint step = 0; step < exponent; step++) out[i] *= i;
    }";
const COUNT: usize = 100;
const EXPONENT: u32 = 3;

fn main() -> Result<(), Box<dyn Error>> {
    autoreleasepool(|_| run())
}

fn run() -> Result<(), Box<dyn Error>> {
    let device = MTLCreateSystemDefaultDevice().ok_or("there is no device")?;
    let library = device.newLibraryWithSource_options_error(ns_string!(SOURCE), None)?;
    let constants = MTLFunctionConstantValues::new();
    let exponent = NonNull::from(&EXPONENT).cast();
    // SAFETY: the pointer leads to a value of this type.
    unsafe { constants.setConstantValue_type_atIndex(exponent, MTLDataType::UInt, 0) };
    let function =
        library.newFunctionWithName_constantValues_error(ns_string!("powers"), &constants)?;
    let pipeline = device.newComputePipelineStateWithFunction_error(&function)?;
    let buffer = device
        .newBufferWithLength_options(4 * COUNT, MTLResourceOptions::StorageModeShared)
        .ok_or("there is no memory")?;

    let queue = device.newCommandQueue().ok_or("there is no queue")?;
    let commands = queue.commandBuffer().ok_or("there is no command buffer")?;
    let encoder = commands
        .computeCommandEncoder()
        .ok_or("there is no encoder")?;
    encoder.setComputePipelineState(&pipeline);
    // SAFETY: the buffer has an element for each thread.
    unsafe { encoder.setBuffer_offset_atIndex(Some(&buffer), 0, 0) };
    let line = |width| MTLSize {
        width,
        height: 1,
        depth: 1,
    };
    encoder.dispatchThreads_threadsPerThreadgroup(line(COUNT), line(32));
    encoder.endEncoding();
    commands.commit();
    commands.waitUntilCompleted();

    // SAFETY: the buffer holds that many, and the kernel is done.
    let powers = unsafe { slice::from_raw_parts(buffer.contents().cast::<u32>().as_ptr(), COUNT) };
    assert_eq!(
        powers,
        Vec::from_iter((0..COUNT as u32).map(|i| i.pow(EXPONENT)))
    );
    println!("right on {}", device.name());
    Ok(())
}
