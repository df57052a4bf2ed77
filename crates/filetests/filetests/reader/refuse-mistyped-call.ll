; RUN: refuse
; A call is checked against its callee's type, even while the callee is still being read.

define void @kernel() {
  call void @kernel(i32 1)
  ret void
}

; check: a call of `kernel` with other types than its own is not supported
