; RUN: after read interpret group=1
; An initialiser keeps its bytes, its padding, and its pointers into other globals.

@out = external global [0 x i8]
@table = internal addrspace(4) constant [2 x i16] [i16 -2, i16 258], align 2
@both = internal constant { [2 x i8], ptr } { [2 x i8] c"a\0A", ptr getelementptr (i8, ptr addrspacecast (ptr addrspace(4) @table to ptr), i64 2) }, align 8

define void @kernel() {
  %p = load ptr, ptr getelementptr (i8, ptr @both, i64 8)
  %second = load i16, ptr %p
  store i16 %second, ptr @out
  ret void
}

; check: @g1 = internal constant
; sameln: c"\61\0A\00\00\00\00\00\00", ptr getelementptr (i8, ptr @g2, i64 2)
; nextln: @g2 = internal constant
; sameln: c"\FE\FF\02\01"
; check: out = 258
