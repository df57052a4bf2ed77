; RUN: after choose-lanes group=256
; A kernel with a barrier takes many parts, so that it suspends less often.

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

; check: lanes: width 8, parts 16, chunks 2
