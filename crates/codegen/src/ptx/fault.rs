//! Writes the recording of a dropped write.

use std::mem::offset_of;

use anymetal_ir::llvm::{Operand, Operands, Writer};
use anymetal_ir::{Access, Function, IntPredicate, Type, Value};

use super::abi::Launch;
use super::memory::likely;
use super::objects::{buffer_address, parameter};
use crate::Fault;

/// Writes an [`Op::Fault`](anymetal_ir::Op) under its guard.
pub(super) fn write(
    out: &mut Writer,
    function: &Function,
    fault: Value,
    operands: &Operands,
) -> Operand {
    let args = [0, 1, 2].map(|position| &operands[function[fault].args[position]]);
    let Some(guard) = function[fault].guard else {
        return record(out, args);
    };
    let fails = likely(out, &operands[guard], false);
    out.guarded(&fails, |out| record(out, args))
}

/// Fills in the fault record, if the launch has one and this thread is the first to claim it.
fn record(out: &mut Writer, [object, offset, size]: [&Operand; 3]) -> Operand {
    let tag = parameter(out, Type::I32, offset_of!(Launch, tag));
    let is_wanted = out.compare(IntPredicate::Ne, &tag, &tag.like(0u8));
    out.guarded(&is_wanted, |out| {
        let claim = buffer_address(out, offset_of!(Launch, claim));
        let ticket = parameter(out, Type::I64, offset_of!(Launch, ticket));
        let swap = format_args!("atomicrmw xchg {claim}, {ticket} syncscope(\"device\") monotonic");
        let before = out.assign(Type::I64, 1, swap);
        let is_first = out.compare(IntPredicate::Ne, &before, &ticket);
        out.guarded(&is_first, |out| {
            let record = buffer_address(out, offset_of!(Launch, fault));
            let mut store = |field: usize, value: &Operand| {
                let address = out.offset_by(&record, field as u64);
                out.store(&address, value, Access::plain(value.ty.bytes() as u32))
            };
            store(offset_of!(Fault, object), object);
            store(offset_of!(Fault, offset), offset);
            store(offset_of!(Fault, size), size);
            store(offset_of!(Fault, claimed), &tag)
        })
    })
}
