define i1 @f(i32 %x) {
  %is = call i1 @llvm.is.fpclass.f32(i32 %x, i32 3)
  ret i1 %is
}
