; RUN: after read
; The reader only reads: recursion, a function's address and an indirect call are left for the passes.

define void @again() {
  call void @again()
  ret void
}

define void @kernel() {
  %p = select i1 true, ptr @again, ptr null
  call void %p()
  ret void
}

; check: $(p=$V) = select i1 true, ptr @f1, ptr null
; nextln: call void $p()
; check: define void @f1()
; check: call void @f1()
