; RUN: refuse
; A relocation takes eight bytes, so an address in a narrower field is refused.

@narrow = internal constant i32 @kernel

define void @kernel() {
  %x = load i32, ptr @narrow
  ret void
}

; check: an address of type i32 is not supported
