; RUN: after plan-vectorization,vectorize lanes=1 unguarded
; With one lane, an atomic is a single instruction.

@y = external global [0 x i8]

define void @kernel() {
  %i = call i32 @__am_local_id_x()
  %own = getelementptr i32, ptr @y, i32 %i
  %old = atomicrmw add ptr %own, i32 %i monotonic
  ret void
}

; check: atomic i32 on y: scalar, atomic
; check: define internal void @run
; not: llvm.cttz
; check: atomicrmw add
