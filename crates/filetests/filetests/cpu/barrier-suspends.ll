; RUN: after plan-vectorization,vectorize lanes=8 unguarded
; A chunk suspends at a barrier. A loaded value is spilled to its frame, but the thread's index
; and address are computed again.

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

; check: spilled across a barrier: i32
; not: spilled
; check: barrier: suspends
; check: switch i32 $V
; check: $(slot=$V) = getelementptr i8, ptr %frame, i64 32
; nextln: store <8 x i32> $V, ptr $slot
