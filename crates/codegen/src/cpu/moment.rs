//! Computes in the prologue what an address will be at some moment of a launch, so that the step
//! from one threadgroup or iteration to the next is known. It serves only as a hint.

use anymetal_ir::llvm::Operand;
use anymetal_ir::{Axis, Op, Query, Type, Value};
use rustc_hash::FxHashMap;

use super::emitter::Emitter;
use super::plan::Place;
use crate::analysis::Loop;

/// The first thread of a threadgroup in the first row, at the start of each loop.
pub struct Moment {
    group: u32,
    known: FxHashMap<Value, Option<Operand>>,
}

impl Moment {
    /// Two iterations of a loop, or else two threadgroups.
    pub fn consecutive(emitter: &mut Emitter, around: Option<&Loop>) -> [Self; 2] {
        let [mut here, mut next] = [1, 1 + u32::from(around.is_none())].map(|group| Self {
            group,
            known: FxHashMap::default(),
        });
        if let Some(each) = around {
            let function = emitter.function;
            let passed = &function[each.latch].terminator.edges()[0].args;
            for (&param, &arg) in function[each.header].params.iter().zip(passed) {
                next.known.insert(param, here.value(emitter, arg));
            }
        }
        [here, next]
    }

    /// A value, if the prologue can tell.
    pub fn value(&mut self, emitter: &mut Emitter, value: Value) -> Option<Operand> {
        let inst = &emitter.function[value];
        if let Some(operand) = self.known.get(&value) {
            return operand.clone();
        }
        let operand = match inst.op {
            _ if inst.ty.is_float() => None,
            _ if emitter.plan.place(value) == Place::Prologue => Some(emitter.scalar(value, 0)),
            Op::Query(Query::GroupId(Axis::X)) => Some(Operand::constant(Type::I32, 1, self.group)),
            Op::Query(_) => Some(Operand::constant(inst.ty, 1, 0u8)),
            Op::Param => {
                let first = emitter.probe.first_argument(value);
                first.and_then(|first| self.value(emitter, first))
            }
            op if op.is_pure() => {
                let args = inst.args.iter().map(|&arg| self.value(emitter, arg));
                let args: Option<Vec<Operand>> = args.collect();
                args.map(|args| emitter.operation(inst, &args.iter().collect::<Vec<_>>()))
            }
            _ => None,
        };
        self.known.insert(value, operand.clone());
        operand
    }
}
