//! Lets each lane choose for itself between a guarded loop and its unguarded copy.
//!
//! The lanes of a CPU vector must all take the same copy. A GPU's lanes branch independently.
//!
//! **Needs** nothing. **Leaves** no [`Op::Unanimous`].

use anymetal_ir::{Function, Op};

use crate::passes::rewrite;

pub(super) fn lower_unanimous(function: &mut Function) {
    rewrite(function, |builder, value| {
        let inst = &builder.function[value];
        (inst.op == Op::Unanimous).then(|| inst.args[0])
    });
}
