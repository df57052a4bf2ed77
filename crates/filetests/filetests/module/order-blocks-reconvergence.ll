; RUN: pass order-blocks interpret
; In Apple's optimised code a join may come first. It must move after both sides, so lanes reconverge.

@out = external global [0 x i8]

define void @kernel() {
entry:
  %i = call i32 @__am_local_index()
  %odd = trunc i32 %i to i1
  br i1 %odd, label %side, label %join
join:
  %active = call i32 @__am_simd_ballot(i1 true)
  %own = getelementptr i32, ptr @out, i32 %i
  store i32 %active, ptr %own
  ret void
side:
  %x = mul i32 %i, 3
  br label %join
}

!air.version = !{}

; check: mul i32
; check: call i32 @__am_simd_ballot
; check: out = 15 15 15 15
