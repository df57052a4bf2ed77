; RUN: after vectorize lanes=8
; A dropped write is recorded for the lowest lane that failed its guard.

@y = external global [0 x i8]

define void @kernel() {
  %i = call i32 @__am_local_id_x()
  %own = getelementptr i32, ptr @y, i32 %i
  store i32 7, ptr %own
  ret void
}

; check: define internal void @run
; check: llvm.cttz
; check: call void @record_fault(ptr %launch
