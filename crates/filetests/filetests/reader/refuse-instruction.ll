; RUN: refuse
; An unknown instruction is named.

define void @kernel() {
  %x = frem float 1.0, 2.0
  ret void
}

; check: the LLVM instruction `frem` is not supported
