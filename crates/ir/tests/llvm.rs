//! The reader, the printer and the verifier, on small pieces of LLVM text.

use anymetal_ir::llvm::{Index, Reader, print};
use anymetal_ir::{Module, Storage, Unroll, Unsupported, VerifyError, verify};

fn read(text: &str, symbol: &str) -> Result<Module, Unsupported> {
    let index = Index::new(text);
    let mut reader = Reader::new(&index);
    reader.function(symbol)?;
    reader.into_module()
}

/// Reads `@f`, checks that its printed form reads back, and gives that form.
fn printed(text: &str) -> String {
    let module = read(text, "f").unwrap();
    let printed = print(&module);
    let entry = "f0";
    let again = read(&printed, entry).unwrap();
    for function in module.functions.values().chain(again.functions.values()) {
        verify(function).unwrap();
    }
    printed
}

fn refusal(body: &str) -> String {
    let text = format!("define void @f(ptr %p) {{\n  {body}\n  ret void\n}}\n");
    read(&text, "f").unwrap_err().to_string()
}

#[test]
fn aggregates_become_scalars() {
    let text = printed(
        "%pair = type { i8, [2 x float] }
define %pair @make(%pair %x, ptr byval(%pair) align 4 %y) {
  %changed = insertvalue %pair %x, float 1.500000e+00, 1, 1
  ret %pair %changed
}
define float @f(ptr addrspace(1) noundef %p) {
  %generic = addrspacecast ptr addrspace(1) %p to ptr
  %x = load %pair, ptr %generic, align 16
  %made = call %pair @make(%pair %x, ptr byval(%pair) align 4 %generic)
  %last = extractvalue %pair %made, 1, 1
  ret float %last
}
",
    );
    assert!(text.contains("define void @f1(ptr "));
    assert!(text.contains("store float 0x3FF8000000000000"));
    assert!(!text.contains("addrspace"));
}

#[test]
fn nothing_is_left_for_an_optimiser_to_assume() {
    let text = printed(
        "define i32 @f(i32 noundef %a, i32 %b, float %x, ptr dereferenceable(4) %p) {
  %shifted = shl nuw nsw i32 %a, %b
  %quotient = udiv exact i32 %shifted, 0
  %sum = fadd fast float %x, %x
  %int = fptoui float %sum to i32
  %q = getelementptr inbounds nuw i32, ptr %p, i32 %int
  store i32 poison, ptr %q, align 4
  unreachable
}
",
    );
    for word in [
        "noundef", "nuw", "nsw", "exact", "nnan", "ninf", "inbounds", "poison",
    ] {
        assert!(!text.contains(word), "{word} survives in {text}");
    }
    for word in [
        "and i32 %t2, 31",
        "@llvm.umax(i32 0, i32 1)",
        "fptoui.sat",
        "ret i32 0",
    ] {
        assert!(text.contains(word), "{word} is missing from {text}");
    }
}

#[test]
fn phis_switches_and_loop_hints_survive() {
    let source = "define i32 @f(i32 %0) {
  br label %2

2:                                                ; preds = %5, %1
  %3 = phi i32 [ 0, %1 ], [ %6, %5 ]
  switch i32 %3, label %5 [
    i32 7, label %7
    i32 9, label %7
  ]

5:
  %6 = add i32 %3, 1
  br label %2, !llvm.loop !0

7:
  %8 = phi i32 [ %3, %2 ], [ %3, %2 ]
  ret i32 %8
}
!0 = distinct !{!0, !1}
!1 = !{!\"llvm.loop.unroll.count\", i32 4}
";
    let module = read(&printed(source), "f0").unwrap();
    let function = module.functions.values().next().unwrap();
    assert!(
        function
            .blocks
            .values()
            .any(|block| block.unroll == Some(Unroll::By(4)))
    );
}

#[test]
fn initialisers_keep_bytes_and_pointers() {
    let source = r#"@table = internal addrspace(4) constant [2 x i16] [i16 -2, i16 258], align 2
@both = internal constant { [2 x i8], ptr } { [2 x i8] c"a\0A", ptr getelementptr (i8, ptr addrspacecast (ptr addrspace(4) @table to ptr), i64 2) }, align 8
define ptr @f() {
  ret ptr @both
}
"#;
    let module = read(&printed(source), "f0").unwrap();
    let contents: Vec<_> = module
        .globals
        .values()
        .map(|global| &global.storage)
        .collect();
    let [Storage::Constant(both), Storage::Constant(table)] = contents[..] else {
        panic!("{contents:?}");
    };
    assert_eq!(table.bytes, [0xfe, 0xff, 2, 1]);
    assert_eq!(both.bytes, b"a\n\0\0\0\0\0\0\x02\0\0\0\0\0\0\0");
    assert_eq!(both.pointers[0].0, 8);
}

#[test]
fn what_is_unknown_is_named() {
    assert!(refusal("%x = frem float 1.0, 2.0").contains("`frem`"));
    assert!(refusal("%x = load double, ptr %p").contains("`double`"));
    assert!(refusal("call void @llvm.debugtrap()").contains("`llvm.debugtrap`"));
    assert!(refusal("call void @absent()").contains("`absent`"));
    assert!(refusal("store ptr @absent, ptr %p").contains("no definition"));
}

#[test]
fn a_refusal_gives_its_line_and_the_calls_that_lead_there() {
    let source = r#"define void @inner() {
  call void @absent(), !dbg !3
  ret void
}
define void @f() {
  call void @inner(), !dbg !4
  ret void
}
!1 = !DIFile(filename: "caf\C3\A9 2.metal", directory: "")
!2 = distinct !DISubprogram(name: "f", file: !1, line: 1)
!3 = !DILocation(line: 3, column: 5, scope: !2)
!4 = !DILocation(line: 9, column: 2, scope: !2)
"#;
    let positions = read(source, "f").unwrap_err().positions;
    let lines: Vec<_> = positions.iter().map(|at| (&at.file[..], at.line)).collect();
    assert_eq!(lines, [("café 2.metal", 3), ("café 2.metal", 9)]);
}

#[test]
fn the_verifier_wants_definitions_to_dominate_uses() {
    let source = "define i32 @f(i1 %c) {
  br i1 %c, label %then, label %end
then:
  %x = add i32 1, 2
  br label %end
end:
  ret i32 %x
}
";
    let module = read(source, "f").unwrap();
    let outcome = verify(module.functions.values().next().unwrap());
    assert!(matches!(outcome, Err(VerifyError::Undominated { .. })));
}
