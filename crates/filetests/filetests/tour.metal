// RUN: after inline,form-clusters,plan-vectorization,vectorize target=x86-64-v4 group=32
// The kernel and the excerpts of `docs/architecture.md`. Change the two together.

#include <metal_stdlib>
using namespace metal;

kernel void count(device const uint* keys, device uint* counts,
                  uint i [[thread_position_in_grid]]) {
    uint key = keys[i];
    for (;;) {
        if (simd_broadcast_first(key) == key) {
            counts[i] = simd_sum(1u);
            break;
        }
    }
}

// check: br i1 %t24, label %L4, label %L5
// check: L4:
// check: %t25 = call i32 @__am_simd_reduce_add(i32 1)
// check: %t26 = getelementptr i8, ptr @g1, i64 %t14
// check: store i32 %t25, ptr %t26, align 4
// check: br label %L6
// check: L5:
// check: br label %L6
// check: L6:
// check: %t28 = phi i32 [ 1, %L4 ], [ 0, %L5 ]
// check: call void @__am_anchor()
// check: %t30 = icmp eq i32 %t28, 0
// check: br i1 %t30, label %L3, label %L7

// check: %t17 = trunc i64 %t8 to i32
// check: %t18 = udiv i32 %t17, 4
// check: %t19 = icmp ult i32 %t13, %t18
// check: br i1 %t19, label %L20, label %L21
// check: L20:
// check: %t22 = load i32, ptr %t16, align 4
// check: br label %L21
// check: L21:
// check: %t23 = phi i32 [ %t22, %L20 ], [ 0, %L2 ]

// check: lanes: width 16, parts 2, chunks 1
// check: b6:
// check: load i32 from keys: contiguous, guarded
// check: b1: loop, masked
// check: branch: divergent
// check: b2: masked
// check: store i32 to counts: contiguous, masked, guarded
// check: b3: masked, reconverges
// check: branch: divergent

// check: %t85 = icmp ult <16 x i32> %t82, %t84
// check: %t87 = call <16 x i32> @llvm.masked.load(ptr align 1 %t79, <16 x i1> %t85, <16 x i32> splat (i32 0))
