//! What PTX is generated for small kernels. It needs no GPU.

#![cfg(target_os = "linux")]

use anymetal_codegen::ptx::{self, Target};
use anymetal_codegen::{Edges, Prepared, Variant};
use anymetal_reflect::{CompileOptions, ConstantValues, Source};
use anymetal_toolchain::Toolchain;

/// The instructions for a kernel with these parameters, the thread's position `i`, and this body.
fn generate(target: Target, parameters: &str, body: &str, adjust: fn(&mut Variant)) -> Vec<String> {
    let toolchain = Toolchain::find(None).unwrap();
    let source = Source::from_text(&format!(
        "#include <metal_stdlib>\nusing namespace metal;\n\
         kernel void test({parameters}, uint i [[thread_position_in_grid]]) {{ {body} }}"
    ));
    let unit = anymetal_msl::compile(&toolchain, &source, &CompileOptions::default()).unwrap();
    let kernel = unit.kernel("test", &ConstantValues::default()).unwrap();
    let mut variant = Variant {
        group: [64, 1, 1],
        edges: Edges::Whole,
        guarded: false,
        overlapping: false,
        large: false,
        alignment: Variant::MAX_ALIGNMENT,
        fixed_sizes: vec![None; kernel.bindings.len()].into(),
    };
    adjust(&mut variant);
    let prepared = Prepared::new(kernel).unwrap();
    let code = ptx::generate(&prepared, &variant, target, &toolchain).unwrap();
    assert!(
        !code.ptx.contains("activemask") && !code.ptx.contains("call"),
        "{}",
        code.ptx
    );
    code.ptx
        .lines()
        .map(|line| line.trim().to_owned())
        .collect()
}

/// Checks how many instructions start with each text, for the newest target.
#[track_caller]
fn check(parameters: &str, body: &str, adjust: fn(&mut Variant), expected: &[(&str, usize)]) {
    let lines = generate(
        Target::for_capability(9, 0).unwrap(),
        parameters,
        body,
        adjust,
    );
    for &(start, count) in expected {
        let found = lines.iter().filter(|line| line.starts_with(start)).count();
        assert_eq!(found, count, "{start} in\n{}", lines.join("\n"));
    }
}

const VECTORS: &str = "device const float4* x, device float4* y";
const FLOATS: &str = "device const float* x, device float* y";

#[test]
fn vectors_move_whole_even_under_guards() {
    let expected = [
        ("ld.global.nc.v4", 1),
        ("st.global.v4", 1),
        (".maxntid 64", 1),
    ];
    check(
        VECTORS,
        "y[i] = x[i] * 2;",
        |variant| variant.guarded = true,
        &expected,
    );
}

#[test]
fn a_buffer_that_may_change_avoids_the_read_only_cache() {
    check(
        FLOATS,
        "y[i] = x[i];",
        |variant| variant.overlapping = true,
        &[("ld.global.nc", 0)],
    );
}

#[test]
fn an_address_that_may_be_misaligned_gets_a_slow_path() {
    let body = "y[i] = *(device const float*)((device const char*)x + i);";
    check(
        FLOATS,
        body,
        |_| (),
        &[("ld.global.nc.b32", 1), ("ld.global.nc.b8", 4)],
    );
    let expected = [
        ("ld.global.nc.v4", 1),
        ("ld.global.nc.b32", 4),
        ("ld.global.nc.b8", 0),
    ];
    check(
        VECTORS,
        "y[i] = x[i] * 2;",
        |variant| variant.alignment = 4,
        &expected,
    );
}

#[test]
fn neighbours_move_whole_where_round_strides_would_align_them() {
    let parameters = "device const float* x, device float* y, constant ulong& n";
    let body = "x += i * n; y[i] = x[0] * x[1] + x[2] * x[3];";
    check(parameters, body, |_| (), &[("ld.global.nc.v4", 1)]);
    let body = "x += i * 5; y[i] = x[0] * x[1] + x[2] * x[3];";
    check(parameters, body, |_| (), &[("ld.global.nc.v", 0)]);
}

#[test]
fn inline_bytes_are_read_from_the_parameters() {
    let inline = |variant: &mut Variant| variant.fixed_sizes[0] = Some(64);
    check(
        FLOATS,
        "y[i] = x[i % 16];",
        inline,
        &[("ld.global", 0), ("ld.local", 0)],
    );
}

#[test]
fn an_undivided_warp_needs_no_ballots() {
    let body = "for (int k = 0; k < x[0]; ++k) y[i] = simd_sum(y[i]);";
    check(FLOATS, body, |_| (), &[("vote", 0)]);
    check(
        FLOATS,
        "if (x[i] > 0) return; y[i] = simd_shuffle(x[i], 1);",
        |_| (),
        &[("vote", 0)],
    );
}

#[test]
fn a_divided_warp_takes_a_ballot() {
    let body = "float r = x[i]; if (r > 0) r = simd_shuffle(r, 1); y[i] = r;";
    check(
        FLOATS,
        body,
        |_| (),
        &[("vote.sync.ballot", 1), ("shfl.sync.idx", 1)],
    );
}

#[test]
fn floats_flush_denormals_and_halves_do_not() {
    let body = "f[i] += f[i + 1]; h[i] = max(h[i] + h[i + 1], h[i + 2]);";
    let expected = [("add.ftz.f32", 1), ("add.f16", 1), ("max.f16", 1)];
    check("device float* f, device half* h", body, |_| (), &expected);
}

#[test]
fn fast_math_leaves_halves_in_their_order() {
    let halves = "device const half* x, device half* y";
    check(
        halves,
        "*y = x[0] / x[1] / x[2];",
        |_| (),
        &[("div.rn", 2), ("mul.f16", 0)],
    );
    let through_floats = "half a = x[0] * 0.5f, b = x[1] * 0.5f; *y = float(a) + float(b);";
    check(
        halves,
        through_floats,
        |_| (),
        &[("mul.ftz.f32", 2), ("mul.f16", 0)],
    );
    // What cannot overflow is still done in 16 bits.
    check(
        halves,
        "*y = max(x[0], abs(x[1]));",
        |_| (),
        &[("max.f16", 1), ("cvt.rn", 0)],
    );
}

#[test]
fn a_read_is_ordered_before_a_write_that_may_overlap_it() {
    let parameters = "threadgroup uint* slot, uint t [[thread_index_in_threadgroup]]";
    for (distance, barriers, warp_barriers) in [(0, 0, 0), (16, 0, 1), (32, 1, 0)] {
        let body = format!("slot[t] = slot[t ^ {distance}] + 1;");
        let expected = [("barrier.sync", barriers), ("bar.warp.sync", warp_barriers)];
        check(parameters, &body, |_| (), &expected);
    }
}

#[test]
fn fast_math_uses_the_approximate_instructions() {
    let body = "y[i] = sqrt(x[i]) / rsqrt(x[i + 1]) + exp2(x[i + 2]);";
    let expected = ["sqrt.approx", "div.full", "rsqrt.approx", "ex2.approx"].map(|name| (name, 1));
    check(FLOATS, body, |_| (), &expected);
}

#[test]
fn older_targets_get_only_instructions_that_they_have() {
    for target in Target::ALL {
        let lines = generate(target, "device uint* x", "x[i] = simd_max(x[i]);", |_| ());
        assert!(lines.contains(&format!(".target {}", target.name())));
        let has_redux = lines.iter().any(|line| line.starts_with("redux"));
        assert_eq!(has_redux, target.name() != "sm_75");
    }
}
