; RUN: refuse
; There is no linker, so a symbol with no definition has no address.

define void @kernel() {
  store ptr @absent, ptr null
  ret void
}

; check: the address of `absent`, which has no definition, is not supported
