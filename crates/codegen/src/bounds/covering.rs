//! Finds the loads from whose value the optimiser might take that of a narrower load.
//!
//! That would be wrong where the wider scalar lies across the end of its object: it then reads as
//! zero, though the narrower one is inside.

use anymetal_ir::{EntitySet, Function, Global, Op, Storage, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Address, Origins};
use crate::{Prepared, Variant};

/// Reads of `width` bytes, at `offset` plus any multiple of `period`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Footprint {
    width: u64,
    offset: i64,
    period: u64,
}

impl Footprint {
    fn of(function: &Function, load: Value) -> Self {
        let Address { base, offset } = Address::of(function, function[load].args[0]);
        let factors = offset.terms.iter().map(|term| term.factor.unsigned_abs());
        let period = factors.fold(u64::from(!function[base].op.is_constant()), gcd);
        Self {
            width: function[load].ty.bytes(),
            offset: (offset.constant.checked_rem(period as i64)).unwrap_or(offset.constant),
            period,
        }
    }

    fn may_cover(self, other: Self) -> bool {
        self.width > other.width && {
            let distance = i128::from(other.offset) - i128::from(self.offset);
            let period = gcd(self.period, other.period).into();
            let nearest = distance.checked_rem_euclid(period).unwrap_or(distance);
            (0..=(self.width - other.width).into()).contains(&nearest)
        }
    }

    fn is_within(self, size: u64) -> bool {
        self.period == 0 && u64::try_from(self.offset).is_ok_and(|it| it + self.width <= size)
    }
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// The loads that are guarded only after optimisation and may cover a narrower one, each with
/// whether its memory is constant.
pub fn covering_loads(
    function: &Function,
    prepared: &Prepared,
    variant: &Variant,
) -> FxHashMap<Value, bool> {
    let origins = Origins::new(function);
    let escaped = &origins.escaped;
    let mut loads = FxHashMap::<Value, FxHashMap<Footprint, Vec<Value>>>::default();
    let mut untraced = FxHashMap::<Footprint, Vec<Value>>::default();
    for load in function.insts() {
        if matches!(function[load].op, Op::Load(access) if access.is_plain()) {
            let (origin, footprint) = (
                origins.of(function[load].args[0]),
                Footprint::of(function, load),
            );
            if origin.is_unknown {
                untraced.entry(footprint).or_default().push(load);
            }
            for &root in &origin.roots {
                let is_hidden = match function[root].op {
                    Op::Global(global) => prepared.hidden_globals.contains(global),
                    _ => escaped.contains(&root),
                };
                if is_hidden {
                    let of_root = loads.entry(root).or_default();
                    of_root.entry(footprint).or_default().push(load);
                }
            }
        }
    }

    let global_of = |root: Value| match function[root].op {
        Op::Global(global) => Some(global),
        _ => None,
    };
    let known_size = |global: Global| match prepared.globals[global].storage {
        Storage::Binding(position) => variant.fixed_size(position),
        _ => Some(prepared.globals[global].size),
    };
    // The optimiser may learn where a pointer of unknown origin leads.
    let anywhere: FxHashSet<Footprint> = untraced.keys().copied().collect();
    let mut covering = EntitySet::new();
    for (&root, own) in &loads {
        let size = global_of(root).and_then(known_size).unwrap_or(0);
        let others = || (own.keys()).chain(anywhere.iter().filter(|_| escaped.contains(&root)));
        for (wide, loads) in own {
            if !wide.is_within(size) && others().any(|&other| wide.may_cover(other)) {
                covering.extend(loads.iter().copied());
            }
        }
    }
    for (wide, members) in &untraced {
        let reachable = loads.iter().filter(|(root, _)| escaped.contains(root));
        let mut others = reachable.flat_map(|(_, own)| own.keys()).chain(&anywhere);
        if others.any(|&other| wide.may_cover(other)) {
            covering.extend(members.iter().copied());
        }
    }

    let is_constant = |load: Value| {
        let origin = origins.of(function[load].args[0]);
        let mut globals = origin.roots.iter().map(|&root| global_of(root));
        !origin.is_unknown
            && globals.all(|it| it.is_some_and(|it| prepared.is_constant(variant, it)))
    };
    covering
        .iter()
        .map(|load| (load, is_constant(load)))
        .collect()
}
