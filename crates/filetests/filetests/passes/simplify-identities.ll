; RUN: pass simplify interpret
; Adding zero changes nothing.

@out = external global [0 x i8]

define void @kernel() {
  %i = call i32 @__am_local_index()
  %same = add i32 %i, 0
  store i32 %same, ptr @out
  ret void
}

; check: $(i=$V) = call i32 @__am_local_index()
; not: add
; check: store i32 $i
; check: out = 3 1 2 3
