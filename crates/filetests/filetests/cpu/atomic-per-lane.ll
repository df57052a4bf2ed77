; RUN: after plan-vectorization,vectorize lanes=8 unguarded
; Atomics at different addresses happen in a loop over the lanes.

@y = external global [0 x i8]

define void @kernel() {
  %i = call i32 @__am_local_id_x()
  %own = getelementptr i32, ptr @y, i32 %i
  %old = atomicrmw add ptr %own, i32 %i monotonic
  ret void
}

; check: atomic i32 on y: per lane, atomic
; check: define internal void @run
; check: llvm.cttz
; check: atomicrmw add
