; RUN: pass simplify interpret
; Equal arithmetic is done once, but two loads with a store between them stay apart.

@out = external global [0 x i8]

define void @kernel() {
start:
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @out, i32 %i
  %a = mul i32 %i, 7
  %b = mul i32 %i, 7
  %old = load i32, ptr %own
  store i32 %a, ptr %own
  %new = load i32, ptr %own
  %sum = add i32 %old, %new
  %all = add i32 %sum, %b
  store i32 %all, ptr %own
  ret void
}

; check: mul i32
; not: mul i32
; check: load
; check: store
; check: load
; check: out = 0 15 30 45
