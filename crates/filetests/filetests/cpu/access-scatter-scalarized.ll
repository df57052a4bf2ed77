; RUN: after vectorize lanes=8
; AVX2 has no scatter. A full vector is stored by unrolled code, and a partial one by a loop over
; its mask.

@x = external constant [0 x i8]
@y = external global [0 x i8]

define void @kernel() {
  %i = call i32 @__am_local_id_x()
  %from = getelementptr i32, ptr @x, i32 %i
  %index = load i32, ptr %from
  %to = getelementptr i32, ptr @y, i32 %index
  store i32 %i, ptr %to
  ret void
}

; not: llvm.masked.scatter
; check: extractelement <8 x i32> $V, i32 7
; check: store i32
; check: llvm.cttz
; check: store i32
; not: llvm.masked.scatter
