//! The values and the private memory of one SIMD-group, and what each instruction does to them.

use anymetal_ir::{BinaryOp, CastOp, IntPredicate, Op, Type, eval};
use smallvec::SmallVec;

use crate::accessor::{Accessor, is_aligned};
use crate::arena::{Arena, Origin, Scalar};
use crate::lanes::{Lanes, Mask, WIDTH};
use crate::launch::Threadgroup;
use crate::memory::FaultObject;
use crate::program::{Constant, Instruction, Register, Transfer};

/// What a shuffle reads from an inactive lane. It is not zero, which code could come to rely on.
const INACTIVE_LANE_VALUE: u64 = 0x7bad_7bad;

/// Gives each listed variant its own copy of `$body`, in which `$op` is a constant. That moves the
/// choice of operation out of the loop over lanes.
macro_rules! specialized {
    ($op:ident in $kind:ident::{$($variant:ident),*} => $body:expr) => {
        match $op {
            $($kind::$variant => {
                let $op = $kind::$variant;
                $body
            })*
            _ => $body,
        }
    };
}

/// The state of up to 32 threads.
pub(crate) struct Threads {
    /// The index in its threadgroup of the thread in lane 0.
    pub first: u32,
    /// Steps write only their active lanes, so lanes that wait keep their values.
    pub registers: Vec<Lanes>,
    pub private: Vec<Arena>,
}

impl Threads {
    pub fn new(group: &Threadgroup) -> Self {
        let program = group.program;
        let mut registers = vec![[0; WIDTH]; program.variable_registers];
        registers.extend(program.constants.iter().map(|constant| match *constant {
            Constant::Bits(bits) => [bits; WIDTH],
            Constant::Address(object) => [group.memory.address(object); WIDTH],
        }));
        Self {
            first: 0,
            registers,
            private: (0..WIDTH)
                .map(|_| Arena::new(program.private_size))
                .collect(),
        }
    }

    /// Passes the arguments of a jump or call, and gives its target.
    pub fn pass_arguments(&mut self, transfer: &Transfer, lanes: Mask) -> u32 {
        if !transfer.moves.is_empty() {
            let sources = transfer.moves.iter().map(|&(_, from)| self.registers[from]);
            let values: SmallVec<[Lanes; 4]> = sources.collect();
            for (&(to, _), value) in transfer.moves.iter().zip(&values) {
                self.set(to, lanes, value);
            }
        }
        transfer.target
    }

    #[inline]
    pub fn set(&mut self, register: Register, lanes: Mask, values: &Lanes) {
        lanes.assign(&mut self.registers[register], values);
    }

    #[inline]
    pub fn get(&self, register: Register, ty: Type, lane: usize) -> Scalar {
        let bits = self.registers[register][lane];
        match ty {
            Type::Ptr => Scalar {
                bits,
                origin: Origin(self.registers[register + 1][lane]),
            },
            _ => bits.into(),
        }
    }

    pub fn put(&mut self, instruction: &Instruction, lane: usize, value: Scalar) {
        self.registers[instruction.result][lane] = value.bits;
        if instruction.ty == Type::Ptr {
            self.registers[instruction.result + 1][lane] = value.origin.0;
        }
    }

    /// Performs an operation that touches no memory.
    #[inline]
    pub fn evaluate(&mut self, group: &Threadgroup, instruction: &Instruction, lanes: Mask) {
        let result = instruction.result;
        if instruction.ty == Type::Ptr {
            self.set(result + 1, lanes, &self.origins(group, instruction, lanes));
        }
        self.set(result, lanes, &self.compute(group, instruction, lanes));
    }

    /// The origins of the pointers that a pure operation gives.
    fn origins(&self, group: &Threadgroup, instruction: &Instruction, lanes: Mask) -> Lanes {
        let [a, b, c] = instruction.args;
        let registers = &self.registers;
        match instruction.op {
            Op::Select => lanes
                .compute(|lane| registers[if registers[a][lane] != 0 { b } else { c } + 1][lane]),
            _ if instruction.operand == Type::Ptr => registers[a + 1],
            _ => lanes.compute(|lane| group.memory.origin_of(registers[a][lane]).0),
        }
    }

    /// The result of an operation that touches no memory.
    fn compute(&self, group: &Threadgroup, instruction: &Instruction, lanes: Mask) -> Lanes {
        let &Instruction { ty, operand, .. } = instruction;
        let [a, b, c] = instruction.args.map(|register| &self.registers[register]);
        match instruction.op {
            Op::Unary(op) => lanes.compute(|lane| eval::unary(op, ty, a[lane])),
            Op::Binary(op) => specialized! {
                op in BinaryOp::{Add, Sub, Mul, And, Or, Xor, FAdd, FSub, FMul} =>
                lanes.compute(|lane| eval::binary(op, ty, a[lane], b[lane]))
            },
            Op::Ternary(op) => specialized! {
                ty in Type::{Float} =>
                lanes.compute(|lane| eval::ternary(op, ty, a[lane], b[lane], c[lane]))
            },
            Op::Cast(op) => specialized! {
                op in CastOp::{Truncate, ZeroExtend, SignExtend, Bitcast} =>
                lanes.compute(|lane| eval::cast(op, operand, ty, a[lane]))
            },
            Op::IntCompare(op) => specialized! {
                op in IntPredicate::{Eq, Ne, Ult, Slt} =>
                lanes.compute(|lane| eval::int_compare(op, operand, a[lane], b[lane]).into())
            },
            Op::FloatCompare(op) => {
                lanes.compute(|lane| eval::float_compare(op, operand, a[lane], b[lane]).into())
            }
            Op::Select => lanes.compute(|lane| if a[lane] != 0 { b[lane] } else { c[lane] }),
            Op::Offset => lanes.compute(|lane| a[lane].wrapping_add(b[lane])),
            Op::Query(query) => lanes.compute(|lane| group.query(query, self.first + lane as u32)),
            Op::HasNativeMath => [0; WIDTH],
            Op::Shuffle => lanes.compute(|lane| match b[lane] as usize % WIDTH {
                source if lanes.contains(source) => a[source],
                _ => INACTIVE_LANE_VALUE & ty.mask(),
            }),
            Op::Ballot => [lanes.split(a)[0].0.into(); WIDTH],
            Op::Unanimous => [lanes.split(a)[1].is_empty().into(); WIDTH],
            Op::Reduce(op) => [reduce(op, ty, a, lanes); WIDTH],
            op => unreachable!("{op:?} is not decoded as a computation"),
        }
    }

    /// Performs one lane's part of an operation on memory, and gives what it reads.
    #[inline(always)]
    pub fn access(&self, group: &Threadgroup, instruction: &Instruction, lane: usize) -> Scalar {
        let &Instruction {
            op,
            ty,
            args: [a, b, c],
            location,
            ..
        } = instruction;
        let accessor = Accessor {
            memory: group.memory,
            private: &self.private[lane],
            location,
        };
        let pointer = self.get(a, instruction.operand, lane);
        let value = |register| self.get(register, ty, lane);
        match op {
            Op::Load(access) if access.atomic && !is_aligned(pointer, ty) => {}
            Op::Load(_) => return accessor.load(pointer, ty),
            Op::Store(access) if access.atomic => _ = accessor.update(pointer, ty, |_| value(b)),
            Op::Store(_) => _ = accessor.store(pointer, ty, value(b)),
            Op::Atomic(op) => {
                return accessor.update(pointer, ty, |old| match op.combiner() {
                    Some(op) => eval::binary(op, ty, old.bits, value(b).bits).into(),
                    None => value(b),
                });
            }
            Op::CompareExchange => {
                let choose = |old: Scalar| {
                    if old.bits == value(b).bits {
                        value(c)
                    } else {
                        old
                    }
                };
                return accessor.update(pointer, ty, choose);
            }
            Op::Copy(_) => accessor.copy(pointer, self.get(b, Type::Ptr, lane), value(c).bits),
            Op::Fill(_) => accessor.fill(pointer, value(b).bits as u8, value(c).bits),
            Op::Fault => accessor.fault(
                FaultObject::Numbered(value(a).bits),
                value(b).bits,
                value(c).bits,
            ),
            op => unreachable!("{op:?} is not decoded as an access"),
        }
        0.into()
    }
}

/// Combines the active lanes, pairing those 16, 8, 4, 2 and then 1 apart.
fn reduce(op: BinaryOp, ty: Type, values: &Lanes, lanes: Mask) -> u64 {
    let mut partial: [_; WIDTH] =
        std::array::from_fn(|lane| lanes.contains(lane).then(|| values[lane]));
    for distance in [16, 8, 4, 2, 1] {
        for lane in 0..distance {
            partial[lane] = match (partial[lane], partial[lane + distance]) {
                (Some(a), Some(b)) => Some(eval::binary(op, ty, a, b)),
                (a, b) => a.or(b),
            };
        }
    }
    partial[0].unwrap_or_default()
}
