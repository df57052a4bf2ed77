; RUN: after vectorize target=aarch64 lanes=8
; NEON has no masked moves, so a partial vector calls an outlined loop over its lanes.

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

; not: llvm.masked
; check: call <8 x i32> @gather.i32.i32
; not: llvm.masked
; check: call <8 x i32> @scatter.i32.i32
; not: llvm.masked
