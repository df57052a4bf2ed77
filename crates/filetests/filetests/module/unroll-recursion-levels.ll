; RUN: pass unroll-recursion interpret
; Each level of recursion gets its own copy of the function, and the one past the last traps.

@out = external global [0 x i8]

define i32 @sum(i32 %n) {
  %done = icmp eq i32 %n, 0
  br i1 %done, label %end, label %more
more:
  %less = sub i32 %n, 1
  %rest = call i32 @sum(i32 %less)
  %all = add i32 %rest, %n
  ret i32 %all
end:
  ret i32 0
}

define void @kernel() {
  %i = call i32 @__am_local_index()
  %n = mul i32 %i, 21
  %r = call i32 @sum(i32 %n)
  %own = getelementptr i32, ptr @out, i32 %i
  store i32 %r, ptr %own
  ret void
}

; check: define i32 @f1(
; check: call i32 @f65(
; check: define i32 @f2(
; check: call void @__am_trap_recursion_limit_64()
; nextln: ret i32 0
; check: out = 0 231 903 2016
; not: fault
