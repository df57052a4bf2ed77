; RUN: after retire-spare-lanes group=33 interpret lanes=8 unguarded
; The lanes past the threadgroup's last thread return before they store anything.

@y = external global [0 x i8]

define void @kernel() {
  %i = call i32 @__am_local_id_x()
  %own = getelementptr i32, ptr @y, i32 %i
  store i32 7, ptr %own
  ret void
}

; check: $(i=$V) = call i32 @__am_local_index()
; nextln: $(exists=$V) = icmp ult i32 $i, 33
; nextln: br i1 $exists
; check: store i32 7
