; RUN: after read
; `or disjoint` is read as the addition that it came from, which address analyses understand.

define void @kernel() {
  %i = call i32 @__am_local_index()
  %sum = or disjoint i32 %i, 64
  %bits = or i32 %i, 1
  ret void
}

; check: add i32 $V, 64
; nextln: or i32 $V, 1
