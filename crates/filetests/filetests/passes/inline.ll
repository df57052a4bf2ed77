; RUN: after inline interpret
; Calls go, and a result that two returns give becomes a block parameter.

@out = external global [0 x i8]

define i32 @pick(i32 %x) {
  %odd = trunc i32 %x to i1
  br i1 %odd, label %yes, label %no
yes:
  ret i32 7
no:
  ret i32 %x
}

define void @kernel() {
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @out, i32 %i
  %r = call i32 @pick(i32 %i)
  store i32 %r, ptr %own
  ret void
}

; check: define void
; not: call i32 @f
; check: phi i32
; not: define
; check: out = 0 7 2 7
