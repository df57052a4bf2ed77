; RUN: pass anchor-barrier-bypasses interpret
; The first thread writes and skips the barrier. Its store must not be merged with the one after the
; barrier.

@out = external global [0 x i8]

define void @kernel() {
start:
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @out, i32 %i
  %is_first = icmp eq i32 %i, 0
  br i1 %is_first, label %write, label %wait
write:
  store i32 9, ptr @out
  br label %end
wait:
  call void @__am_threadgroup_barrier()
  %shared = load i32, ptr @out
  store i32 %shared, ptr %own
  br label %end
end:
  ret void
}

; check: store i32 9
; nextln: call void @__am_anchor()
; check: out = 9 9 9 9
