; RUN: after read
; Without `reassoc` only `contract` is kept, and a `half` never keeps more.

define void @kernel() {
  %a = fadd nsz arcp contract afn float 1.0, 2.0
  %b = fmul fast half 0xH3C00, 0xH3C00
  %c = call float @llvm.fmuladd.f32(float %a, float %a, float %a)
  ret void
}

; check: fadd contract float
; nextln: fmul contract half
; nextln: call float @llvm.fma(
