; RUN: pass eliminate-tail-calls interpret
; A tail call becomes a jump, so it can go deeper than unrolled recursion could.

@out = external global [0 x i8]

define void @count(ptr %p, i32 %n) {
  %done = icmp eq i32 %n, 0
  br i1 %done, label %end, label %more
more:
  %old = load i32, ptr %p
  %new = add i32 %old, 1
  store i32 %new, ptr %p
  %less = sub i32 %n, 1
  call void @count(ptr %p, i32 %less)
  br label %end
end:
  ret void
}

define void @kernel() {
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @out, i32 %i
  call void @count(ptr %own, i32 100)
  ret void
}

; check: define void @f1(
; check: phi i32
; not: call
; check: }
; check: out = 100 101 102 103
; not: fault
