define <2 x i64> @f(ptr "no-alias" %p, <2 x i32> %at, <64 x half> %tile) {
  %i = extractelement <2 x i32> %at, i64 0
  %old = load <4 x float>, ptr %p, align 16
  %turned = shufflevector <4 x float> %old, <4 x float> poison, <4 x i32> <i32 3, i32 2, i32 5, i32 0>
  %own = extractelement <64 x half> %tile, i64 1
  %wide = fpext half %own to float
  %new = insertelement <4 x float> %turned, float %wide, i32 %i
  %less = fcmp olt <4 x float> %new, splat (float 1.0)
  %sum = call <4 x float> @llvm.fmuladd.v4f32(<4 x float> %old, <4 x float> %new, <4 x float> zeroinitializer)
  %either = select <4 x i1> %less, <4 x float> %sum, <4 x float> %old
  %words = bitcast <4 x float> %either to <2 x i64>
  ret <2 x i64> %words
}
!air.version = !{!0}
