//! Structs that derive `Element`, whose fields are checked against the kernel's.

use anymetal::{Argument, Device, Element, Grid, Result, f16};
use bytemuck::{Pod, Zeroable};

use crate::{assert_refused, on_each_device};

const SOURCE: &str = r"
#include <metal_stdlib>
using namespace metal;

struct Pair { float mass; int id; };
struct Body { float3 position; Pair pairs[2]; half2 maxSpeed; bool is_fixed; };
struct Path { float3 points[3]; };
struct Either { union { float real; int whole; }; device float* data; };

kernel void weigh(device Body* bodies, constant Pair& extra, uint i [[thread_position_in_grid]]) {
    bodies[i].pairs[1].mass += bodies[i].position.z * extra.mass + bodies[i].maxSpeed.y;
}
kernel void pair(constant Pair& value) {}
kernel void body(constant Body& value) {}
kernel void path(constant Path& value) {}
kernel void either(constant Either& value) {}
kernel void points(constant float3* value) {}
kernel void packed_points(constant packed_float3* value) {}
";

macro_rules! mirror {
    ($($item:item)*) => {$(
        #[derive(Clone, Copy, Debug, Element, Pod, Zeroable)]
        #[repr(C)]
        $item
    )*};
}

mirror! {
    struct Pair { mass: f32, id: i32 }
    struct Point { x: f32, y: f32, z: f32 }
}

/// Mirrors `Body`, given the right types.
#[derive(Clone, Copy, Element, Pod, Zeroable)]
#[repr(C, packed)]
struct Body<Position = [f32; 3], Pairs = [Pair; 2], Padding = [u8; 11]> {
    position: Position,
    _pad: f32,
    pairs: Pairs,
    max_speed: [f16; 2],
    is_fixed: u8,
    padding: Padding,
}

/// Launches the kernel `name` with a `T`, by value, in a slice and in a buffer.
fn give<T: Element>(device: &Device, name: &str) -> Result<()> {
    let kernel = device.compile(SOURCE)?.kernel(name)?;
    let (values, buffer) = ([T::zeroed()], device.zeros::<T>(1)?);
    let arguments = [
        Argument::copy_of(&values[0]),
        (&values).into(),
        (&buffer).into(),
    ];
    let [first, others @ ..] = arguments.map(|it| kernel.launch(Grid::threads(1)).arg(it).run());
    assert!(others.iter().all(|other| other.is_ok() == first.is_ok()));
    first
}

#[test]
fn a_matching_struct_goes_alone_or_in_a_buffer() {
    on_each_device(|device| {
        let weigh = device.compile(SOURCE)?.kernel("weigh")?;
        let mut body: Body = Body {
            position: [0.0, 0.0, 3.0],
            max_speed: [f16::ZERO, f16::ONE],
            ..Zeroable::zeroed()
        };
        let extra = Pair { mass: 2.0, id: 0 };
        weigh
            .launch(Grid::threads(1))
            .arg(&mut body)
            .arg(&extra)
            .run()?;
        let bodies = device.buffer(&[body])?;
        weigh
            .launch(Grid::threads(1))
            .arg(&bodies)
            .arg(&extra)
            .submit()?;
        let pairs = bodies.to_vec()?[0].pairs;
        assert_eq!(pairs[1].mass, 14.0);
        Ok(())
    });
}

#[test]
fn other_spellings_of_the_layout_are_accepted() -> Result<()> {
    #[derive(Clone, Copy, Debug, Pod, Zeroable)]
    #[repr(C)]
    struct Foreign(f32);
    mirror! {
        struct Renamed { weight: f32, r#type: i32 }
        struct Tuple(f32, i32);
        struct Wrapper(Pair);
        struct WithForeign { #[element(layout = f32)] mass: Foreign, id: i32 }
        struct Padded { point: Point, _w: u32 }
        struct Path { points: [Padded; 3] }
        struct Either { whole: i32, _pad: u32, data: u64 }
    }
    let device = &Device::system_default()?;
    give::<Renamed>(device, "pair")?;
    give::<Tuple>(device, "pair")?;
    give::<Wrapper>(device, "pair")?;
    give::<WithForeign>(device, "pair")?;
    give::<[Pair; 3]>(device, "pair")?;
    give::<Body<Point>>(device, "body")?;
    give::<Path>(device, "path")?;
    give::<Either>(device, "either")?;
    give::<Padded>(device, "points")?;
    give::<Point>(device, "packed_points")
}

#[test]
fn a_mismatch_names_the_field() -> Result<()> {
    mirror! {
        struct Swapped { id: i32, mass: f32 }
        struct Unsigned { mass: f32, id: u32 }
        struct Short { mass: f32, _pad: i32 }
        struct Long { mass: f32, id: i32, charge: f32 }
        struct Tight { points: [[f32; 3]; 4] }
        struct Narrow { real: f32, _pad: u32, data: [u32; 2] }
    }
    let device = &Device::system_default()?;
    assert_refused(
        give::<Swapped>(device, "pair"),
        "parameter `value` (constant Pair&) of kernel `pair`, given a value of Swapped: field \
         `mass` (float) is at byte 0 of its struct in the kernel, but at byte 4 in Rust",
    );
    let cases = [
        (
            give::<Unsigned>(device, "pair"),
            "`id` is int in the kernel, but u32 in Rust",
        ),
        (
            give::<Short>(device, "pair"),
            "`id` (int, at byte 4) is missing from Short",
        ),
        (
            give::<Long>(device, "pair"),
            "`charge` (at byte 8) is not in the kernel's Pair",
        ),
        (
            give::<Body<[i32; 3]>>(device, "body"),
            "`position` is float3 in the kernel",
        ),
        (give::<Body<[f32; 2]>>(device, "body"), "16 bytes against 8"),
        (
            give::<Body<Point, [Unsigned; 2]>>(device, "body"),
            "`pairs.id` is int",
        ),
        (
            give::<Body<Point, [Pair; 1]>>(device, "body"),
            "`pairs` is Pair[2]",
        ),
        (
            give::<Body<Point, [f32; 4]>>(device, "body"),
            "`pairs` is Pair[2]",
        ),
        (
            give::<Body<Point, [Pair; 2], [u8; 3]>>(device, "body"),
            "48 bytes, but Rust's Body takes 40",
        ),
        (
            give::<Tight>(device, "path"),
            "but [[f32; 3]; 4] in Rust; each vector of three is padded",
        ),
        (give::<Narrow>(device, "either"), "`data` is pointer"),
        (
            give::<Point>(device, "points"),
            "16 bytes, but Rust's Point takes 12",
        ),
        (
            give::<Pair>(device, "points"),
            "the fields of Pair are not those of float3",
        ),
    ];
    for (outcome, words) in cases {
        assert_refused(outcome, words);
    }
    Ok(())
}
