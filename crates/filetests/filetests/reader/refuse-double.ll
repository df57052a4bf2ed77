; RUN: refuse
; Metal has no `double`, so neither has the IR.

define void @kernel() {
  %x = load double, ptr null
  ret void
}

; check: the type `double` is not supported
