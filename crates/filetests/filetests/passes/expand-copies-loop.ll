; RUN: pass expand-copies interpret=4 group=1
; A copy whose length is not constant becomes a loop, which runs backwards where it must.

@out = external global [0 x i8]

define void @kernel() {
  %last = getelementptr i32, ptr @out, i32 3
  %words = load i32, ptr %last
  %bytes = mul i32 %words, 4
  %length = zext i32 %bytes to i64
  %next = getelementptr i32, ptr @out, i32 1
  call void @llvm.memmove.p0.p0.i64(ptr %next, ptr @out, i64 %length, i1 false)
  ret void
}

; not: memmove
; check: phi i64
; check: select
; check: load i8
; check: store i8
; check: out = 0 0 1 2
