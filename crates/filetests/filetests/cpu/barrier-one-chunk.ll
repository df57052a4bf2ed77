; RUN: after plan-vectorization,vectorize lanes=64 unguarded
; A threadgroup that is one chunk is in lockstep already, so its barriers cost nothing.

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

; not: spilled
; check: barrier: no code
; not: switch
