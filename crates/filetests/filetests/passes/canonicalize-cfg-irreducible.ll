; RUN: refuse
; A cycle with two entries has no canonical form.

@out = external global [0 x i8]

define void @kernel() {
start:
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @out, i32 %i
  %odd = trunc i32 %i to i1
  br i1 %odd, label %first, label %second
first:
  store i32 1, ptr %own
  br label %second
second:
  %value = load volatile i32, ptr %own
  %again = icmp eq i32 %value, 0
  br i1 %again, label %first, label %end
end:
  ret void
}

; check: a jump into the middle of a loop
