//! What kind of CPU code is generated for small kernels. Their results are tested from Python.

#![cfg(target_os = "linux")]

use anymetal_codegen::cpu::{self, Isa, Stage, Target};
use anymetal_codegen::{Edges, PassManager, Prepared, Variant};
use anymetal_reflect::{CompileOptions, ConstantValues, Source};
use anymetal_toolchain::Toolchain;

const AVX512: Target = Target {
    isa: Isa::Avx512,
    lanes: None,
};

struct Case {
    prepared: Prepared,
    variant: Variant,
    toolchain: Toolchain,
}

impl Case {
    /// A kernel of `x`, `y`, `n`, its position `p` and its position `local` in a 16 × 16 group.
    fn new(body: &str) -> Self {
        let toolchain = Toolchain::find(None).unwrap();
        let source = Source::from_text(&format!(
            "#include <metal_stdlib>\nusing namespace metal;\n\
             kernel void test(device const float* x, device float* y, constant uint& n,\n\
             uint2 p [[thread_position_in_grid]], uint2 local [[thread_position_in_threadgroup]])\n\
             {{ {body} }}"
        ));
        let unit = anymetal_msl::compile(&toolchain, &source, &CompileOptions::default()).unwrap();
        let kernel = unit.kernel("test", &ConstantValues::default()).unwrap();
        let variant = Variant {
            group: [16, 16, 1],
            edges: Edges::Whole,
            guarded: true,
            overlapping: false,
            large: false,
            alignment: 1,
            fixed_sizes: [None, None, Some(4)][..].into(),
        };
        Self {
            prepared: Prepared::new(kernel, &mut PassManager::default()).unwrap(),
            variant,
            toolchain,
        }
    }

    fn text(&self, stage: Stage) -> String {
        cpu::text(
            &self.prepared,
            &self.variant,
            &AVX512,
            &self.toolchain,
            stage,
            &mut PassManager::default(),
        )
        .unwrap()
    }
}

#[test]
fn indices_that_may_wrap_are_still_contiguous() {
    let assembly =
        Case::new("y[p.y * n + p.x] = x[p.y * n + p.x + 1] * x[p.y];").text(Stage::Assembly);
    assert!(assembly.contains("zmm"));
    assert!(
        !assembly.contains("gather") && !assembly.contains("scatter"),
        "{assembly}"
    );
}

#[test]
fn short_structures_move_by_shuffles() {
    let case = Case::new("float4 v = ((device const float4*)x)[p.x]; y[p.x] = dot(v, v);");
    assert!(case.text(Stage::Assembly).contains("vperm"));
}

#[test]
fn threadgroup_guards_are_proved_from_the_shape_and_from_branches() {
    let text = Case::new(
        "threadgroup float row[16][16];
         row[local.y][local.x] = 1;
         threadgroup_barrier(mem_flags::mem_threadgroup);
         if (local.x < 8) row[local.y][local.x + 8] = 2;",
    )
    .text(Stage::Scalar);
    assert_eq!(text.matches("store float").count(), 2);
    assert!(!text.contains("__am_fault"), "{text}");
}

/// The threadgroup barriers and SIMD-group barriers that are added to some statements, which may
/// use the thread's index `t` and the threadgroup arrays `a` and `b`.
fn added_barriers(statements: &str) -> [usize; 2] {
    let text = Case::new(&format!(
        "threadgroup float a[2048], b[256];
         uint t = local.y * 16 + local.x;
         a[t] = b[t] = x[t];
         threadgroup_barrier(mem_flags::mem_threadgroup);
         {statements}
         threadgroup_barrier(mem_flags::mem_threadgroup);
         y[t] = a[t ^ 1] + b[t ^ 1];"
    ))
    .text(Stage::Scalar);
    let count = |name| text.matches(&format!("call void @__am_{name}")).count();
    [count("threadgroup_barrier") - 2, count("simdgroup_barrier")]
}

#[test]
fn accesses_that_cannot_meet_get_no_barrier() {
    for statements in [
        "a[t] += b[t ^ 32];",
        "a[t + 256] = a[255 - t];",
        "a[n + t] *= 2;",
        "a[t] = a[n % 8 + 256];",
        "for (uint k = 0; k < n; ++k) a[k * 256 + t] *= 2;",
        "for (uint k = 0; k < n; ++k) for (int j = 0; j < 4; ++j) a[t * 4 + j] += x[k];",
        "threadgroup float* q = a + t; for (uint k = 0; k < n; ++k, q += 256) *q *= 2;",
        // Only once the loop is unrolled is it plain where these pointers lead.
        "threadgroup float* rows[2];
         for (short k = 0; k < 2; ++k) rows[k] = a + 256 * k;
         for (short k = 0; k < 2; ++k) rows[k][t] *= 2;",
        "float v = 0; if (t < 128) v = a[t + 128]; if (t < 128) a[t] += v;",
        "for (uint k = 0; k < n; ++k)
             atomic_fetch_add_explicit((threadgroup atomic_uint*)a + uint(x[k]), 1, memory_order_relaxed);",
    ] {
        assert_eq!(added_barriers(statements), [0, 0], "{statements}");
    }
}

#[test]
fn a_read_that_may_be_overwritten_gets_the_least_barrier_that_serves() {
    for (statements, expected) in [
        ("a[t] = a[t ^ 32];", [1, 0]),
        ("a[t] = a[t ^ 16];", [0, 1]),
        ("a[t] = a[t / 32 * 32 + n % 32];", [0, 1]),
        ("a[t] = a[t ^ n]; b[t] = a[t] + 1;", [1, 0]),
        (
            "float v = a[0]; for (uint k = 0; k < n; ++k) a[k * 256 + t] = v;",
            [1, 0],
        ),
    ] {
        assert_eq!(added_barriers(statements), expected, "{statements}");
    }
}

#[test]
fn no_barrier_goes_where_some_threads_might_not_come() {
    for statements in [
        "if (x[t] > 0) a[t] = a[t ^ 32];",
        // Another threadgroup may change `y` while this one reads it.
        "if (y[0] > 0) a[t] = a[t ^ 32];",
        "if (t == 0) b[0] = 0; if (b[0] > 0) a[t] = a[t ^ 32];",
        "threadgroup atomic_uint* turn = (threadgroup atomic_uint*)b;
         while (atomic_load_explicit(turn, memory_order_relaxed) != t / 32) {}
         atomic_store_explicit(turn, t / 32 + 1, memory_order_relaxed);",
    ] {
        assert_eq!(added_barriers(statements), [0, 0], "{statements}");
    }
}

#[test]
fn a_counted_loop_gets_an_unguarded_copy() {
    let text =
        Case::new("for (uint k = p.x; k < n; k += 16) y[p.y * n + k] = x[k];").text(Stage::Scalar);
    assert_eq!(text.matches("call i1 @__am_unanimous").count(), 1);
    assert_eq!(text.matches("store float").count(), 2);
    assert_eq!(text.matches("call void @__am_fault").count(), 1);
}

#[test]
fn a_thread_that_walks_its_own_row_has_its_loop_vectorised() {
    let body = "float sum = 0; for (uint k = 0; k < n; ++k) sum += x[p.x * n + k]; y[p.x] = sum;";
    let assembly = Case::new(body).text(Stage::Assembly);
    assert!(
        assembly.contains("vaddps") && !assembly.contains("gather"),
        "{assembly}"
    );
}

#[test]
fn facts_follow_the_code_and_not_the_signature() {
    let case = Case::new("((device float*)x)[p.x] = y[p.x];");
    assert_eq!(case.prepared.facts().written, [true, false, false]);
    assert!(!case.prepared.facts().sees_lanes);
    assert!(
        Case::new("y[p.x] = simd_sum(x[p.x]);")
            .prepared
            .facts()
            .sees_lanes
    );
}

/// Linking refuses undefined symbols, so this finds any operation that LLVM leaves to a library.
#[test]
fn code_for_every_instruction_set_needs_no_library() {
    let case = Case::new(
        "float v = x[p.x]; half h = half(v); long wide = long(v) / long(n);
         h = fma(h, h, rint(h)) / fmax(h, floor(h));
         y[p.x] = float(bfloat(v) * bfloat(wide)) + h + round(v) + precise::sin(v) + pow(v, v)
             + rsqrt(v) + simd_prefix_inclusive_sum(v) + mulhi(wide, wide) + half(ulong(wide));
         atomic_fetch_add_explicit((device atomic_float*)y, v, memory_order_relaxed);",
    );
    for isa in Isa::ALL {
        let target = Target { isa, lanes: None };
        let code = cpu::generate(&case.prepared, &case.variant, &target, &case.toolchain);
        assert!(
            code.unwrap().shared_object.starts_with(b"\x7fELF"),
            "{isa:?}"
        );
    }
}
