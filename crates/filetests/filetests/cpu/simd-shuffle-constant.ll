; RUN: after vectorize lanes=32 unguarded
; A shuffle whose source lanes follow from the thread's index is a constant permutation.

@y = external global [0 x i8]

define void @kernel() {
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @y, i32 %i
  %value = load i32, ptr %own
  %source = xor i32 %i, 1
  %result = call i32 @__am_simd_shuffle(i32 %value, i32 %source)
  store i32 %result, ptr %own
  ret void
}

; not: permd
; check: <i32 1, i32 0, i32 3, i32 2, i32 5, i32 4, i32 7, i32 6>
; not: permd
