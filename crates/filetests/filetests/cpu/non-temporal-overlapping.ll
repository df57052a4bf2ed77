; RUN: after plan-vectorization,vectorize lanes=8 unguarded overlapping
; A buffer that may be read through another binding keeps ordinary stores.

@x = external constant [0 x i8]
@y = external global [0 x i8]

define void @kernel() {
  %i = call i32 @__am_local_id_x()
  %from = getelementptr float, ptr @x, i32 %i
  %to = getelementptr float, ptr @y, i32 %i
  %value = load float, ptr %from
  store float %value, ptr %to
  ret void
}

; not: non-temporal
; check: define internal void @run
; not: sfence
; not: nontemporal
