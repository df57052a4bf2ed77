; RUN: pass split-odd-accesses interpret
; The 24-bit unit of a bit-field moves as three bytes, and leaves the fourth alone.

@out = external global [0 x i8]

define void @kernel() {
start:
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @out, i32 %i
  store i32 16777216, ptr %own
  %bits = trunc i32 %i to i24
  store i24 %bits, ptr %own
  ret void
}

; not: store i24
; check: store i8
; check: store i8
; check: store i8
; not: store
; check: out = 16777216 16777217 16777218 16777219
