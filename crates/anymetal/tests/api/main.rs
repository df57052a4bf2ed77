//! What is particular to the Rust interface. The behaviour that all bindings share is tested from
//! Python.

mod arguments;
mod blits;
mod commands;
mod derive;
mod guards;
mod mtl;
mod pitfalls;
mod resources;
mod threads;

use std::fmt::Debug;

use anymetal::{Device, ErrorKind, Kernel, Result, internal};

const SOURCE: &str = r"
#include <metal_stdlib>
using namespace metal;

struct Particle { float2 position; float mass; int id; };

kernel void scale(device float* x, constant float& k, uint i [[thread_position_in_grid]]) { x[i] *= k; }
kernel void copy(device const float* x, device float* y, uint i [[thread_position_in_grid]]) { y[i] = x[i]; }
kernel void count(device uint* x, uint i [[thread_position_in_grid]]) { x[i] += 1; }
kernel void sum3(device const float3* x, device float* y, uint i [[thread_position_in_grid]]) {
    y[i] = x[i].x + x[i].y + x[i].z;
}
kernel void push(device Particle* p, constant Particle& by, uint i [[thread_position_in_grid]]) {
    p[i].position += by.position * by.mass;
    p[i].id += by.id;
}
kernel void cheat(device const uint* x, uint i [[thread_position_in_grid]]) { ((device uint*)x)[i] = 7; }
";

/// Runs `test` on every device present, and on the interpreter where there is a compiler for it.
fn on_each_device(test: impl Fn(&Device) -> Result<()>) {
    let interpreter = cfg!(target_os = "linux").then(|| internal::interpreter().unwrap());
    // `check` refuses what some of these tests do on purpose.
    let devices = Device::all()
        .into_iter()
        .filter(|device| device.id() != "check");
    for device in interpreter.into_iter().chain(devices) {
        println!("on {}", device.id());
        test(&device).unwrap();
    }
}

fn kernel(device: &Device, name: &str) -> Result<Kernel> {
    device.compile(SOURCE)?.kernel(name)
}

#[track_caller]
fn assert_refused<T: Debug>(result: Result<T>, words: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Argument, "{error}");
    assert!(error.to_string().contains(words), "{error}");
}
