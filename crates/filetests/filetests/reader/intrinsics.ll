; RUN: after read interpret=4 group=1
; Hints are dropped, and intrinsics that the IR lacks are expanded.

@out = external global [0 x i8]

define void @kernel() {
  call void @llvm.assume(i1 false)
  %pair = call { i32, i1 } @llvm.uadd.with.overflow.i32(i32 -1, i32 8)
  %sum = extractvalue { i32, i1 } %pair, 0
  %carry = extractvalue { i32, i1 } %pair, 1
  %order = call i32 @llvm.scmp.i32.i32(i32 -5, i32 3)
  %infinite = call i1 @llvm.is.fpclass.f32(float 0xFFF0000000000000, i32 4)
  %a = select i1 %carry, i32 10, i32 20
  %b = select i1 %infinite, i32 10, i32 20
  store i32 %sum, ptr @out
  store i32 %a, ptr getelementptr (i32, ptr @out, i32 1)
  store i32 %order, ptr getelementptr (i32, ptr @out, i32 2)
  store i32 %b, ptr getelementptr (i32, ptr @out, i32 3)
  ret void
}

; not: @llvm.
; check: out = 7 10 -1 10
