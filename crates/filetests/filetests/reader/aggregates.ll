; RUN: after read interpret=4 group=1
; Aggregates become scalars: a parameter for each, a pointer for the result, and a copy for `byval`.

%pair = type { i8, [2 x float] }
@out = external global [0 x i8]

define %pair @make(%pair %x, ptr byval(%pair) align 4 %y) {
  %changed = insertvalue %pair %x, float 1.500000e+00, 1, 1
  store i32 99, ptr %y
  ret %pair %changed
}

define void @kernel() {
  %p = addrspacecast ptr @out to ptr addrspace(1)
  %x = load %pair, ptr addrspace(1) %p, align 16
  %made = call %pair @make(%pair %x, ptr byval(%pair) align 4 @out)
  %last = extractvalue %pair %made, 1, 1
  %int = fptosi float %last to i32
  %fourth = getelementptr i32, ptr @out, i32 3
  store i32 %int, ptr %fourth
  ret void
}

; not: addrspace
; check: define void @f1(ptr $V, i8 $V, float $V, float $V, ptr $V)
; not: addrspace
; check: store float 0x3FF8000000000000
; not: addrspace
; check: out = 0 1 2 1
