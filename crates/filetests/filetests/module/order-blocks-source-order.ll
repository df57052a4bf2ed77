; RUN: pass order-blocks
; Our own front end's blocks are in source order, which defines reconvergence, so they stay.

define void @kernel() {
entry:
  %i = call i32 @__am_local_index()
  %odd = trunc i32 %i to i1
  br i1 %odd, label %side, label %join
join:
  %active = call i32 @__am_simd_ballot(i1 true)
  ret void
side:
  %x = mul i32 %i, 3
  br label %join
}

; check: call i32 @__am_simd_ballot
; check: mul i32
