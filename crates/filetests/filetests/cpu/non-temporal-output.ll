; RUN: after plan-vectorization,vectorize lanes=8 unguarded
; A buffer that is only written bypasses the caches from 32 MiB on, and a fence follows.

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

; not: non-temporal if huge: x
; check: non-temporal if huge: y
; check: icmp uge i64 $V, 33554432
; check: call void @llvm.x86.sse.sfence()
; nextln: ret void
; check: !nontemporal
