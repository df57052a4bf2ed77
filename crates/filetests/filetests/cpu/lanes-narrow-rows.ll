; RUN: after choose-lanes group=4x16 target=x86-64-v4
; A vector stays within one row of the threadgroup, where addresses are contiguous.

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

; check: lanes: width 4,
