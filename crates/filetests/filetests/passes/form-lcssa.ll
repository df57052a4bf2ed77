; RUN: pass form-lcssa interpret
; A counter is uniform in its loop, but lanes leave with different values, so it gets a second name
; outside.

@out = external global [0 x i8]

define void @kernel() {
start:
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @out, i32 %i
  br label %loop
loop:
  %k = phi i32 [ 0, %start ], [ %next, %loop ]
  %next = add i32 %k, 1
  %again = icmp ult i32 %k, %i
  br i1 %again, label %loop, label %end
end:
  store i32 %next, ptr %own
  ret void
}

; check: $(next=$V) = add i32
; check: br i1
; check: $(outside=$V) = phi i32 [ $next,
; check: store i32 $outside
; check: out = 1 2 3 4
