; RUN: pass scalarize interpret
; A narrow store into a wider field changes only its own bytes, and the unwritten ones read as zero.

@out = external global [0 x i8]

define void @kernel() {
start:
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @out, i32 %i
  %word = alloca i32
  %byte = getelementptr i8, ptr %word, i32 1
  %low = trunc i32 %i to i8
  store i8 %low, ptr %byte
  %r = load i32, ptr %word
  store i32 %r, ptr %own
  ret void
}

; not: alloca
; check: out = 0 256 512 768
