; RUN: refuse
; Outside Apple's dialect, a vector comes from clang's own extension, whose rules differ from Metal's.

define void @kernel() {
  %x = load <4 x float>, ptr null
  ret void
}

; check: clang's own vector type is not supported
