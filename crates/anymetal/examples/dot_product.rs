//! Computes a dot product in two kernels on the default device, and checks it.

use anymetal::{Argument, Device, Grid, Result};

const SOURCE: &str = r"
#include <metal_stdlib>
using namespace metal;

kernel void multiply(device const float* a, device const float* b, device float* products,
                     uint i [[thread_position_in_grid]]) {
    products[i] = a[i] * b[i];
}

kernel void sum_groups(device const float* values, device float* sums, threadgroup float* partial,
                       uint i [[thread_position_in_grid]],
                       uint local [[thread_position_in_threadgroup]],
                       uint size [[threads_per_threadgroup]],
                       uint group [[threadgroup_position_in_grid]]) {
    partial[local] = values[i];
    for (uint stride = size / 2; stride > 0; stride /= 2) {
        threadgroup_barrier(mem_flags::mem_threadgroup);
        if (local < stride) partial[local] += partial[local + stride];
    }
    if (local == 0) sums[group] = partial[0];
}
";

const GROUP_SIZE: usize = 256;
const GROUPS: usize = 1024;
const LENGTH: usize = GROUPS * GROUP_SIZE;

fn main() -> Result<()> {
    let device = Device::system_default()?;
    let library = device.compile(SOURCE)?;

    let a: Vec<f32> = (0..LENGTH).map(|index| (index % 7) as f32).collect();
    let b: Vec<f32> = (0..LENGTH).map(|index| (index % 5) as f32).collect();
    let products = device.zeros::<f32>(LENGTH)?;
    let mut sums = vec![0.0_f32; GROUPS];

    // This launch uses only buffers, so it need not be waited for; the next runs after it.
    let multiplying = library
        .kernel("multiply")?
        .launch(Grid::threads(LENGTH))
        .arg(&device.buffer(&a)?)
        .arg(&device.buffer(&b)?)
        .arg(&products)
        .submit()?;
    library
        .kernel("sum_groups")?
        .launch(Grid::groups(GROUPS, GROUP_SIZE))
        .arg(&products)
        .arg(&mut sums)
        .arg(Argument::threadgroup(GROUP_SIZE * size_of::<f32>()))
        .run()?;
    multiplying.wait()?;

    let dot: f32 = sums.iter().sum();
    assert_eq!(dot, a.iter().zip(&b).map(|(a, b)| a * b).sum::<f32>());
    println!("a · b = {dot} on {}", device.name());
    Ok(())
}
