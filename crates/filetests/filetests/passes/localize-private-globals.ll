; RUN: after localize-private-globals interpret
; Each thread gets its own copy of a global that it may change, with the initial value.

@out = external global [0 x i8]
@counter = internal global i32 40, align 4

define void @kernel() {
start:
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @out, i32 %i
  %old = load i32, ptr @counter
  %new = add i32 %old, %i
  store i32 %new, ptr @counter
  %r = load i32, ptr @counter
  store i32 %r, ptr %own
  ret void
}

; check: internal constant
; sameln: ; counter
; check: alloca [4 x i8]
; check: llvm.memmove
; check: out = 40 41 42 43
