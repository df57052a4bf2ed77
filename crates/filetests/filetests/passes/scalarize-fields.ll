; RUN: pass scalarize interpret
; A local with constant indices becomes SSA values, which need a parameter where two paths join.

@out = external global [0 x i8]

define void @kernel() {
start:
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @out, i32 %i
  %pair = alloca [2 x i32]
  %second = getelementptr i32, ptr %pair, i32 1
  store i32 10, ptr %second
  %odd = trunc i32 %i to i1
  br i1 %odd, label %change, label %end
change:
  store i32 20, ptr %second
  br label %end
end:
  %r = load i32, ptr %second
  store i32 %r, ptr %own
  ret void
}

; not: alloca
; check: $(r=$V) = phi i32
; not: load
; check: store i32 $r
; check: out = 10 20 10 20
