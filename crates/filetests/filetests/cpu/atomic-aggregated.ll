; RUN: after plan-vectorization,vectorize lanes=8 unguarded
; The lanes' updates of one address are combined into one compare-and-swap.

@y = external global [0 x i8]

define void @kernel() {
  %i = call i32 @__am_local_id_x()
  %old = atomicrmw add ptr @y, i32 %i monotonic
  ret void
}

; check: atomic i32 on y: aggregated
; check: define internal void @run
; not: atomicrmw
; check: cmpxchg
; not: atomicrmw
; not: cmpxchg
