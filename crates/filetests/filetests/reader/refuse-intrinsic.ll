; RUN: refuse
; An unknown intrinsic is named.

define void @kernel() {
  call void @llvm.debugtrap()
  ret void
}

; check: the built-in `llvm.debugtrap` is not supported
