; RUN: after plan-vectorization,vectorize lanes=8 unguarded
; Consecutive addresses make one vector load and one vector store.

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

; check: load float from x: contiguous
; nextln: store float to y: contiguous
; not: masked.gather
; check: load <8 x float>
; not: scatter
; check: store <8 x float>
