//! Points-to and escape analysis: which objects each pointer may have come from.

use anymetal_ir::{CastOp, Function, Op, SecondaryMap, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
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
        Self::analyze(function, &FxHashMap::default())
    }

    /// Also follows pointers through the locals that hold nothing else, such as an array with one
    /// for each row. That says which objects are reached, but not where in them.
    pub fn through_locals(function: &Function) -> Self {
        let direct = Self::new(function);
        let mut contents: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
        let mut unfit = direct.escaped.clone();
        for inst in function.insts().map(|value| &function[value]) {
            let [address, written, ..] = inst.args[..] else {
                continue;
            };
            let roots = direct.of(address).roots.iter().copied();
            match inst.op {
                Op::Store(_) if function[written].ty == Type::Ptr => {
                    roots.for_each(|root| contents.entry(root).or_default().push(written))
                }
                Op::Store(_) | Op::Fill(_) if function[written].op == Op::Const(0) => {}
                op if op.writes_memory() => unfit.extend(roots),
                _ => {}
            }
        }
        contents
            .retain(|root, _| matches!(function[*root].op, Op::Local(_)) && !unfit.contains(root));
        let loaded = |value: Value| match function[value].op {
            Op::Load(_) if function[value].ty == Type::Ptr => {
                let local = direct.of(function[value].args[0]).only()?;
                Some((value, &contents.get(&local)?[..]))
            }
            _ => None,
        };
        Self {
            origins: Self::analyze(function, &function.insts().filter_map(loaded).collect())
                .origins,
            escaped: direct.escaped,
        }
    }

    /// `loaded` has the loads that can give only one of some pointers.
    fn analyze(function: &Function, loaded: &FxHashMap<Value, &[Value]>) -> Self {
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
                    _ if loaded.contains_key(&value) => derived.push(value),
                    _ => origins[value].is_unknown = true,
                }
            }
        }
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &value in &derived {
                let mut origin = origins[value].clone();
                let sources = loaded.get(&value).copied().unwrap_or(&function[value].args);
                for source in sources.iter().copied().chain(incoming.values(value)) {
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
