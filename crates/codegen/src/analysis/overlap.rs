//! Proves that what one thread reads is not what another writes.
//!
//! An address is taken apart modulo 2³², where no wrapping of an index can spoil the sum. The part
//! that depends on the thread alone is evaluated for every thread. The rest is multiples of
//! unknowns, which cancel, or have a range, or at least leave a remainder. With 256 threads,
//! `tile[k * 256 + t]` has the remainder `t` whatever `k` is, so no two threads share an element.

use std::collections::BTreeMap;
use std::rc::Rc;

use anymetal_ir::{
    BinaryOp, Block, CastOp, Cfg, Function, Op, Query, Terminator, Type, Value, eval,
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::range::Interval;
use super::{DefiningBlocks, Incoming, Loop, Loops, Ranges, Uniformity};

/// How far a sum is taken apart. What lies deeper is an unknown.
const SUM_DEPTH: u32 = 14;
/// How deep an expression of the thread's index may be and still be evaluated.
const EVALUATION_DEPTH: u32 = 48;

const WRAP: i128 = 1 << 32;
const UNBOUNDED: Interval = Interval {
    low: -WRAP,
    high: WRAP,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Unknown {
    Value(Value),
    /// How many iterations the loop with this header has finished.
    Iterations(Block),
}

#[derive(Clone, Copy, Debug)]
struct Multiple {
    factor: i32,
    range: Interval,
}

/// The addresses of one access.
struct Footprint {
    /// Each thread that may make it, with its own part of the address.
    threads: Vec<(u32, i32)>,
    /// The least and the greatest of those parts.
    span: Interval,
    unknowns: BTreeMap<Unknown, Multiple>,
    bytes: i128,
}

/// Answers for a canonical function in LCSSA form.
pub struct Overlaps<'a> {
    function: &'a Function,
    loops: &'a Loops,
    /// For the whole threadgroup.
    uniformity: &'a Uniformity,
    threads: u32,
    cfg: Cfg,
    definitions: DefiningBlocks,
    incoming: Incoming,
    ranges: Ranges,
    evaluated: FxHashMap<Value, Option<Rc<[u64]>>>,
    footprints: FxHashMap<Value, Rc<Footprint>>,
}

impl<'a> Overlaps<'a> {
    pub fn new(
        function: &'a Function,
        loops: &'a Loops,
        uniformity: &'a Uniformity,
        threads: u32,
    ) -> Self {
        Self {
            function,
            loops,
            uniformity,
            threads,
            cfg: Cfg::new(function),
            definitions: DefiningBlocks::new(function),
            incoming: Incoming::new(function),
            ranges: Ranges::new(function, threads),
            evaluated: FxHashMap::default(),
            footprints: FxHashMap::default(),
        }
    }

    /// Whether `read` and a later `write` may touch one byte from different teams, each of which is
    /// `team_size` consecutive threads. `repeated` numbers the outermost loop that may begin a new
    /// iteration between the two.
    pub fn may_overlap(
        &mut self,
        [read, write]: [Value; 2],
        repeated: Option<usize>,
        team_size: u32,
    ) -> bool {
        let repeated = repeated.and_then(|index| self.loops.iter().nth(index));
        let [read, write] = [read, write].map(|access| self.footprint(access));
        let mut unmatched = write.unknowns.clone();
        let mut difference = Vec::new();
        for (unknown, &Multiple { factor, range }) in &read.unknowns {
            let twin = self.is_common(*unknown, repeated);
            let twin = twin.then(|| unmatched.remove(unknown)).flatten();
            let factor = twin.map_or(0, |twin| twin.factor).wrapping_sub(factor);
            difference.push(Multiple { factor, range });
        }
        difference.extend(unmatched.into_values());
        difference.retain(|multiple| multiple.factor != 0);
        difference.sort_by_key(|multiple| multiple.factor.unsigned_abs());

        let unknown = total(&difference);
        let low = write.span.low - read.span.high + unknown.low;
        let high = write.span.high - read.span.low + unknown.high;
        let may_wrap = high.max(-low) >= WRAP / 2;
        if !may_wrap && (low >= read.bytes || high <= -write.bytes) {
            return false;
        }
        // The short steps count by their range, and the long ones by the remainder that they leave.
        (0..=difference.len()).all(|count| {
            let (short, long) = difference.split_at(count);
            let steps = long.iter().map(|each| i128::from(each.factor).abs());
            let wrap = (may_wrap || long.is_empty()).then_some(WRAP);
            let modulus = steps.chain(wrap).fold(0, greatest_common_divisor);
            meet(&read, &write, total(short), modulus, team_size)
        })
    }

    /// Whether an unknown is the same for all threads, and at both accesses.
    fn is_common(&self, unknown: Unknown, repeated: Option<&Loop>) -> bool {
        let def_block = match unknown {
            Unknown::Value(value) if !self.uniformity.is_uniform(value) => return false,
            Unknown::Value(value) => self.definitions.of(value),
            Unknown::Iterations(header) => Some(header),
        };
        !(repeated.zip(def_block))
            .is_some_and(|(each, def_block)| self.loops.contains(each, def_block))
    }

    fn footprint(&mut self, access: Value) -> Rc<Footprint> {
        if let Some(known) = self.footprints.get(&access) {
            return Rc::clone(known);
        }
        let block = self
            .definitions
            .of(access)
            .expect("an access is in a block");
        let threads = self.threads_reaching(block);
        let mut footprint = Footprint {
            threads: threads.into_iter().map(|thread| (thread, 0)).collect(),
            span: UNBOUNDED,
            unknowns: BTreeMap::new(),
            bytes: self.function.accessed_type(access).bytes().into(),
        };
        let address = self.function[access].args[0];
        self.add(&mut footprint, block, (address, 1), SUM_DEPTH);
        let own_parts = || footprint.threads.iter().map(|own| i128::from(own.1));
        if let Some((low, high)) = own_parts().min().zip(own_parts().max()) {
            footprint.span = Interval { low, high };
        }
        let footprint = Rc::new(footprint);
        self.footprints.insert(access, Rc::clone(&footprint));
        footprint
    }

    /// All but the threads that some branch on the way is known to turn away.
    fn threads_reaching(&mut self, mut block: Block) -> Vec<u32> {
        let function = self.function;
        let mut threads: Vec<u32> = (0..self.threads).collect();
        while let Some(above) = self.cfg.dominator(block) {
            if let Terminator::Branch(condition, [then, _]) = &function[above].terminator
                && self.cfg.predecessors(block).len() == 1
                && let Some(holds) = self.evaluate(*condition, EVALUATION_DEPTH)
            {
                threads.retain(|&thread| (holds[thread as usize] != 0) == (then.target == block));
            }
            block = above;
        }
        threads
    }

    /// A value for each thread, if it depends on nothing else.
    fn evaluate(&mut self, value: Value, depth: u32) -> Option<Rc<[u64]>> {
        if let Some(known) = self.evaluated.get(&value) {
            return known.clone();
        }
        let (function, inst) = (self.function, &self.function[value]);
        let threads = 0..self.threads as usize;
        let values = match (inst.op, inst.args.first()) {
            _ if depth == 0 || !inst.ty.is_int() || inst.ty.bits() > 64 => None,
            (Op::Const(bits), _) => Some(threads.map(|_| bits as u64).collect()),
            (Op::Query(Query::LocalIndex), _) => Some(threads.map(|index| index as u64).collect()),
            (op, Some(&first)) if op.is_pure() => {
                let args = inst.args.iter().map(|&arg| self.evaluate(arg, depth - 1));
                args.collect::<Option<Vec<_>>>().and_then(|args| {
                    let apply = |thread: usize| {
                        let own: SmallVec<[u64; 3]> = args.iter().map(|arg| arg[thread]).collect();
                        eval::pure(op, inst.ty, function[first].ty, &own)
                    };
                    threads.map(apply).collect()
                })
            }
            _ => None,
        };
        self.evaluated.insert(value, values.clone());
        values
    }

    /// Adds a multiple of a value, which has at least 32 bits, to an address that `block` uses.
    fn add(
        &mut self,
        sum: &mut Footprint,
        block: Block,
        (value, factor): (Value, i32),
        depth: u32,
    ) {
        if let Some(values) = self.evaluate(value, EVALUATION_DEPTH) {
            for (thread, own) in &mut sum.threads {
                *own = own.wrapping_add(factor.wrapping_mul(values[*thread as usize] as i32));
            }
            return;
        }
        let mut add_unknown = |unknown, factor: i32, range| {
            let entry = sum.unknowns.entry(unknown);
            let multiple = entry.or_insert(Multiple { factor: 0, range });
            multiple.factor = multiple.factor.wrapping_add(factor);
        };
        let mut parts = self.parts(value, block).filter(|_| depth > 0);
        if let Some((each, first, step)) = self.induction(value).filter(|_| depth > 0) {
            let (count, range) = (
                Unknown::Iterations(each.header),
                self.iterations(each, block),
            );
            add_unknown(count, factor.wrapping_mul(step as i32), range);
            parts = Some(vec![(first, 1)]);
        }
        let Some(parts) = parts else {
            let range = self.ranges.at(self.function, value, block);
            let is_bounded = range.low > -WRAP && range.high < WRAP;
            let range = if is_bounded { range } else { UNBOUNDED };
            return add_unknown(Unknown::Value(value), factor, range);
        };
        for (part, scale) in parts {
            self.add(sum, block, (part, factor.wrapping_mul(scale)), depth - 1);
        }
    }

    /// The multiples of other values that a value is the sum of, modulo 2³².
    fn parts(&self, value: Value, block: Block) -> Option<Vec<(Value, i32)>> {
        let (function, inst) = (self.function, &self.function[value]);
        let is_wide = |x: Value| function[x].ty.bits() >= 32;
        Some(match (inst.op, &inst.args[..]) {
            (Op::Offset | Op::Binary(BinaryOp::Add), &[a, b]) => vec![(a, 1), (b, 1)],
            (Op::Binary(BinaryOp::Sub), &[a, b]) => vec![(a, 1), (b, -1)],
            (Op::Binary(BinaryOp::Mul), &[a, b]) => vec![(a, function.bits_of(b)? as i32)],
            (Op::Binary(BinaryOp::Shl), &[a, b]) => {
                let count = function.bits_of(b)? % u64::from(inst.ty.bits());
                vec![(a, 1i32.unbounded_shl(count as u32))]
            }
            (Op::Cast(CastOp::ZeroExtend | CastOp::SignExtend | CastOp::Truncate), &[x])
                if is_wide(x) =>
            {
                vec![(x, 1)]
            }
            // An index that was kept in a `ushort` without loss.
            (Op::Cast(CastOp::ZeroExtend | CastOp::SignExtend), &[narrow])
                if function[narrow].op == Op::Cast(CastOp::Truncate) =>
            {
                let wide = function[narrow].args[0];
                let range = self.ranges.at(function, wide, block);
                let fits = range.low >= 0 && range.high < function[narrow].ty.sign_bit().into();
                (fits && is_wide(wide)).then(|| vec![(wide, 1)])?
            }
            _ => return None,
        })
    }

    /// The loop, the first value and the constant step of an induction variable.
    fn induction(&self, value: Value) -> Option<(&'a Loop, Value, i64)> {
        let function = self.function;
        let &[(_, first), (latch, next)] = self.incoming.of(value) else {
            return None;
        };
        let each = (self.loops.innermost(latch)).filter(|each| each.latch == latch)?;
        let step = match (function[next].op, &function[next].args[..]) {
            (Op::Offset | Op::Binary(BinaryOp::Add), &[from, step]) if from == value => {
                function.signed_of(step)?
            }
            (Op::Binary(BinaryOp::Sub), &[from, step]) if from == value => {
                function.signed_of(step)?.wrapping_neg()
            }
            _ => return None,
        };
        Some((each, first, step))
    }

    /// How many iterations a loop can have finished when one of its blocks runs.
    fn iterations(&self, each: &Loop, block: Block) -> Interval {
        let function = self.function;
        let range = |value, block| self.ranges.at(function, value, block);
        let bound = |&counter: &Value| {
            let ty = function[counter].ty;
            let (_, first, step) = self.induction(counter).filter(|_| ty != Type::Ptr)?;
            let step = i128::from(step);
            let never_wraps = range(counter, each.latch).high + step < 1 << (ty.bits() - 1);
            let distance = range(counter, block).high - range(first, each.preheader).low;
            (step > 0 && never_wraps).then(|| (distance / step).clamp(0, WRAP))
        };
        let most = function[each.header].params.iter().filter_map(bound).min();
        most.map_or(UNBOUNDED, |high| Interval { low: 0, high })
    }
}

fn total(multiples: &[Multiple]) -> Interval {
    let mut sum = Interval { low: 0, high: 0 };
    for &Multiple { factor, range } in multiples {
        let [a, b] = [range.low, range.high].map(|end| end * i128::from(factor));
        sum.low += a.min(b);
        sum.high += a.max(b);
    }
    sum
}

fn greatest_common_divisor(a: i128, b: i128) -> i128 {
    match b {
        0 => a,
        _ => greatest_common_divisor(b, a % b),
    }
}

/// Whether some write, moved by a distance within `shift`, touches another team's read, when
/// addresses that are equal modulo `modulus` count as one.
fn meet(
    read: &Footprint,
    write: &Footprint,
    shift: Interval,
    modulus: i128,
    team_size: u32,
) -> bool {
    let residue = |address: i128| address.rem_euclid(modulus) as i64;
    let mut writes: Vec<(i64, u32)> = (write.threads.iter())
        .map(|&(thread, own)| (residue(own.into()), thread / team_size))
        .collect();
    writes.sort_unstable();
    let length = (read.bytes + write.bytes - 1 + shift.high - shift.low).min(modulus) as i64;
    read.threads.iter().any(|&(thread, own)| {
        let start = residue(i128::from(own) - write.bytes + 1 - shift.high);
        let (before, after) = writes.split_at(writes.partition_point(|each| each.0 < start));
        (after.iter().chain(before))
            .take_while(|each| (each.0 - start).rem_euclid(modulus as i64) < length)
            .any(|each| each.1 != thread / team_size)
    })
}
