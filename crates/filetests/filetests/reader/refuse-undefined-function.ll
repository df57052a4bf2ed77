; RUN: refuse
; A refusal gives its own position, and then that of each call that leads there.

define void @inner() {
  call void @absent(), !dbg !3
  ret void
}

define void @kernel() {
  call void @inner(), !dbg !4
  ret void
}

!1 = !DIFile(filename: "caf\C3\A9 2.metal", directory: "")
!2 = distinct !DISubprogram(name: "f", file: !1, line: 1)
!3 = !DILocation(line: 3, column: 5, scope: !2)
!4 = !DILocation(line: 9, column: 2, scope: !2)

; check: a call of `absent`, which has no definition, is not supported
; nextln: at café 2.metal:3:5
; nextln: at café 2.metal:9:2
; not: at
