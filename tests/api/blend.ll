; A kernel in Apple's dialect. In Metal it would be:
;
;   constant int gain [[function_constant(0)]];
;   constant bool biased [[function_constant(1)]];
;   struct Tally { atomic_uint count; float4 weights; };
;   kernel void blend(device float4* x, device Tally& tally,
;                     constant float& bias [[function_constant(biased)]],
;                     uint2 at [[thread_position_in_grid]]) {
;       float4 v = fast::fmax(x[at.x].wzyx * tally.weights, 0);
;       v.x = simd_sum(v.x) * (is_function_constant_defined(gain) ? gain : 1);
;       x[at.x] = biased ? v + bias : v;
;       atomic_fetch_add_explicit(&tally.count, 1, memory_order_relaxed);
;   }

@gain.MTL_FC_INIT_0_i = internal addrspace(2) externally_initialized constant i32 undef, align 4
@biased.MTL_FC_INIT_1_b = internal addrspace(2) externally_initialized constant i8 undef, align 1
@factor = internal addrspace(2) global i32 undef, align 4
@is_biased = internal addrspace(2) global i8 0, align 1
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @_GLOBAL__start, ptr null }]

define internal void @_GLOBAL__start() section "air.static_init" {
  %is_set = call i1 @air.is_function_constant_defined(ptr addrspace(2) @gain.MTL_FC_INIT_0_i)
  %gain = load i32, ptr addrspace(2) @gain.MTL_FC_INIT_0_i
  %factor = select i1 %is_set, i32 %gain, i32 1
  store i32 %factor, ptr addrspace(2) @factor
  %biased = load i8, ptr addrspace(2) @biased.MTL_FC_INIT_1_b
  store i8 %biased, ptr addrspace(2) @is_biased
  ret void
}

define void @blend(ptr addrspace(1) "air-buffer-no-alias" %x, ptr addrspace(1) %tally, ptr addrspace(2) %bias, <2 x i32> %at) {
entry:
  %i = extractelement <2 x i32> %at, i64 0
  %own = getelementptr <4 x float>, ptr addrspace(1) %x, i32 %i
  %old = load <4 x float>, ptr addrspace(1) %own, align 16
  %turned = shufflevector <4 x float> %old, <4 x float> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
  %field = getelementptr { i32, <4 x float> }, ptr addrspace(1) %tally, i64 0, i32 1
  %weights = load <4 x float>, ptr addrspace(1) %field, align 16
  %weighed = fmul <4 x float> %turned, %weights
  %v = call <4 x float> @air.fast_fmax.v4f32(<4 x float> %weighed, <4 x float> zeroinitializer)
  %first = extractelement <4 x float> %v, i64 0
  %sum = call float @air.simd_sum.f32(float %first)
  %factor = load i32, ptr addrspace(2) @factor
  %real = call float @air.convert.f.f32.s.i32(i32 %factor)
  %scaled = fmul float %sum, %real
  %plain = insertelement <4 x float> %v, float %scaled, i64 0
  %flag = load i8, ptr addrspace(2) @is_biased
  %is_biased = icmp ne i8 %flag, 0
  br i1 %is_biased, label %add, label %done

done:
  %new = phi <4 x float> [ %plain, %entry ], [ %more, %add ]
  %words = bitcast <4 x float> %new to <2 x i64>
  store <2 x i64> %words, ptr addrspace(1) %own, align 16
  %count = call i32 @air.atomic.global.add.u.i32(ptr addrspace(1) %tally, i32 1, i32 0, i32 2, i1 true)
  ret void

add:
  %amount = load float, ptr addrspace(2) %bias
  %one = insertelement <4 x float> poison, float %amount, i64 0
  %all = shufflevector <4 x float> %one, <4 x float> poison, <4 x i32> zeroinitializer
  %more = call <4 x float> @llvm.fmuladd.v4f32(<4 x float> %all, <4 x float> splat (float 1.0), <4 x float> %plain)
  br label %done
}

declare i1 @air.is_function_constant_defined(ptr addrspace(2))
declare <4 x float> @air.fast_fmax.v4f32(<4 x float>, <4 x float>)
declare float @air.simd_sum.f32(float)
declare float @air.convert.f.f32.s.i32(i32)
declare i32 @air.atomic.global.add.u.i32(ptr addrspace(1), i32, i32, i32, i1)

!air.version = !{!0}
!air.kernel = !{!1}
!air.function_constants = !{!11, !12}

!0 = !{i32 2, i32 7, i32 0}
!1 = !{ptr @blend, !2, !3, !13}
!2 = !{}
!3 = !{!4, !5, !8, !10}
!4 = !{i32 0, !"air.buffer", !"air.location_index", i32 0, i32 1, !"air.read_write", !"air.address_space", i32 1, !"air.arg_type_size", i32 16, !"air.arg_type_align_size", i32 16, !"air.arg_type_name", !"float4", !"air.arg_name", !"x"}
!5 = !{i32 1, !"air.buffer", !"air.buffer_size", i32 32, !"air.location_index", i32 1, i32 1, !"air.read_write", !"air.address_space", i32 1, !"air.struct_type_info", !6, !"air.arg_type_size", i32 32, !"air.arg_type_align_size", i32 16, !"air.arg_type_name", !"Tally", !"air.arg_name", !"tally"}
!6 = !{!"air.struct_type_info", !7, i32 0, i32 4, i32 0, !"metal::_atomic", !"count", i32 16, i32 16, i32 0, !"float4", !"weights"}
!7 = !{i32 0, i32 4, i32 0, !"uint", !"__s"}
!8 = !{i32 2, !"air.function_constant", !9, !"air.buffer", !"air.buffer_size", i32 4, !"air.location_index", i32 2, i32 1, !"air.read", !"air.address_space", i32 2, !"air.arg_type_size", i32 4, !"air.arg_type_align_size", i32 4, !"air.arg_type_name", !"float", !"air.arg_name", !"bias"}
!9 = !{ptr addrspace(2) @is_biased, !"bool", !"biased"}
!10 = !{i32 3, !"air.thread_position_in_grid", !"air.arg_type_name", !"uint2", !"air.arg_name", !"at"}
!11 = !{ptr addrspace(2) @gain.MTL_FC_INIT_0_i, !"int", !"gain", i32 0, i1 false}
!12 = !{ptr addrspace(2) @biased.MTL_FC_INIT_1_b, !"bool", !"biased", i32 1, i1 true}
!13 = !{!"air.max_work_group_size", i32 128}
