; RUN: pass remove-anchors
; Anchors go, and barriers stay.

@out = external global [0 x i8]

define void @kernel() {
start:
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @out, i32 %i
  call void @__am_anchor()
  call void @__am_threadgroup_barrier()
  call void @__am_anchor()
  ret void
}

; not: __am_anchor
; check: call void @__am_threadgroup_barrier()
; not: __am_anchor
