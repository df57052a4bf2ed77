%pair = type { i8, [2 x float] }
%tight = type <{ i16, ptr }>
@table = internal addrspace(4) constant [2 x %pair] [%pair { i8 1, [2 x float] [float 1.5e+00, float 0x7FF0000000000000] }, %pair zeroinitializer], align 4
@text = private constant [3 x i8] c"a\0A\00"
@link = global ptr getelementptr inbounds (i8, ptr addrspacecast (ptr addrspace(4) @table to ptr), i64 4)
@tile = internal addrspace(3) global [8 x half] undef, align 2
@other = alias %pair (%pair, ptr), ptr @make
@llvm.global_ctors = appending global [1 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 65535, ptr @start, ptr null }]
define void @start() {
  store ptr @text, ptr @link
  ret void
}
define %pair @make(%pair %x, ptr byval(%pair) align 4 %y) {
  %changed = insertvalue %pair %x, float 1.500000e+00, 1, 1
  ret %pair %changed
}
define float @f(ptr addrspace(1) noundef %p, i64 %i) !dbg !1 {
  %own = alloca %tight, i32 2, align 8
    #dbg_declare(ptr %own, !3, !DIExpression(), !4)
  %x = load %pair, ptr addrspace(1) %p, align 16, !dbg !4
  %y = call %pair @other(%pair %x, ptr byval(%pair) %own)
  %at = getelementptr inbounds [8 x half], ptr addrspace(3) @tile, i64 0, i64 %i
  store volatile half 0xH3C00, ptr addrspace(3) %at
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %own, ptr align 4 @link, i64 8, i1 false)
  %old = atomicrmw add ptr %own, i32 1 monotonic, align 4
  %swap = cmpxchg weak ptr %own, i32 %old, i32 2 monotonic monotonic, align 4
  fence seq_cst
  %z = extractvalue %pair %y, 1, 0
  ret float %z
}
!1 = distinct !DISubprogram(name: "f", scope: !2, file: !2, line: 1)
!2 = !DIFile(filename: "a.metal", directory: ".")
!3 = !DILocalVariable(name: "own", scope: !1, file: !2, line: 2)
!4 = !DILocation(line: 2, column: 3, scope: !1)
