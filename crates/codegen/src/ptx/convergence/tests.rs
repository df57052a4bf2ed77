//! Runs random control flow twice: as a SIMD-group, and after [`reconverge`] as independent lanes.

use anymetal_ir::{BinaryOp, Query, eval, verify};

use super::*;
use crate::ssa;

const LANES: usize = 8;

/// For each lane, the convergent instructions that it ran, with their operands and lanes.
type Trace = [Vec<(Value, u64, u64)>; LANES];

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1);
        (self.0 >> 33) as usize % limit
    }
}

/// Properly nested loops over the blocks in `blocks`, each with a header and a latch of its own.
fn nest(random: &mut Random, blocks: std::ops::Range<usize>, loops: &mut Vec<(usize, usize)>) {
    let mut header = blocks.start;
    while header + 1 < blocks.end {
        if random.below(4) == 0 {
            let latch = header + 1 + random.below(blocks.end - header - 1);
            loops.push((header, latch));
            nest(random, header + 1..latch, loops);
            header = latch;
        }
        header += 1;
    }
}

/// A function whose blocks each take a hash of the lane's path, and its uniform conditions.
fn random_function(random: &mut Random) -> (Function, Vec<Value>) {
    let count = 4 + random.below(12);
    let mut loops = Vec::new();
    nest(random, 1..count - 1, &mut loops);
    let mut function = Function::new("random", Type::Void);
    for _ in 1..count {
        let block = function.append_block();
        function.add_param(block, Type::I32);
    }
    let blocks = function.layout.clone();
    let mut uniform = Vec::new();
    for position in 0..count - 1 {
        let mut builder = Builder::new(&mut function, blocks[position]);
        let seed = match position {
            0 => builder.query(Query::SimdLane),
            _ => builder.function[blocks[position]].params[0],
        };
        let hash = builder.binary_with(BinaryOp::Mul, seed, 0x915f_77f5);
        let hash = builder.binary_with(BinaryOp::Add, hash, 0x6c07_8965);
        for _ in 0..random.below(4).saturating_sub(1) {
            match random.below(3) {
                0 => builder.push(Op::Barrier, Type::Void, &[]),
                _ => builder.push(Op::Reduce(BinaryOp::Add), Type::I32, &[hash]),
            };
        }
        let inside = |&(header, latch): &(usize, usize), block| header < block && block <= latch;
        let header = loops
            .iter()
            .find(|blocks| blocks.1 == position)
            .map(|blocks| blocks.0);
        let mut other = header.unwrap_or(position + 1 + random.below(count - position - 1));
        while let Some(entered) = loops
            .iter()
            .find(|&blocks| header.is_none() && inside(blocks, other) && position < blocks.0)
        {
            other = entered.0;
        }
        let is_uniform = header.is_none() && random.below(3) == 0;
        let constant = builder.constant(Type::I32, (random.below(2) as u64) << 31);
        let tested = if is_uniform { constant } else { hash };
        let condition = builder.compare_with(IntPredicate::Ult, tested, 0x6000_0000);
        uniform.extend(is_uniform.then_some(condition));
        let edge = |target: usize| Edge {
            target: blocks[target],
            args: vec![hash],
        };
        builder.branch(condition, edge(other), edge(position + 1));
    }
    (function, uniform)
}

/// One thread. A local stands for its own address, and holds one scalar.
struct Lane {
    number: usize,
    /// Its block and the index of its next instruction; none once it has returned.
    place: Option<(Block, usize)>,
    values: SecondaryMap<Value, u64>,
}

impl Lane {
    fn warp(function: &Function) -> [Self; LANES] {
        std::array::from_fn(|number| Self {
            number,
            place: Some((function.entry(), 0)),
            values: SecondaryMap::new(),
        })
    }

    fn get(&self, function: &Function, value: Value) -> u64 {
        function.bits_of(value).unwrap_or(self.values[value])
    }

    fn next(&self, function: &Function) -> Option<Value> {
        let (block, index) = self.place?;
        function[block].insts.get(index).copied()
    }

    /// Runs one instruction or terminator, taking a convergent one to do nothing.
    fn step(&mut self, function: &Function) {
        let (block, index) = self.place.unwrap();
        self.place = Some((block, index + 1));
        if let Some(&value) = function[block].insts.get(index) {
            let inst = &function[value];
            let args: Vec<_> = inst
                .args
                .iter()
                .map(|&arg| self.get(function, arg))
                .collect();
            match inst.op {
                Op::Query(_) => self.values[value] = self.number as u64,
                Op::Store(_) => self.values[inst.args[0]] = args[1],
                Op::Load(_) => self.values[value] = args[0],
                op if op.is_convergent() => {}
                op => self.values[value] = eval::pure(op, inst.ty, Type::I32, &args).unwrap(),
            }
            return;
        }
        let edge = match &function[block].terminator {
            Terminator::Return(_) => return self.place = None,
            Terminator::Jump(edge) => edge,
            Terminator::Branch(condition, edges) => {
                &edges[1 - self.get(function, *condition) as usize]
            }
        };
        let args: Vec<_> = edge
            .args
            .iter()
            .map(|&arg| self.get(function, arg))
            .collect();
        for (&param, arg) in function[edge.target].params.iter().zip(args) {
            self.values[param] = arg;
        }
        self.place = Some((edge.target, 0));
    }

    fn event(&self, function: &Function, value: Value, mask: u64) -> (Value, u64, u64) {
        let operand = function[value].args.first();
        (
            value,
            operand.map_or(0, |&operand| self.get(function, operand)),
            mask,
        )
    }
}

fn mask_of(warp: &[Lane], test: impl Fn(&Lane) -> bool) -> u64 {
    warp.iter()
        .filter(|lane| test(lane))
        .map(|lane| 1 << lane.number)
        .sum()
}

/// The meaning: the earliest block where lanes wait runs next. Also counts each barrier's runs.
fn run_in_step(function: &Function) -> (Trace, Vec<Value>) {
    let (mut trace, mut barriers) = (Trace::default(), Vec::new());
    let mut warp = Lane::warp(function);
    let position = |block| function.layout.iter().position(|&other| other == block);
    while let Some(place) = warp
        .iter()
        .filter_map(|lane| lane.place)
        .min_by_key(|place| position(place.0))
    {
        let mask = mask_of(&warp, |lane| lane.place == Some(place));
        let value = function[place.0].insts.get(place.1).copied();
        barriers.extend(value.filter(|&value| function[value].op == Op::Barrier));
        for lane in warp.iter_mut().filter(|lane| mask >> lane.number & 1 != 0) {
            if let Some(value) = value.filter(|&value| function[value].op.is_simd()) {
                trace[lane.number].push(lane.event(function, value, mask));
            }
            lane.step(function);
        }
    }
    (trace, barriers)
}

/// The hardware: each lane runs alone until it must wait for all the survivors.
fn run_independently(
    function: &Function,
    lanes: &SecondaryMap<Value, Lanes>,
) -> (Trace, Vec<Value>) {
    let (mut trace, mut barriers) = (Trace::default(), Vec::new());
    let mut warp = Lane::warp(function);
    loop {
        for lane in &mut warp {
            while lane.place.is_some() {
                match lane
                    .next(function)
                    .map(|value| (value, function[value].op, lanes[value]))
                {
                    Some((value, op, Lanes::Mask(mask))) if op.is_simd() => {
                        trace[lane.number].push(lane.event(function, value, lane.values[mask]));
                    }
                    Some((_, op, _)) if op.is_convergent() => break,
                    _ => {}
                }
                lane.step(function);
            }
        }
        let Some(value) = warp.iter().find_map(|lane| lane.next(function)) else {
            return (trace, barriers);
        };
        let (inst, survivors) = (
            &function[value],
            mask_of(&warp, |lane| lane.place.is_some()),
        );
        assert_eq!(
            mask_of(&warp, |lane| lane.next(function) == Some(value)),
            survivors
        );
        assert!(lanes[value] != Lanes::All || survivors == (1 << LANES) - 1);
        let holds =
            |condition| survivors & mask_of(&warp, |lane| lane.get(function, condition) != 0);
        let ballot = if inst.op == Op::Ballot {
            holds(inst.args[0])
        } else {
            0
        };
        if inst.op == Op::Barrier && inst.guard.is_none_or(|guard| holds(guard) != 0) {
            barriers.push(value);
        }
        for lane in warp.iter_mut().filter(|lane| lane.place.is_some()) {
            match inst.op {
                Op::Reduce(_) => trace[lane.number].push(lane.event(function, value, survivors)),
                _ => lane.values[value] = ballot,
            }
            lane.step(function);
        }
    }
}

#[test]
fn independent_lanes_meet_where_a_simd_group_would() {
    for seed in 0..2000 {
        let (mut function, uniform) = random_function(&mut Random(seed));
        let expected = run_in_step(&function);
        let lanes = reconverge(&mut function, |value| uniform.contains(&value));
        ssa::repair(&mut function);
        verify(&function).unwrap();
        assert_eq!(
            run_independently(&function, &lanes),
            expected,
            "seed {seed}"
        );
    }
}
