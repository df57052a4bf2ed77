//! Errors name the fault, and point at it in the user's own text.

use anymetal_reflect::{ConstantValues, Severity};

use crate::{compile, refusal};

/// The first error must be where `source` has a `^`, and say `expected`.
#[track_caller]
fn check(source: &str, expected: &str) {
    let (before, _) = source.split_once('^').unwrap();
    let source = source.replacen('^', "", 1);
    let error = refusal(&source);
    let location = error.diagnostics[0]
        .location
        .as_ref()
        .unwrap_or_else(|| panic!("{error}"));
    let line = before.split('\n').count();
    let column = before.rsplit('\n').next().unwrap().chars().count() + 1;
    assert_eq!(
        (location.line as usize, location.column as usize),
        (line, column),
        "{error}"
    );
    assert_eq!(location.text.as_deref(), source.lines().nth(line - 1));
    assert!(error.diagnostics[0].message.contains(expected), "{error}");
    for internal in [
        "__am",
        "__attribute__",
        "address_space",
        "<library>",
        "<stdin>",
        "_Float16",
    ] {
        assert!(!error.to_string().contains(internal), "{error}");
    }
}

#[test]
fn the_report_reads_like_a_compilers() {
    assert_eq!(
        refusal("kernel void k(device float* x [[buffer(0)]]) {\n    x[0] = y;\n}").to_string(),
        "<source>:2:12: error: use of undeclared identifier 'y'\n    2 |     x[0] = y;\n      |            ^"
    );
}

#[test]
fn columns_survive_rewriting_comments_and_macros() {
    check(
        "kernel void k(device half* x [[buffer(0)]]) { x[0] = 1.0h   +  ^y; }",
        "'y'",
    );
    check(
        "kernel void k() {\r\n\t/* café */ float a = 1.0; a = a + ^b; // é\r\n}",
        "'b'",
    );
    check(
        "#define TWO (1 + 1)\nkernel void k() { int a = TWO * ^b * TWO; }",
        "'b'",
    );
    check(
        "#define BAD(x) x = b\nkernel void k() { int a; ^BAD(a); }",
        "'b'",
    );
    check(
        "kernel void k() {\n  int a = 1^\n  int b;\n}",
        "expected ';'",
    );
    check(
        "kernel void k() {}\n\n\n\n\n\n\n\n\n\n\n\n  #^error stop here",
        "stop here",
    );
}

#[test]
fn a_bracket_without_a_partner_is_blamed() {
    let kernel = |body: &str| format!("kernel void k(device float* y) {{\n  {body}\n}}");
    check(&kernel("y[0] = ^(1;"), "never closed");
    check(&kernel("y[0] = y^[1);"), "never closed");
    check(&kernel("y[0] = 1^);"), "closes nothing");
    check(
        "kernel void k(device float* y) ^{\n  y[0] = 1;",
        "never closed",
    );
}

#[test]
fn types_are_spelled_as_in_metal() {
    check(
        "kernel void k(device half4* x) { threadgroup uint* ^p = x; }",
        "'threadgroup uint *' with an lvalue of type 'device half4 *'",
    );
    check(
        "kernel void k(constant float* x) { x[0] ^= 1; }",
        "read-only",
    );
    check(
        "kernel void k() { float2 v; v.^z = 1; }",
        "no member named 'z' in 'float2'",
    );
    check(
        "kernel void k() { float4 v = ^float4(1, 2, 3, 4, 5); }",
        "'float4'",
    );
    check(
        "kernel void k(device float2* v) { ^dot(v[0], 1, 2); }",
        "'dot'",
    );
}

#[test]
fn a_repair_that_was_not_needed_leaves_the_error_as_it_was() {
    let before = "struct S { int a; uint b : 2; }; void f(int, float2);\n";
    for (statement, expected) in [
        ("S s; float2 v = ^float2(s);", "from 'S' to 'float2'"),
        ("S s; ^S(s.b, 1, 2);", "excess elements"),
        ("^f(\"a\", {1, 2});", "'f'"),
        ("int x[2]; x^[1.5f] = 0;", "not an integer"),
        ("S s; s = true ^? s : 1.0f;", "'S' and 'float'"),
        ("float x = 1; x ^<< 2 * 2;", "'float' and 'int'"),
        ("static_assert(^false, \"never\");", "never"),
    ] {
        check(
            &format!("{before}kernel void k() {{ {statement} }}"),
            expected,
        );
    }
}

#[test]
fn an_error_inside_the_library_moves_to_its_caller() {
    check(
        "kernel void k(device short* x) {\n  x[0] = ^as_type<short>(1.0f);\n}",
        "same size",
    );
    check(
        "kernel void k(device float2* x) {\n  x[0] = x[1] ^% x[2];\n}",
        "invalid operands",
    );
}

#[test]
fn parameters_are_checked() {
    check("kernel void k(float ^scale) {}", "'constant float&'");
    check(
        "kernel void k(float* ^x) {}",
        "device, constant or threadgroup",
    );
    check(
        "kernel void k(uint ^i [[thread_positon_in_grid]]) {}",
        "[[thread_positon_in_grid]]",
    );
    check(
        "kernel void k(int ^i [[thread_position_in_grid]]) {}",
        "needs the type uint",
    );
    check(
        "kernel void k(uint2 ^i [[thread_index_in_simdgroup]]) {}",
        "uint or ushort",
    );
    check(
        "kernel void k(uint2 a [[thread_position_in_grid]],\n uint ^b [[threads_per_threadgroup]]) {}",
        "same number",
    );
    check(
        "kernel void k(device int* a [[buffer(1)]], device int* ^b [[buffer(1)]]) {}",
        "both have buffer index 1",
    );
    check(
        "kernel void k(device int* ^a [[buffer(31)]]) {}",
        "from 0 to 30",
    );
    check(
        "kernel void k(device int* ^a [[buffer(-1)]]) {}",
        "from 0 to 30",
    );
    check(
        "kernel void k(device int* a [[buffer(^SLOT)]]) {}",
        "'SLOT'",
    );
    check(
        "kernel void k(threadgroup int* ^a [[buffer(0)]]) {}",
        "[[threadgroup(n)]]",
    );
    check("kernel int ^k() { return 1; }", "must return void");
}

#[test]
fn names_and_constants_are_unique() {
    check(
        "kernel void k() {}\n[[host_name(\"k\")]] kernel void ^j() {}",
        "more than one kernel",
    );
    check(
        "constant int a [[function_constant(0)]];\nconstant int ^b [[function_constant(0)]];",
        "both have index 0",
    );
}

#[test]
fn variables_that_outlive_a_call_are_constant() {
    check(
        "int ^counter;\nkernel void k(device int* x) { *x = ++counter; }",
        "must be declared 'constant'",
    );
    check(
        "kernel void k(device int* x) { static int ^seen[2]; *x = ++seen[1]; }",
        "must be declared 'constant'",
    );
}

#[test]
fn missing_features_are_named() {
    check(
        "kernel void k(metal::texture2d_ms<float> ^image [[texture(0)]]) {}",
        "multisampled",
    );
    check("kernel void k(device double* ^x) {}", "'double'");
    check(
        "kernel void k(device float* x) {\n  ^double d = x[0]; x[0] = d * d;\n}",
        "double",
    );
    check(
        "kernel void k(device float* x) {\n^*x = metal::dfdx(*x);\n}",
        "fragment function",
    );
    check(
        "kernel void k(constant int& n) { int own[^n]; }",
        "variable length",
    );
    check(
        "float missing(float);\nkernel void k(device float* x) {\n  ^*x = missing(1);\n}",
        "`missing`",
    );
}

#[test]
fn a_missing_feature_refuses_only_the_kernels_that_use_it() {
    let unit = compile(
        "using namespace metal;
         kernel void sky(texture2d_ms<half> from, device uint* x) { *x = from.get_width(); }
         kernel void wide(device float* x) { double d = *x; *x = d * d; }
         kernel void fine(device float* x) { *x = 1; }",
    );
    let works = |name| unit.kernel(name, &ConstantValues::new()).is_ok();
    assert_eq!(
        unit.names().map(works).collect::<Vec<_>>(),
        [false, false, true]
    );
}

#[test]
fn warnings_are_kept() {
    let unit = compile("kernel void k(device int* x) {\n  *x == 1;\n}");
    let warning = &unit.warnings()[0];
    assert_eq!(
        (warning.severity, warning.location.as_ref().unwrap().line),
        (Severity::Warning, 2)
    );
}

#[test]
fn an_unknown_attribute_is_a_warning_with_a_suggestion() {
    let unit = compile(
        "struct Out { float4 p [[position]]; float4 c [[user(c), flat]]; };
         kernel void k(device int* a [[maybe_unused, bufer(1)]], device int* b __attribute__((alined))) {}",
    );
    let messages: Vec<_> = unit
        .warnings()
        .iter()
        .map(|warning| &warning.message)
        .collect();
    assert_eq!(
        messages[0],
        "the unknown attribute 'bufer' is ignored; did you mean `buffer` or `user`?"
    );
    assert!(
        messages[1].contains("alined") && messages.len() == 2,
        "{messages:?}"
    );
}

#[test]
fn truncated_source_is_an_error_and_never_a_panic() {
    let source = "template <class T> struct S { T f() const device { return 'a'; } }; constant bool b [[function_constant(0)]]; \
                  [[host_name(\"k\")]] kernel void j(device int a[2] [[buffer(0), function_constant(b)]]) { threadgroup int t[2]; }";
    for end in (1..source.len()).step_by(7) {
        assert!(!refusal(&source[..end]).diagnostics.is_empty());
    }
    assert!(refusal(&"{".repeat(100_000)).to_string().contains("nested"));
}
