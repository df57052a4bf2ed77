; RUN: after lower-traps unguarded
; An unguarded variant reports nothing.

@out = external global [0 x i8]

define void @kernel() {
start:
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @out, i32 %i
  call void @__am_trap_bad_function_pointer()
  store i32 1, ptr %own
  ret void
}

; not: __am_trap
; not: __am_fault
; check: store i32 1
