; RUN: after specialize group=2x2 interpret
; Positions become arithmetic on the thread's index, and the group's size a constant.

@out = external global [0 x i8]

define void @kernel() {
start:
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @out, i32 %i
  %x = call i32 @__am_local_id_x()
  %y = call i32 @__am_local_id_y()
  %width = call i32 @__am_group_size_x()
  %row = mul i32 %y, 10
  %place = add i32 %row, %x
  %r = add i32 %place, %width
  store i32 %r, ptr %own
  ret void
}

; check: urem i32
; check: udiv i32
; not: __am_local_id
; not: __am_group_size
; check: out = 2 3 12 13
