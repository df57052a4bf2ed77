; RUN: after read interpret=4 group=1
; In Apple's dialect a vector is split into scalars, through shuffles, variable indices and casts.

@out = external global [0 x i8]

define void @kernel() {
  %v = load <4 x i32>, ptr @out, align 16
  %reversed = shufflevector <4 x i32> %v, <4 x i32> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
  %scaled = mul <4 x i32> %reversed, splat (i32 10)
  %one = extractelement <4 x i32> %v, i32 1
  %packed = bitcast <2 x i16> <i16 2, i16 1> to i32
  %result = insertelement <4 x i32> %scaled, i32 %packed, i32 %one
  store <4 x i32> %result, ptr @out, align 16
  ret void
}

!air.version = !{}

; not: x i32>
; check: out = 30 65538 10 0
