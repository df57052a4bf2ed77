//! Range analysis: the least and greatest value that an integer can have in a block.

use anymetal_ir::{
    BinaryOp, Block, CastOp, Cfg, Function, IntPredicate, Op, Query, Terminator, Type, UnaryOp,
    Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Incoming, implied};

/// How many values one question may visit.
const BUDGET: u32 = 200;

/// Bounds on a value read as signed, both included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub low: i128,
    pub high: i128,
}

impl Interval {
    fn of_type(ty: Type) -> Self {
        let high = i128::MAX >> (128 - ty.bits());
        Self {
            low: -high - 1,
            high,
        }
    }

    fn hull(self, other: Self) -> Self {
        Self {
            low: self.low.min(other.low),
            high: self.high.max(other.high),
        }
    }

    fn is_natural(self) -> bool {
        self.low >= 0
    }
}

/// A comparison that holds wherever a block dominates.
type Condition = (Block, IntPredicate, Value);

/// Answers from arithmetic and from the branches that lead to a block. They hold for the threads
/// that reach the block, and say nothing of masked lanes.
pub struct Ranges {
    cfg: Cfg,
    incoming: Incoming,
    conditions: FxHashMap<Value, Vec<Condition>>,
    threads: u32,
}

impl Ranges {
    /// `threads` is the size of the threadgroup.
    pub fn new(function: &Function, threads: u32) -> Self {
        let mut ranges = Self {
            cfg: Cfg::new(function),
            incoming: Incoming::new(function),
            conditions: FxHashMap::default(),
            threads,
        };
        for &block in &function.layout {
            if let Terminator::Branch(condition, edges) = &function[block].terminator {
                for (edge, holds) in edges.iter().zip([true, false]) {
                    if ranges.cfg.predecessors(edge.target).len() == 1 {
                        for (value, predicate, other) in implied(function, *condition, holds) {
                            ranges.conditions.entry(value).or_default().push((
                                edge.target,
                                predicate,
                                other,
                            ));
                        }
                    }
                }
            }
        }
        ranges
    }

    /// The bounds of an integer in a block that its definition dominates.
    pub fn at(&self, function: &Function, value: Value, block: Block) -> Interval {
        let mut search = Search {
            ranges: self,
            function,
            budget: BUDGET,
            open: FxHashSet::default(),
        };
        search.at(value, block)
    }
}

struct Search<'a> {
    ranges: &'a Ranges,
    function: &'a Function,
    budget: u32,
    open: FxHashSet<Value>,
}

impl Search<'_> {
    fn at(&mut self, value: Value, block: Block) -> Interval {
        let ty = self.function[value].ty;
        let all = Interval::of_type(ty);
        if let Some(constant) = self.function.signed_of(value) {
            return Interval {
                low: constant.into(),
                high: constant.into(),
            };
        }
        if self.budget == 0 || ty.bits() > 64 {
            return all;
        }
        self.budget -= 1;
        let was_open = !self.open.insert(value);
        let computed = if was_open {
            None
        } else {
            self.computed(value, block)
        };
        let mut range = computed
            .filter(|range| range.hull(all) == all)
            .unwrap_or(all);
        let conditions = self.ranges.conditions.get(&value).into_iter().flatten();
        for &(_, predicate, other) in
            conditions.filter(|known| self.ranges.cfg.dominates(known.0, block))
        {
            if !self.open.contains(&other) {
                range = narrowed(range, predicate, self.at(other, block));
            }
        }
        if !was_open {
            self.open.remove(&value);
        }
        range
    }

    /// The bounds as if nothing wrapped.
    fn computed(&mut self, value: Value, block: Block) -> Option<Interval> {
        let inst = &self.function[value];
        let up_to = |high: i128| Some(Interval { low: 0, high });
        match (inst.op, &inst.args[..]) {
            (Op::Query(Query::LocalIndex), _) => up_to(i128::from(self.ranges.threads) - 1),
            (Op::Unary(UnaryOp::PopCount | UnaryOp::LeadingZeros | UnaryOp::TrailingZeros), _) => {
                up_to(inst.ty.bits().into())
            }
            (Op::Cast(CastOp::SignExtend | CastOp::Truncate), &[x]) => Some(self.at(x, block)),
            (Op::Cast(CastOp::ZeroExtend), &[x]) => {
                let narrow = Some(self.at(x, block)).filter(|range| range.is_natural());
                narrow.or(up_to(self.function[x].ty.mask().into()))
            }
            (Op::Select, &[_, a, b]) => Some(self.at(a, block).hull(self.at(b, block))),
            (Op::Binary(op), &[a, b]) => binary(op, inst.ty, self.at(a, block), self.at(b, block)),
            (Op::Param, _) => self.counter(value).or_else(|| {
                let incoming = self.ranges.incoming.of(value).iter();
                incoming
                    .map(|&(from, arg)| self.at(arg, from))
                    .reduce(Interval::hull)
            }),
            _ => None,
        }
    }

    /// The bounds of a loop's counter that steps from one constant to another.
    fn counter(&self, param: Value) -> Option<Interval> {
        let function = self.function;
        let &[(_, first), (latch, next)] = self.ranges.incoming.of(param) else {
            return None;
        };
        if function[next].op != Op::Binary(BinaryOp::Add) || function[next].args[0] != param {
            return None;
        }
        let first = i128::from(function.signed_of(first)?);
        let step = i128::from(
            function
                .signed_of(function[next].args[1])
                .filter(|&step| step != 0)?,
        );
        self.ranges
            .conditions
            .get(&next)?
            .iter()
            .find_map(|&(block, predicate, end)| {
                let distance = i128::from(function.signed_of(end)?) - first;
                let stops =
                    predicate == IntPredicate::Ne && distance % step == 0 && distance / step > 0;
                let last = first + distance - step;
                let range = Interval {
                    low: first.min(last),
                    high: first.max(last),
                };
                (stops && self.ranges.cfg.dominates(block, latch)).then_some(range)
            })
    }
}

fn narrowed(mut range: Interval, predicate: IntPredicate, other: Interval) -> Interval {
    use IntPredicate::*;
    let strict = i128::from(matches!(predicate, Slt | Sgt | Ult | Ugt));
    match predicate {
        Eq => return other,
        Slt | Sle => range.high = range.high.min(other.high - strict),
        Sgt | Sge => range.low = range.low.max(other.low + strict),
        Ult | Ule if other.is_natural() => {
            range = Interval {
                low: range.low.max(0),
                high: range.high.min(other.high - strict),
            };
        }
        Ugt | Uge if other.is_natural() && range.is_natural() => {
            range.low = range.low.max(other.low + strict)
        }
        Ne if other.low == other.high => {
            range.low += i128::from(range.low == other.low);
            range.high -= i128::from(range.high == other.low);
        }
        _ => {}
    }
    // Only a block that no thread reaches has an empty range.
    Interval {
        high: range.high.max(range.low),
        ..range
    }
}

fn binary(op: BinaryOp, ty: Type, a: Interval, b: Interval) -> Option<Interval> {
    use BinaryOp::*;
    let between = |low, high| Some(Interval { low, high });
    let corners = |apply: fn(i128, i128) -> i128| {
        let values = [
            apply(a.low, b.low),
            apply(a.low, b.high),
            apply(a.high, b.low),
            apply(a.high, b.high),
        ];
        between(*values.iter().min()?, *values.iter().max()?)
    };
    let natural = a.is_natural() && b.is_natural();
    let is_count = b.is_natural() && b.high < ty.bits().min(63).into();
    let least_natural_high = || {
        [a, b]
            .into_iter()
            .filter(|x| x.is_natural())
            .map(|x| x.high)
            .min()
    };
    match op {
        Add => corners(|a, b| a + b),
        Sub => corners(|a, b| a - b),
        Mul => corners(|a, b| a * b),
        SMin => corners(i128::min),
        SMax => corners(i128::max),
        UMax if natural => corners(i128::max),
        UMin | And => between(0, least_natural_high()?),
        Or | Xor if natural => between(
            0,
            (a.high.max(b.high) as u128 + 1).next_power_of_two() as i128 - 1,
        ),
        Shl if is_count => corners(|a, b| a << b),
        AShr if is_count => corners(|a, b| a >> b),
        LShr if is_count && a.is_natural() => corners(|a, b| a >> b),
        LShr if is_count => between(0, (ty.mask() >> b.low).into()),
        UDiv | SDiv if natural => corners(|a, b| a / b.max(1)),
        UDiv if b.low > 0 => between(0, i128::from(ty.mask()) / b.low),
        URem if b.is_natural() => between(0, (b.high - 1).max(0)),
        SRem if natural => between(0, (b.high - 1).clamp(0, a.high)),
        _ => None,
    }
}
