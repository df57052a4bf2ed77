; RUN: after read interpret
; Phis, an entry block with no label, two cases with one target, and a loop's hint all survive.

@out = external global [0 x i8]

define i32 @f(i32 %0) {
  br label %2

2:                                                ; preds = %5, %1
  %3 = phi i32 [ %0, %1 ], [ %6, %5 ]
  switch i32 %3, label %5 [
    i32 1, label %7
    i32 9, label %7
  ]

5:
  %6 = add i32 %3, 1
  br label %2, !llvm.loop !0

7:
  %8 = phi i32 [ %3, %2 ], [ %3, %2 ]
  ret i32 %8
}

define void @kernel() {
  %i = call i32 @__am_local_index()
  %r = call i32 @f(i32 %i)
  %own = getelementptr i32, ptr @out, i32 %i
  store i32 %r, ptr %own
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 4}

; check: br label $V, !llvm.loop
; check: !"llvm.loop.unroll.count", i32 4}
; check: out = 1 1 9 9
