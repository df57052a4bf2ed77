; RUN: after read
; No flag is left for an optimiser to assume anything from, and each operation is printed as a total one.

define i32 @f(i32 noundef %a, i32 %b, float %x, ptr dereferenceable(4) %p) {
  %shifted = shl nuw nsw i32 %a, %b
  %quotient = udiv exact i32 %shifted, 0
  %sum = fadd fast float %x, %x
  %int = fptoui float %sum to i32
  %q = getelementptr inbounds nuw i32, ptr %p, i32 %int
  store i32 poison, ptr %q, align 4
  unreachable
}

define void @kernel() {
  %r = call i32 @f(i32 0, i32 0, float 0.0, ptr null)
  ret void
}

; check: define i32 @f1(i32 $(a=$V), i32 $(b=$V), float $(x=$V), ptr $(p=$V)) {
; check: $(count=$V) = and i32 $b, 31
; nextln: $(shifted=$V) = shl i32 $a, $count
; nextln: $(divisor=$V) = call i32 @llvm.umax(i32 0, i32 1)
; nextln: = udiv i32 $shifted, $divisor
; nextln: = fadd reassoc nsz arcp contract afn float $x, $x
; nextln: = call i32 @llvm.fptoui.sat(float
; check: $(q=$V) = getelementptr i8, ptr $p,
; nextln: store i32 0, ptr $q
; nextln: ret i32 0
