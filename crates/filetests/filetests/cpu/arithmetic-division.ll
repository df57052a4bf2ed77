; RUN: after vectorize lanes=8 unguarded
; No CPU divides vectors of integers, so they are divided as doubles.

@y = external global [0 x i8]

define void @kernel() {
  %i = call i32 @__am_local_id_x()
  %own = getelementptr i32, ptr @y, i32 %i
  %value = load i32, ptr %own
  %result = udiv i32 %i, %value
  store i32 %result, ptr %own
  ret void
}

; check: uitofp <8 x i32> $V to <8 x double>
; check: fptoui <8 x double>
; not: udiv <8 x i32>
