; RUN: after plan-vectorization,vectorize target=x86-64-v4 lanes=16
; AVX-512 stores to loaded indices with its scatter instruction.

@x = external constant [0 x i8]
@y = external global [0 x i8]

define void @kernel() {
  %i = call i32 @__am_local_id_x()
  %from = getelementptr i32, ptr @x, i32 %i
  %index = load i32, ptr %from
  %to = getelementptr i32, ptr @y, i32 %index
  store i32 %i, ptr %to
  ret void
}

; check: store i32 to y: scatter, guarded
; check: call void @llvm.masked.scatter(<16 x i32>
