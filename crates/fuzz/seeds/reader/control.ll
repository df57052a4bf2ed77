define i32 @f(i32 %n, float %x, bfloat %b) {
entry:
  switch i32 %n, label %loop [
    i32 0, label %done
    i32 -1, label %never
  ]
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %both = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 %i, i32 1)
  %next = extractvalue { i32, i1 } %both, 0
  %wide = fpext bfloat %b to float
  %sum = call fast float @llvm.fmuladd.f32(float %x, float %wide, float 0.000000e+00)
  %odd = call i1 @llvm.is.fpclass.f32(float %sum, i32 3)
  %less = fcmp olt float %sum, %x
  %bits = bitcast float %sum to i32
  %long = sext i32 %bits to i128
  %lane = call i32 @__am_simd_shuffle(i32 %bits, i32 1)
  %shifted = ashr exact i32 %lane, 40
  %more = icmp ult i32 %shifted, %n
  %go = select i1 %less, i1 %more, i1 %odd
  br i1 %go, label %loop, label %done, !llvm.loop !0
never:
  unreachable
done:
  %result = phi i32 [ poison, %entry ], [ %i, %loop ]
  ret i32 %result
}
!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 4}
