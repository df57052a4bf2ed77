//! The verifier. The reader, the printer and the passes are tested in `crates/filetests`.

use anymetal_ir::llvm::{Index, Reader};
use anymetal_ir::{VerifyError, verify};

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
    let index = Index::new(source);
    let mut reader = Reader::new(&index);
    let id = reader.function("f").unwrap();
    let outcome = verify(&reader.module.functions[id]);
    assert!(matches!(outcome, Err(VerifyError::Undominated { .. })));
}
