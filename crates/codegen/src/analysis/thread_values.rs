//! Evaluates the integers that depend on nothing but the thread's index.

use anymetal_ir::{Function, Op, Query, Type, Value, eval};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::address::Term;

/// How far an expression is followed.
const MAX_DEPTH: u32 = 24;

pub struct ThreadValues {
    threads: u32,
    known: FxHashMap<Value, Option<Vec<u64>>>,
}

pub fn follows_from_thread(function: &Function, value: Value) -> bool {
    ThreadValues::new(1).of(function, value).is_some()
}

impl ThreadValues {
    /// For the first `threads` of a threadgroup.
    pub fn new(threads: u32) -> Self {
        Self {
            threads,
            known: FxHashMap::default(),
        }
    }

    /// What a value is in each thread.
    pub fn of(&mut self, function: &Function, value: Value) -> Option<Vec<u64>> {
        self.evaluate(function, value, MAX_DEPTH)
    }

    /// What the sum of some terms is in each thread.
    pub fn of_terms(
        &mut self,
        function: &Function,
        terms: impl IntoIterator<Item = Term>,
    ) -> Option<Vec<i64>> {
        let mut sums = vec![0i64; self.threads as usize];
        for term in terms {
            for (sum, bits) in sums.iter_mut().zip(self.of(function, term.value)?) {
                let wide = eval::cast(term.extension(), function[term.value].ty, Type::I64, bits);
                *sum = sum.wrapping_add((wide as i64).wrapping_mul(term.factor));
            }
        }
        Some(sums)
    }

    fn evaluate(&mut self, function: &Function, value: Value, depth: u32) -> Option<Vec<u64>> {
        if let Some(known) = self.known.get(&value) {
            return known.clone();
        }
        let (inst, threads) = (&function[value], self.threads as usize);
        let mut compute = || match inst.op {
            _ if depth == 0 || !inst.ty.is_int() || inst.ty.bits() > 64 => None,
            Op::Const(bits) => Some(vec![bits as u64; threads]),
            Op::Query(Query::LocalIndex) => Some((0..threads as u64).collect()),
            op if op.is_pure() => {
                let first = function[*inst.args.first()?].ty;
                let evaluate = |&arg| self.evaluate(function, arg, depth - 1);
                let args = inst.args.iter().map(evaluate).collect::<Option<Vec<_>>>()?;
                let in_thread = |thread: usize| {
                    let own: SmallVec<[u64; 3]> = args.iter().map(|arg| arg[thread]).collect();
                    eval::pure(op, inst.ty, first, &own)
                };
                (0..threads).map(in_thread).collect()
            }
            _ => None,
        };
        let result = compute();
        self.known.insert(value, result.clone());
        result
    }
}
