; RUN: pass hoist-invariants interpret
; Index arithmetic that a loop does not change moves before it. A load stays.

@out = external global [0 x i8]

define void @kernel() {
start:
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @out, i32 %i
  br label %loop
loop:
  %k = phi i32 [ 0, %start ], [ %next, %loop ]
  %next = add i32 %k, 1
  %row = mul i32 %i, 10
  %old = load i32, ptr %own
  %new = add i32 %old, %row
  store i32 %new, ptr %own
  %again = icmp ult i32 %k, %i
  br i1 %again, label %loop, label %end
end:
  ret void
}

; check: mul i32
; check: phi i32
; not: mul i32
; check: load i32
; check: out = 0 21 62 123
