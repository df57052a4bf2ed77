; RUN: pass resolve-function-pointers interpret
; Addresses in a table become numbers, and the dispatcher tests only the functions of the call's type.

@out = external global [0 x i8]
@table = internal constant [3 x ptr] [ptr @twice, ptr @negated, ptr @other]

define i32 @twice(i32 %x) {
  %r = mul i32 %x, 2
  ret i32 %r
}

define i32 @negated(i32 %x) {
  %r = sub i32 0, %x
  ret i32 %r
}

define void @other() {
  ret void
}

define void @kernel() {
  %i = call i32 @__am_local_index()
  %odd = and i32 %i, 1
  %slot = getelementptr ptr, ptr @table, i32 %odd
  %f = load ptr, ptr %slot
  %r = call i32 %f(i32 %i)
  %own = getelementptr i32, ptr @out, i32 %i
  store i32 %r, ptr %own
  ret void
}

; check: c"\10\00\00\00\00\00\00\00\20\00\00\00\00\00\00\00\30\00\00\00\00\00\00\00"
; check: call i32 @f4(ptr $V, i32 $V)
; check: define i32 @f4(
; check: icmp eq i64 $V, 16
; check: call i32 @f1(
; check: icmp eq i64 $V, 32
; check: call i32 @f2(
; not: icmp
; check: call void @__am_trap_bad_function_pointer()
; check: out = 0 -1 4 -3
; not: fault
