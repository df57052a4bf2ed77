; RUN: after plan-vectorization,vectorize target=x86-64-v4 lanes=16
; With AVX-512, a bounds guard is the mask of the access and costs no branch.

@x = external constant [0 x i8]
@y = external global [0 x i8]

define void @kernel() {
  %i = call i32 @__am_local_id_x()
  %from = getelementptr float, ptr @x, i32 %i
  %to = getelementptr float, ptr @y, i32 %i
  %value = load float, ptr %from
  store float %value, ptr %to
  ret void
}

; check: load float from x: contiguous, guarded
; check: %frame =
; check: ret void
; not: llvm.expect
; check: call <16 x float> @llvm.masked.load
; check: call void @llvm.masked.store(<16 x float>
