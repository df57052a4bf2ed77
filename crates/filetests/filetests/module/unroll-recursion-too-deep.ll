; RUN: pass unroll-recursion interpret group=1
; Recursion past the last level is a fault. That call gives zero, and the thread goes on.

@out = external global [0 x i8]

define i32 @depth() {
  %inner = call i32 @depth()
  %own = add i32 %inner, 1
  ret i32 %own
}

define void @kernel() {
  %r = call i32 @depth()
  store i32 %r, ptr @out
  ret void
}

; check: out = 64
; nextln: a fault was reported
