//! Signatures and layouts.

use anymetal_reflect::{
    BuiltIn, ConstantValue, ConstantValues, DataType, ParameterKind, Scalar, Shape,
};

use crate::compile;

#[test]
fn parameters_come_in_the_order_of_arguments() {
    let unit = compile(
        "typedef half4 colour;
         kernel void k(threadgroup int* scratch, ushort2 position [[thread_position_in_grid]],
                       device colour const* __restrict from [[buffer(2)]], constant uint& concept,
                       volatile device metal::atomic_uint* counter, device void*, constant float (&grid)[2][3]) {}",
    );
    let signature = unit.signature("k").unwrap();
    let listed: Vec<_> = (signature.parameters.iter())
        .map(|parameter| {
            (
                &*parameter.name,
                parameter.index,
                &*parameter.type_name,
                parameter.writable,
            )
        })
        .collect();
    assert_eq!(
        listed,
        [
            ("concept", 0, "constant uint&", false),
            ("counter", 1, "device atomic_uint*", true),
            ("from", 2, "const device half4*", false),
            ("_5", 3, "device void*", true),
            ("grid", 4, "constant float (&)[2][3]", false),
            ("scratch", 0, "threadgroup int*", true),
        ]
    );
    assert_eq!(signature.parameters[5].kind, ParameterKind::Threadgroup);
    let built_in = &signature.built_ins[0];
    assert_eq!(
        (built_in.built_in, built_in.scalar, built_in.components),
        (BuiltIn::ThreadPositionInGrid, Scalar::UShort, 2)
    );
}

fn element(declarations: &str, name: &str) -> DataType {
    let unit = compile(&format!(
        "using namespace metal; {declarations} kernel void k(device {name}* x) {{}}"
    ));
    unit.signature("k").unwrap().parameters[0].element.clone()
}

#[test]
fn structs_have_their_real_layout() {
    let particle = element(
        "enum class Kind : ushort { a };
         struct Base { bool alive; };
         typedef struct { bfloat x; } Inner;
         namespace n { struct Particle : Base {
             static constant int count = 1;
             float3 position; packed_float3 velocity; Kind kind; Inner inner[2]; half2x3 frame;
             array<char, 3> tag; union { int i; float f; }; device float* next;
             float mass() const { return 1; }
         }; }",
        "n::Particle",
    );
    assert_eq!(
        (&*particle.name, particle.size, particle.alignment),
        ("n::Particle", 96, 16)
    );
    let Shape::Struct(fields) = &particle.shape else {
        panic!("{particle:?}")
    };
    let listed: Vec<_> = fields
        .iter()
        .map(|field| (&*field.name, field.offset, &*field.data_type.name))
        .collect();
    assert_eq!(
        listed,
        [
            ("alive", 0, "bool"),
            ("position", 16, "float3"),
            ("velocity", 32, "packed_float3"),
            ("kind", 44, "Kind"),
            ("inner", 46, "Inner[2]"),
            ("frame", 56, "half2x3"),
            ("tag", 72, "array<char, 3>"),
            ("i", 76, "int"),
            ("f", 76, "float"),
            ("next", 80, "pointer"),
        ]
    );
    assert_eq!(fields[3].data_type.shape, Shape::Scalar(Scalar::UShort));
}

#[test]
fn unusual_structs_keep_their_size_and_alignment() {
    let layout = |declaration| {
        let data_type = element(declaration, "S");
        (
            data_type.size,
            data_type.alignment,
            data_type.shape == Shape::Opaque,
        )
    };
    assert_eq!(layout("struct alignas(32) S { int a; };"), (32, 32, false));
    assert_eq!(
        layout("struct __attribute__((packed)) S { char a; int b; };"),
        (5, 1, false)
    );
    assert_eq!(layout("struct S { uint a : 3, b : 5; };"), (4, 4, true));
    assert_eq!(
        layout("template <class T> struct G { T a[3]; }; using S = G<short>;"),
        (6, 2, false)
    );
}

#[test]
fn constants_are_required_unless_tested_or_switching() {
    let unit = compile(
        "constant int plain [[function_constant(0)]], tested [[function_constant(1)]];
         constant bool enabled [[function_constant(2)]];
         constant int unused [[function_constant(3)]];
         constant int derived = is_function_constant_defined(tested) ? tested : plain;
         constant int other = unused;
         kernel void k(device int* out, device int* extra [[function_constant(enabled)]]) { *out = derived; }",
    );
    let signature = unit.signature("k").unwrap();
    let listed: Vec<_> = signature
        .constants
        .iter()
        .map(|constant| (&*constant.name, constant.required))
        .collect();
    assert_eq!(
        listed,
        [("plain", true), ("tested", false), ("enabled", false)]
    );

    let bindings = |constants| unit.kernel("k", &constants).unwrap().bindings.len();
    assert_eq!(bindings(ConstantValues::new()), 1);
    assert_eq!(bindings([(2, ConstantValue(vec![1]))].into()), 2);
}

#[test]
fn kernels_are_listed_in_the_order_of_the_source() {
    let unit = compile(
        "kernel void b(device int* x);
         template <class T> kernel void t(device T* x) {}
         void helper(uint i [[thread_position_in_grid]]) {}
         kernel void b(device int* x) {}
         template [[host_name(\"é ü\")]] kernel void t<int>(device int*);
         [[required_threads_per_threadgroup(8, 4, 1)]] kernel void a() {}",
    );
    assert_eq!(unit.names().collect::<Vec<_>>(), ["b", "é ü", "a"]);
    assert_eq!(
        unit.signature("a").unwrap().required_group_size,
        Some([8, 4, 1])
    );
}
