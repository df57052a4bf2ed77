; RUN: after read
; A function that cannot run is not read, even if its address is taken, so nothing in it is refused.

@out = external global [0 x i8]

define void @wide() {
  %x = load double, ptr @out
  ret void
}

define void @kernel() {
  store ptr @wide, ptr @out
  ret void
}

; check: define void @f1()
; not: load
