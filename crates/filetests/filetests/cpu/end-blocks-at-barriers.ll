; RUN: after end-blocks-at-barriers interpret unguarded
; A barrier ends its block, so that a chunk can suspend there.

@y = external global [0 x i8]

define void @kernel() {
  %i = call i32 @__am_local_id_x()
  %own = getelementptr i32, ptr @y, i32 %i
  %before = load i32, ptr %own
  call void @__am_threadgroup_barrier()
  %sum = add i32 %before, %i
  store i32 %sum, ptr %own
  ret void
}

; check: call void @__am_threadgroup_barrier()
; nextln: br label
; check: store i32
