; RUN: after vectorize lanes=32 unguarded target=x86-64-v4
; A ballot joins the masks of a SIMD-group's parts into one word.

@y = external global [0 x i8]

define void @kernel() {
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @y, i32 %i
  %value = load i32, ptr %own
  %votes = icmp sgt i32 %value, 3
  %result = call i32 @__am_simd_ballot(i1 %votes)
  store i32 %result, ptr %own
  ret void
}

; check: bitcast <16 x i1> $V to i16
; check: bitcast <16 x i1> $V to i16
; check: $(high=$V) = shl i32 $V, 16
; nextln: or i32 $high
