; RUN: pass order-blocks
; A block that returns goes before one that leads to a barrier, so that the barrier sees its write.

@out = external global [0 x i8]

define void @kernel() {
entry:
  %i = call i32 @__am_local_index()
  %odd = trunc i32 %i to i1
  br i1 %odd, label %wait, label %leave
wait:
  call void @__am_threadgroup_barrier()
  ret void
leave:
  store i32 7, ptr @out
  ret void
}

!air.version = !{}

; check: store i32 7
; check: call void @__am_threadgroup_barrier()
