; RUN: after choose-lanes group=256 target=x86-64-v4
; A short kernel runs four vectors at a time, to hide latency.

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

; check: lanes: width 16, parts 4, chunks 4
