//! Writes the recording of a dropped write.
//!
//! A large kernel has a thousand of these, and compilers take quadratic time over their blocks. So
//! neighbouring stores share one, which is a single piece of assembly without a branch.

use std::mem::offset_of;

use anymetal_ir::llvm::{Branching, Operand, Operands, Writer};
use anymetal_ir::{BinaryOp, Function, Type, Value};

use super::abi::{ENTRY_SYMBOL, Launch};

use crate::Fault;

/// Records the first of these [`Op::Fault`](anymetal_ir::Op)s whose guard holds, if any does.
pub(super) fn write(out: &mut Writer, function: &Function, faults: &[Value], operands: &Operands) {
    let parts = |&fault: &Value| {
        let inst = &function[fault];
        let always = || Operand::constant(Type::BOOL, 1, true);
        let happens = inst.guard.map_or_else(always, |at| operands[at].clone());
        (happens, [0, 1, 2].map(|at| operands[inst.args[at]].clone()))
    };
    let last_first = faults.iter().rev().map(parts);
    let first = last_first.reduce(|(any_later, later), (happens, own)| {
        let details = [0, 1, 2].map(|at| out.select(&happens, &own[at], &later[at]));
        (out.binary(BinaryOp::Or, &happens, &any_later), details)
    });
    if let Some((happens, details)) = first {
        let happens = out.likely(&happens, false);
        out.guarded(&happens, |out| record(out, &details));
    }
}

/// Fills in the fault record, if the launch has one and this thread is the first to claim it.
fn record(out: &mut Writer, [object, offset, size]: &[Operand; 3]) -> Operand {
    let [tag, claim, ticket, fault] = [
        offset_of!(Launch, tag),
        offset_of!(Launch, claim),
        offset_of!(Launch, ticket),
        offset_of!(Launch, fault),
    ]
    .map(|field| format!("[{ENTRY_SYMBOL}_param_0+{field}]"));
    let [to_claimed, to_object, to_offset, to_size] = [
        offset_of!(Fault, claimed),
        offset_of!(Fault, object),
        offset_of!(Fault, offset),
        offset_of!(Fault, size),
    ]
    .map(|field| format!("[at+{field}]"));
    let text = format_args!(
        "call void asm sideeffect \"{{ .reg .pred p; .reg .b32 tag; .reg .b64 at, ticket, old; \
         ld.param.b32 tag, {tag}; setp.ne.b32 p, tag, 0; \
         ld.param.b64 at, {claim}; ld.param.b64 ticket, {ticket}; mov.b64 old, ticket; \
         @p atom.global.exch.b64 old, [at], ticket; setp.ne.b64 p, old, ticket; \
         ld.param.b64 at, {fault}; \
         @p st.global.b32 {to_claimed}, tag; @p st.global.b32 {to_object}, $0; \
         @p st.global.b64 {to_offset}, $1; @p st.global.b64 {to_size}, $2; }}\", \
         \"r,l,l\"({object}, {offset}, {size}) nounwind willreturn memory(inaccessiblemem: readwrite)"
    );
    out.assign(Type::Void, 1, text)
}
