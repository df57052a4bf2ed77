; RUN: after retire-spare-lanes group=40 lanes=8 unguarded
; A threadgroup of whole chunks gets no test.

@y = external global [0 x i8]

define void @kernel() {
  %i = call i32 @__am_local_id_x()
  %own = getelementptr i32, ptr @y, i32 %i
  store i32 7, ptr %own
  ret void
}

; not: icmp
; check: store i32 7
