; RUN: pass scalarize interpret
; A local that is indexed at run time stays in memory.

@out = external global [0 x i8]

define void @kernel() {
start:
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @out, i32 %i
  %table = alloca [4 x i32]
  store i32 5, ptr %table
  %slot = getelementptr i32, ptr %table, i32 %i
  store i32 %i, ptr %slot
  %r = load i32, ptr %table
  store i32 %r, ptr %own
  ret void
}

; check: alloca [16 x i8]
; check: load i32
; check: out = 0 5 5 5
