; RUN: pass anchor-loops
; A loop in which lanes never communicate is left to the optimiser.

@out = external global [0 x i8]

define void @kernel() {
start:
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @out, i32 %i
  br label %loop
loop:
  %k = phi i32 [ 0, %start ], [ %next, %loop ]
  %next = add i32 %k, 1
  store i32 %k, ptr %own
  %again = icmp ult i32 %k, %i
  br i1 %again, label %loop, label %end
end:
  ret void
}

; not: __am_anchor
; check: ret void
; not: __am_anchor
