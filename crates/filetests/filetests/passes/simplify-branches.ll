; RUN: pass simplify interpret
; A branch on a constant goes, with the block that it never takes and the parameter that joined them.

@out = external global [0 x i8]

define void @kernel() {
start:
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @out, i32 %i
  %never = icmp ult i32 5, 2
  br i1 %never, label %dead, label %end
dead:
  store i32 99, ptr %own
  br label %end
end:
  %r = phi i32 [ 1, %start ], [ 2, %dead ]
  store i32 %r, ptr %own
  ret void
}

; not: br i1
; not: phi
; not: 99
; check: store i32 1,
; check: out = 1 1 1 1
