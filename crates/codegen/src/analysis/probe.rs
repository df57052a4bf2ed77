//! Runs a function's index arithmetic on sample inputs, to guess how its accesses are laid out.
//!
//! What a probe finds is never proof. It serves as a hint, or is tested at run time.

use std::hash::BuildHasher;

use anymetal_ir::{Axis, Function, Op, Query, Value, eval};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::Incoming;

/// What lies deeper in an expression is made up.
const MAX_DEPTH: u32 = 48;

/// One thread of one made-up launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sample {
    /// Chooses the launch.
    pub seed: u32,
    pub thread: u32,
    /// The threadgroup's position along x.
    pub group: u32,
}

impl Sample {
    /// A thread of the second threadgroup, whose position, unlike zero, hides no term of an
    /// address.
    pub fn thread(thread: u32) -> Self {
        Self {
            seed: 0,
            thread,
            group: 1,
        }
    }
}

pub struct Probe<'a> {
    function: &'a Function,
    incoming: Incoming,
    known: FxHashMap<(Value, Sample), u64>,
}

impl<'a> Probe<'a> {
    pub fn new(function: &'a Function) -> Self {
        Self {
            function,
            incoming: Incoming::new(function),
            known: FxHashMap::default(),
        }
    }

    /// The address of an access, in the first iteration of any loops around it.
    pub fn address(&mut self, access: Value, sample: Sample) -> i64 {
        self.value(self.function[access].args[0], sample, MAX_DEPTH) as i64
    }

    /// What a parameter receives from the earliest block that leads to it.
    pub fn first_argument(&self, param: Value) -> Option<Value> {
        self.incoming.values(param).next()
    }

    fn value(&mut self, value: Value, sample: Sample, depth: u32) -> u64 {
        if let Some(&bits) = self.known.get(&(value, sample)) {
            return bits;
        }
        let (function, inst) = (self.function, &self.function[value]);
        // Like a size: larger than the positions, and a multiple of any vector's length.
        let made_up = |key: u64| {
            let hash = FxBuildHasher.hash_one((key, sample.seed));
            (1 << 14) + (hash % 251) * 64
        };
        let own = made_up(value.as_u32().into());
        let bits = match inst.op {
            Op::Const(bits) => bits as u64,
            Op::Global(global) => u64::from(global.as_u32()) << 48,
            Op::Query(Query::LocalIndex) => sample.thread.into(),
            Op::Query(Query::GroupId(Axis::X)) => sample.group.into(),
            Op::Query(Query::GroupId(_)) => 2,
            Op::Query(Query::BindingSize(_)) => 1 << 30,
            _ if depth == 0 || inst.ty.bits() > 64 => own,
            Op::Param => match self.first_argument(value) {
                Some(first) => self.value(first, sample, depth - 1),
                None => own,
            },
            Op::Load(_) => made_up(self.value(inst.args[0], sample, depth - 1)),
            op if op.is_pure() && inst.args.iter().all(|&arg| function[arg].ty.bits() <= 64) => {
                let args: SmallVec<[u64; 3]> = (inst.args.iter())
                    .map(|&arg| self.value(arg, sample, depth - 1))
                    .collect();
                let first = inst.args.first().map(|&first| function[first].ty);
                first
                    .and_then(|first| eval::pure(op, inst.ty, first, &args))
                    .unwrap_or(own)
            }
            _ => own,
        };
        let bits = bits & inst.ty.mask();
        self.known.insert((value, sample), bits);
        bits
    }
}
