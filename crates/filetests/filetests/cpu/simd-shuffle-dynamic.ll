; RUN: after vectorize lanes=32 unguarded target=x86-64-v4
; With AVX-512, a shuffle by loaded lanes is one two-source permutation for each part.

@y = external global [0 x i8]

define void @kernel() {
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @y, i32 %i
  %value = load i32, ptr %own
  %result = call i32 @__am_simd_shuffle(i32 %value, i32 %value)
  store i32 %result, ptr %own
  ret void
}

; check: @llvm.x86.avx512.vpermi2var.d.512
; check: @llvm.x86.avx512.vpermi2var.d.512
; not: vpermi2var
