; RUN: pass anchor-loops interpret
; Each lane sums alone, in its own iteration. The block that does so must leave through the anchored
; latch.

@out = external global [0 x i8]

define void @kernel() {
start:
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @out, i32 %i
  br label %loop
loop:
  %k = phi i32 [ 0, %start ], [ %next, %latch ]
  %my_turn = icmp eq i32 %k, %i
  br i1 %my_turn, label %leave, label %latch
leave:
  %sum = call i32 @__am_simd_reduce_add(i32 1)
  store i32 %sum, ptr %own
  br label %end
latch:
  %next = add i32 %k, 1
  br label %loop
end:
  ret void
}

; check: @__am_simd_reduce_add
; check: br label %$(latch=$L)
; check: $latch:
; nextln: phi i32
; check: call void @__am_anchor()
; check: out = 1 1 1 1
