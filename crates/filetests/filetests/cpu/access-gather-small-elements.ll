; RUN: after vectorize lanes=8 unguarded
; x86 gathers no 16-bit elements, so the word around each is gathered and shifted.

@x = external constant [0 x i8]
@y = external global [0 x i8]

define void @kernel() {
  %i = call i32 @__am_local_id_x()
  %own = getelementptr i32, ptr @y, i32 %i
  %index = load i32, ptr %own
  %from = getelementptr i16, ptr @x, i32 %index
  %value = load i16, ptr %from
  store i16 %value, ptr %own
  ret void
}

; check: $(words=$V) = call <8 x i32> @llvm.masked.gather
; check: lshr <8 x i32> $words
; nextln: to <8 x i16>
