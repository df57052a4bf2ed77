; RUN: after vectorize lanes=8
; Without AVX-512, one scalar test of lane 0 spares a contiguous access its mask. The masked
; access remains for the buffer's end.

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

; check: $(limit=$V) = call i32 @llvm.usub.sat(i32 $V, i32 28)
; nextln: icmp ult i32 $V, $limit
; nextln: llvm.expect
; check: load <8 x float>
; check: call <8 x float> @llvm.masked.load
