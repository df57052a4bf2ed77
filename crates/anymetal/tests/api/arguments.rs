//! Rust's types as arguments.

use anymetal::dynamic::{ElementType, HostArray};
use anymetal::reflect::Scalar;
use anymetal::{Argument, Element, ErrorKind, Grid, Value};
use bytemuck::{Pod, Zeroable};

use crate::{assert_refused, kernel, on_each_device};

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
struct Particle {
    position: [f32; 2],
    mass: f32,
    id: i32,
}

impl Element for Particle {}

#[test]
fn a_launch_borrows_slices_and_can_run_again() {
    on_each_device(|device| {
        let mut x = vec![1.0_f32, 2.0, 3.0];
        let mut launch = kernel(device, "scale")?.launch(Grid::threads(2));
        launch.arg(&mut x[1..]).named("k", 3).run()?;
        launch.run()?;
        drop(launch);
        assert_eq!(x, [1.0, 18.0, 27.0]);
        Ok(())
    });
}

#[test]
fn a_shared_borrow_is_refused_where_the_kernel_writes() {
    on_each_device(|device| {
        let scale = kernel(device, "scale")?;
        assert_refused(
            scale.launch(Grid::threads(1)).arg(&[1.0_f32]).arg(2).run(),
            "read-only",
        );
        Ok(())
    });
}

#[test]
fn casting_const_away_does_not_reach_a_shared_borrow() {
    static CONSTANT: [u32; 4] = [1; 4];
    on_each_device(|device| {
        let cheat = kernel(device, "cheat")?;
        let run = |x: Argument<'_>| cheat.launch(Grid::threads(4)).arg(x).run();
        // Whole pages could be used in place on any device.
        let pages = vec![1_u32; 1 << 20];
        let skipped = pages.as_ptr().align_offset(1 << 16);
        for x in [&CONSTANT[..], &pages[skipped..][..1 << 18]] {
            let error = run(x.into()).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::Kernel, "{error}");
            assert_eq!(std::hint::black_box(x)[..4], [1; 4]);
        }
        // The interpreter takes every such write for a fault.
        if device.id() == "interpreter" {
            return Ok(());
        }
        let mut lent = [1_u32; 4];
        run((&mut lent).into())?;
        assert_eq!(lent, [7; 4]);

        let buffer = device.buffer(&CONSTANT)?;
        let _guard = buffer.read()?;
        assert_refused(run((&buffer).into()), "guard");
        Ok(())
    });
}

#[test]
fn element_types_must_match() {
    on_each_device(|device| {
        let scale = kernel(device, "scale")?;
        let integers = device.zeros::<i32>(1)?;
        assert_refused(
            scale.launch(Grid::threads(1)).arg(&integers).arg(2).run(),
            "takes float32, but the array holds int32",
        );
        scale
            .launch(Grid::threads(1))
            .arg(&integers.cast::<f32>()?)
            .arg(2)
            .run()
    });
}

#[test]
fn arrays_stand_for_vectors_with_their_padding() {
    on_each_device(|device| {
        let sum3 = kernel(device, "sum3")?;
        let mut y = [0.0_f32; 4];
        assert_refused(
            sum3.launch(Grid::threads(4))
                .arg(&[[1.0_f32; 3]; 4])
                .arg(&mut y)
                .run(),
            "packed_float3",
        );
        sum3.launch(Grid::threads(4))
            .arg(&[[1.0_f32, 2.0, 3.0, 99.0]; 4])
            .arg(&mut y)
            .run()?;
        assert_eq!(y, [6.0; 4]);
        Ok(())
    });
}

#[test]
fn structs_go_as_bytes_or_by_field() {
    on_each_device(|device| {
        let push = kernel(device, "push")?;
        let mut particles = [Particle::zeroed(); 2];
        let by = Particle {
            position: [1.0, 2.0],
            mass: 3.0,
            id: 4,
        };
        let fields = Value::record([
            ("id", 4.into()),
            ("mass", 3.into()),
            ("position", [1, 2].into()),
        ]);
        push.launch(Grid::threads(2))
            .arg(&mut particles)
            .arg(Argument::bytes_of(&by))
            .run()?;
        push.launch(Grid::threads(2))
            .arg(&mut particles)
            .arg(fields)
            .run()?;
        assert_eq!(
            particles,
            [Particle {
                position: [6.0, 12.0],
                mass: 0.0,
                id: 8
            }; 2]
        );
        assert_refused(
            push.launch(Grid::threads(2))
                .arg(&mut particles)
                .arg(Argument::bytes_of(&1_u32))
                .run(),
            "too few",
        );
        Ok(())
    });
}

#[test]
fn strided_arrays_are_read_in_row_major_order_and_written_back() {
    on_each_device(|device| {
        let mut memory: Vec<f32> = (0..12).map(|index| index as f32).collect();
        let start = memory.as_mut_ptr();
        let float = || ElementType::Scalar(Scalar::Float);
        // SAFETY: both arrays lie within `memory`, which is left alone until the launch is over.
        let (transposed, backwards) = unsafe {
            (
                HostArray::new(start.cast(), float(), &[3, 2], &[4, 12])?,
                HostArray::new(start.add(11).cast(), float(), &[6], &[-4])?.writable(),
            )
        };
        kernel(device, "copy")?
            .launch(Grid::threads(6))
            .arg(transposed)
            .arg(backwards)
            .run()?;
        assert_eq!(memory, [0., 1., 2., 3., 4., 5., 5., 2., 4., 1., 3., 0.]);
        Ok(())
    });
}

#[test]
fn a_strided_view_of_a_buffer_keeps_what_is_written_to_the_buffer() {
    on_each_device(|device| {
        let source = "kernel void k(device float* a, device float* b) { a[0] = 1; b[2] = 2; }";
        let kernel = device.compile(source)?.kernel("k")?;
        let x = device.zeros::<f32>(4)?;
        let view = x.host_view()?;
        let float = ElementType::Scalar(Scalar::Float);
        // SAFETY: the array lies within the view, which outlives the launch.
        let even = unsafe { HostArray::new(view.as_ptr(), float, &[2], &[8])?.writable() };
        kernel.launch(Grid::threads(1)).arg(even).arg(&x).run()?;
        assert_eq!(x.to_vec()?, [1.0, 0.0, 2.0, 0.0]);
        Ok(())
    });
}

#[test]
fn slices_and_casts_are_checked() {
    on_each_device(|device| {
        let bytes = device.buffer(&[0_u8, 1, 0, 0, 2, 0, 0, 0, 9])?;
        assert_refused(bytes.cast::<u32>(), "whole number");
        assert_refused(bytes.slice(1..5)?.cast::<u32>(), "aligned");
        assert_refused(bytes.slice(4..10), "not within");
        assert_refused(bytes.slice(..=usize::MAX), "not within");
        assert_eq!(bytes.slice(..8)?.cast::<u32>()?.slice(1..)?.to_vec()?, [2]);
        assert!(bytes.slice(9..)?.read()?.is_empty());
        assert!(device.zeros::<u64>(usize::MAX).is_err());
        Ok(())
    });
}

#[test]
fn a_wrapped_vector_is_a_buffer() {
    on_each_device(|device| {
        let x = device.wrap(vec![1_u32; 5])?;
        let count = kernel(device, "count")?;
        for _ in 0..3 {
            count.launch(Grid::threads(5)).arg(&x).submit()?;
        }
        assert_eq!(x.to_vec()?, [4; 5]);
        Ok(())
    });
}
