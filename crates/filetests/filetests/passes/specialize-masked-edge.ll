; RUN: after specialize edges=masked
; In the last threadgroup of a ragged grid, the threads past its end return at once.

@out = external global [0 x i8]

define void @kernel() {
start:
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @out, i32 %i
  store i32 %i, ptr %own
  ret void
}

; check: @__am_grid_size_x
; check: llvm.umin
; check: icmp ult i32
; check: br i1
; check: store
