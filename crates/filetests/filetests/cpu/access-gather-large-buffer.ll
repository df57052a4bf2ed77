; RUN: after plan-vectorization,vectorize lanes=8 large
; Offsets into a buffer of 2 GiB or more keep all their 64 bits.

@x = external constant [0 x i8]
@y = external global [0 x i8]

define void @kernel() {
  %i = call i32 @__am_local_id_x()
  %own = getelementptr i32, ptr @y, i32 %i
  %index = load i32, ptr %own
  %from = getelementptr float, ptr @x, i32 %index
  %value = load float, ptr %from
  store float %value, ptr %own
  ret void
}

; check: load float from x: gather (64-bit offsets)
; check: $(pointers=$V) = getelementptr i8, ptr $V, <8 x i64> $V
; nextln: @llvm.masked.gather(<8 x ptr> align 1 $pointers
