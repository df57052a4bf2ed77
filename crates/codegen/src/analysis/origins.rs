//! Points-to and escape analysis: which objects each pointer may have come from.

use anymetal_ir::{CastOp, Function, Op, SecondaryMap, Type, Value};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::Incoming;

/// What a pointer was derived from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// Addresses of globals and locals, and the null pointer.
    pub roots: SmallVec<[Value; 1]>,
    /// Whether it may also have come from memory or from an integer.
    pub is_unknown: bool,
}

impl Origin {
    /// The one object that it belongs to.
    pub fn only(&self) -> Option<Value> {
        (self.roots.len() == 1 && !self.is_unknown).then(|| self.roots[0])
    }

    fn absorb(&mut self, other: &Self) {
        self.is_unknown |= other.is_unknown;
        for root in &other.roots {
            if !self.roots.contains(root) {
                self.roots.push(*root);
            }
        }
    }
}

/// The origin of every pointer in a function that has no calls.
pub struct Origins {
    origins: SecondaryMap<Value, Origin>,
    /// The roots that a pointer of unknown origin may lead to.
    pub escaped: FxHashSet<Value>,
}

impl Origins {
    pub fn new(function: &Function) -> Self {
        let incoming = Incoming::new(function);
        let mut origins: SecondaryMap<Value, Origin> = SecondaryMap::new();
        let mut derived = Vec::new();
        for &block in &function.layout {
            let data = &function[block];
            let defined = data.params.iter().chain(&data.insts).copied();
            let constants = function
                .uses_in(block)
                .filter(|&value| function[value].op.is_constant());
            for value in defined
                .chain(constants)
                .filter(|&value| function[value].ty == Type::Ptr)
            {
                match function[value].op {
                    Op::Global(_) | Op::Local(_) | Op::Const(0) => {
                        origins[value].roots = [value].into()
                    }
                    Op::Offset | Op::Select | Op::Param => derived.push(value),
                    _ => origins[value].is_unknown = true,
                }
            }
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &value in &derived {
                let mut origin = origins[value].clone();
                for source in function[value]
                    .args
                    .iter()
                    .copied()
                    .chain(incoming.values(value))
                {
                    origin.absorb(&origins[source]);
                }
                changed |= origin != origins[value];
                origins[value] = origin;
            }
        }

        let mixed = derived
            .iter()
            .copied()
            .filter(|&value| origins[value].is_unknown);
        let leaked = function.insts().flat_map(|value| {
            match (function[value].op, &function[value].args[..]) {
                (Op::Cast(CastOp::Bitcast), pointer) => pointer,
                (op, [_, stored @ ..]) if op.is_access() => stored,
                _ => &[],
            }
        });
        let escaping = mixed.chain(leaked.copied());
        let escaped = escaping
            .flat_map(|value| origins[value].roots.clone())
            .collect();
        Self { origins, escaped }
    }

    pub fn of(&self, pointer: Value) -> &Origin {
        &self.origins[pointer]
    }
}
