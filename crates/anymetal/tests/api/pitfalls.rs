//! What goes wrong for users of other Metal tools. Threads, `fork`, endless kernels, leaks and the
//! types of arguments have files of their own.

use anymetal::reflect::Severity;
use anymetal::{Argument, CompileOptions, ErrorKind, Grid, MathMode, PixelFormat};

use crate::{assert_refused, kernel, on_each_device};

#[test]
fn submitted_work_and_views_keep_what_they_use() {
    on_each_device(|device| {
        let result = device.zeros::<f32>(1000)?;
        for round in 0..20 {
            let intermediate = device.buffer(&[round as f32; 1000])?;
            let mut launch = kernel(device, "copy")?.launch(Grid::threads(1000));
            launch.arg(&intermediate).arg(&result).submit()?;
        }
        let view = result.host_view()?;
        drop(result);
        // SAFETY: the view has 1,000 floats, and nothing writes them any more.
        assert_eq!(unsafe { view.as_ptr().cast::<f32>().add(999).read() }, 19.0);
        Ok(())
    });
}

#[test]
fn threads_are_not_threadgroups() {
    on_each_device(|device| {
        let mut x = [0_u32; 256];
        let grid = Grid::threads(24).group_size(256);
        kernel(device, "count")?.launch(grid).arg(&mut x).run()?;
        assert_eq!(x.iter().sum::<u32>(), 24);
        Ok(())
    });
}

#[test]
fn what_is_too_large_gives_both_numbers() {
    on_each_device(|device| {
        let source =
            "kernel void k(threadgroup int* x, ushort i [[thread_position_in_grid]]) { x[0] = i; }";
        let kernel = device.compile(source)?.kernel("k")?;
        let run = |grid, bytes| kernel.launch(grid).arg(Argument::threadgroup(bytes)).run();
        for number in ["2048", "1024"] {
            assert_refused(run(Grid::groups(1, 2048), 16), number);
        }
        for number in ["65536", "32768"] {
            assert_refused(run(Grid::groups(1, 1), 65536), number);
        }
        assert_refused(run(Grid::groups(70_000, 1), 16), "ushort");
        Ok(())
    });
}

#[test]
fn each_math_mode_has_its_own_code_and_keeps_special_values() {
    const SOURCE: &str = "#include <metal_stdlib>
    kernel void k(device float* x) {
        x[0] = metal::exp(x[0]);
        x[1] = metal::isnan(x[1]);
        x[2] = metal::tanh(x[2]);
    }";
    on_each_device(|device| {
        // Apple's fast math promises none of this.
        let modes = [MathMode::Safe, MathMode::Fast];
        for mode in &modes[..if device.id().starts_with("metal") {
            1
        } else {
            2
        }] {
            let library = device.compile_with(SOURCE, &CompileOptions::new().math(*mode))?;
            let mut x = [f32::NEG_INFINITY, f32::NAN, 100.0];
            let kernel = library.kernel("k")?;
            kernel.launch(Grid::threads(1)).arg(&mut x).run()?;
            assert_eq!(x, [0.0, 1.0, 1.0]);
        }
        Ok(())
    });
}

#[test]
fn an_empty_buffer_and_an_empty_grid_do_nothing() {
    on_each_device(|device| {
        let x = device.zeros::<u32>(0)?;
        let count = kernel(device, "count")?;
        count.launch(Grid::threads(0)).arg(&x).run()?;
        assert_eq!(x.to_vec()?, []);
        Ok(())
    });
}

#[test]
fn data_past_4_gib_is_reached() {
    const FAR: usize = (1 << 32) + 5;
    on_each_device(|device| {
        if device.limits().max_buffer_length <= FAR {
            println!("skipped: the device has no buffer that large");
            return Ok(());
        }
        let source = "kernel void k(device uchar* x, constant ulong& at) { x[at] = 7; }";
        let (kernel, x) = (
            device.compile(source)?.kernel("k")?,
            device.zeros::<u8>(FAR + 1)?,
        );
        kernel.launch(Grid::threads(1)).arg(&x).arg(FAR).run()?;
        assert_eq!(x.slice(FAR..)?.to_vec()?, [7]);
        assert_eq!(x.slice(5..6)?.to_vec()?, [0]);
        Ok(())
    });
}

#[test]
fn a_name_of_no_value_is_an_error() {
    let error = "rgb9".parse::<PixelFormat>().unwrap_err();
    assert!(error.to_string().contains("rgba8unorm"), "{error}");
}

#[test]
fn a_compile_error_has_its_place_and_text() {
    on_each_device(|device| {
        let error = device.compile("kernel void k() {\n  oops;\n}").unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Compile);
        let first = &error.diagnostics()[0];
        let place = first.location.as_ref().unwrap();
        assert_eq!((place.line, place.column), (2, 3));
        assert!(first.message.contains("oops"), "{error}");
        Ok(())
    });
}

#[test]
fn a_library_has_its_warnings() {
    on_each_device(|device| {
        let library = device.compile("kernel void k(device int* x) {\n  x[0] == 1;\n}")?;
        let first = &library.warnings()[0];
        assert_eq!(first.severity, Severity::Warning);
        assert_eq!(first.location.as_ref().unwrap().line, 2);
        assert_eq!(device.compile("kernel void k() {}")?.warnings(), []);
        Ok(())
    });
}
