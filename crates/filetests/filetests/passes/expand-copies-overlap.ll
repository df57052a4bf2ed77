; RUN: pass expand-copies interpret=4 group=1
; A short copy loads all its pieces before it stores any, since its ends may overlap.

@out = external global [0 x i8]

define void @kernel() {
  %next = getelementptr i32, ptr @out, i32 1
  call void @llvm.memmove.p0.p0.i64(ptr align 4 %next, ptr align 4 @out, i64 12, i1 false)
  ret void
}

; not: memmove
; check: load i32
; check: load i32
; check: load i32
; check: store i32
; not: load
; check: out = 0 0 1 2
