//! The comparisons that a branch's outcome implies.

use anymetal_ir::{BinaryOp, Function, IntPredicate, Op, Value};

/// The most parts of a condition that are looked at.
const MAX_PARTS: usize = 16;

/// Integer comparisons that hold wherever `condition` is `outcome`, each in both operand orders.
pub fn implied(
    function: &Function,
    condition: Value,
    outcome: bool,
) -> Vec<(Value, IntPredicate, Value)> {
    let conjunction = Op::Binary(if outcome { BinaryOp::And } else { BinaryOp::Or });
    let (mut pending, mut comparisons) = (vec![condition], Vec::new());
    for _ in 0..MAX_PARTS {
        let Some(part) = pending.pop() else { break };
        match (function[part].op, &function[part].args[..]) {
            (Op::IntCompare(predicate), &[left, right]) => {
                let predicate = if outcome {
                    predicate
                } else {
                    predicate.negated()
                };
                comparisons.extend([(left, predicate, right), (right, predicate.swapped(), left)]);
            }
            (op, parts) if op == conjunction => pending.extend(parts),
            _ => {}
        }
    }
    comparisons
}
