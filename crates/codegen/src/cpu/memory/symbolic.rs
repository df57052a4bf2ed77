//! Evaluates addresses in the prologue for two consecutive threadgroups or loop iterations. Their
//! difference is the step of a prefetch. For `x[k * n + i]` in a loop over `k`:
//!
//! ```text
//! first iteration:   x + 4 * (0 * n + i)
//! second iteration:  x + 4 * (1 * n + i)     step: 4 * n
//! ```
//!
//! The step is only a hint, so it need not be right for every thread and iteration.

use anymetal_ir::llvm::Operand;
use anymetal_ir::{Axis, Op, Query, Type, Value};
use rustc_hash::FxHashMap;

use crate::analysis::{Incoming, Loop};
use crate::cpu::builder::Builder;
use crate::cpu::plan::Place;
use crate::cpu::values::Values;

/// Evaluates values for thread 0 of one threadgroup, with each loop in its first iteration unless
/// its parameters were given other values.
pub struct SymbolicEvaluator<'a> {
    incoming: &'a Incoming,
    /// The threadgroup's position along x. Along y and z it is zero.
    group: u32,
    known: FxHashMap<Value, Option<Operand>>,
}

impl<'a> SymbolicEvaluator<'a> {
    /// For the first two iterations of a loop, or else for two neighbouring threadgroups.
    pub fn consecutive(
        out: &mut Builder,
        values: &mut Values,
        incoming: &'a Incoming,
        around: Option<&Loop>,
    ) -> [Self; 2] {
        let groups = [1, 1 + u32::from(around.is_none())];
        let [mut first, mut second] = groups.map(|group| Self {
            incoming,
            group,
            known: FxHashMap::default(),
        });
        if let Some(each) = around {
            let function = values.plan().function();
            let passed = &function[each.latch].terminator.edges()[0].args;
            for (&param, &arg) in function[each.header].params.iter().zip(passed) {
                second.known.insert(param, first.evaluate(out, values, arg));
            }
        }
        [first, second]
    }

    /// Writes code for a value, unless it depends on something that the prologue lacks.
    pub fn evaluate(
        &mut self,
        out: &mut Builder,
        values: &mut Values,
        value: Value,
    ) -> Option<Operand> {
        let plan = values.plan();
        let inst = &plan.function()[value];
        if let Some(operand) = self.known.get(&value) {
            return operand.clone();
        }
        let operand = match inst.op {
            _ if inst.ty.is_float() => None,
            _ if plan.values().place(value) == Place::Prologue => {
                Some(values.scalar(out, value, 0))
            }
            Op::Query(Query::GroupId(Axis::X)) => Some(Operand::constant(Type::I32, 1, self.group)),
            Op::Query(_) => Some(Operand::constant(inst.ty, 1, 0u8)),
            Op::Param => {
                let initial = self.incoming.values(value).next();
                initial.and_then(|initial| self.evaluate(out, values, initial))
            }
            op if op.is_pure() => {
                let args = inst.args.iter().map(|&arg| self.evaluate(out, values, arg));
                let args: Option<Vec<Operand>> = args.collect();
                args.map(|args| out.arithmetic(inst, &args.iter().collect::<Vec<_>>()))
            }
            _ => None,
        };
        self.known.insert(value, operand.clone());
        operand
    }
}
