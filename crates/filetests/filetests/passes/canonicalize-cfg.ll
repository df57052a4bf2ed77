; RUN: pass canonicalize-cfg interpret
; A loop with two back edges gets one latch, and two returns become one.

@out = external global [0 x i8]

define void @kernel() {
start:
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @out, i32 %i
  br label %loop
loop:
  %k = phi i32 [ 0, %start ], [ %one, %small ], [ %two, %large ]
  %one = add i32 %k, 1
  %two = add i32 %k, 2
  store i32 %k, ptr %own
  %is_small = icmp ult i32 %k, %i
  br i1 %is_small, label %small, label %large
small:
  %stops = icmp eq i32 %k, 2
  br i1 %stops, label %first_end, label %loop
large:
  %goes_on = icmp ult i32 %k, 5
  br i1 %goes_on, label %loop, label %second_end
first_end:
  ret void
second_end:
  ret void
}

; regex: TWO_EDGES=phi i32 \[[^\]]*\], \[[^\]]*\]\n
; check: $TWO_EDGES
; check: $TWO_EDGES
; check: ret void
; not: ret void
; check: out = 6 5 6 2
