; RUN: pass resolve-function-pointers interpret
; An address in code becomes a number too. A call through a null pointer is a fault, and gives zero.

@out = external global [0 x i8]

define i32 @seven() {
  ret i32 7
}

define void @kernel() {
  %i = call i32 @__am_local_index()
  %odd = trunc i32 %i to i1
  %f = select i1 %odd, ptr null, ptr @seven
  %r = call i32 %f()
  %own = getelementptr i32, ptr @out, i32 %i
  store i32 %r, ptr %own
  ret void
}

; check: ptr null, ptr inttoptr (i64 16 to ptr)
; check: out = 7 0 7 0
; nextln: a fault was reported
