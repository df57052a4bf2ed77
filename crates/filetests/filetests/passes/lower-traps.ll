; RUN: after lower-traps interpret
; A trap leaves the record that a dropped write would, numbered after the objects.

@out = external global [0 x i8]

define void @kernel() {
start:
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @out, i32 %i
  call void @__am_trap_bad_function_pointer()
  ret void
}

; not: __am_trap
; check: call void @__am_fault(i32 1, i64 0, i64 0)
; check: a fault was reported
