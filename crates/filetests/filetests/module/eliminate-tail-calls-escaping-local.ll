; RUN: pass eliminate-tail-calls interpret group=1
; A call that passes a local's address stays, since after a jump both levels would share that local.

@out = external global [0 x i8]

define void @f(ptr %outer, i32 %n) {
  %own = alloca i32
  store i32 %n, ptr %own
  %done = icmp eq i32 %n, 0
  br i1 %done, label %last, label %more
more:
  call void @f(ptr %own, i32 0)
  ret void
last:
  %seen = load i32, ptr %outer
  store i32 %seen, ptr @out
  ret void
}

define void @kernel() {
  call void @f(ptr null, i32 7)
  ret void
}

; check: define void @f1(
; check: call void @f1(
; check: out = 7
