//! A kernel decoded into one flat list of steps over numbered registers.

use std::sync::Arc;

use anymetal_ir::{File, Initializer, Location, Op, Position, PrimaryMap, Trap, Type};

use crate::Space;

/// An index into a SIMD-group's registers. A pointer takes two: its address, then its origin.
pub(crate) type Register = usize;

/// An index into [`Program::steps`]. Within a function, the order is that in which lanes run.
pub(crate) type StepIndex = u32;

/// A kernel made ready to [run](Program::run).
#[derive(Debug)]
pub struct Program {
    pub(crate) steps: Vec<Step>,
    /// The location of each step. One that has none in the IR inherits that of the step before it
    /// in its function.
    pub(crate) locations: Vec<Option<Location>>,
    /// For each step, whether it is the user's code rather than the library's. Only an
    /// [annotated](Self::annotated) program knows.
    pub(crate) is_user_code: Vec<bool>,
    /// In ascending order.
    pub(crate) function_starts: Vec<StepIndex>,
    pub(crate) entry: StepIndex,
    /// The globals, in their own order, and then the locals that need an address.
    pub(crate) objects: Vec<Object>,
    pub(crate) global_count: usize,
    /// The number of registers that steps write. The constants follow them.
    pub(crate) variable_registers: usize,
    pub(crate) constants: Vec<Constant>,
    /// The bytes of one thread's memory.
    pub(crate) private_size: u64,
    pub(crate) files: PrimaryMap<File, String>,
}

impl Program {
    pub(crate) fn position(&self, location: Location) -> Position {
        location.resolve(&self.files)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Constant {
    Bits(u64),
    /// Where the object with this index starts, which depends on the launch.
    Address(usize),
}

/// Something that a pointer can point into.
#[derive(Debug)]
pub(crate) struct Object {
    pub name: String,
    pub size: u64,
    /// The bytes between the elements of each dimension, outermost first.
    pub strides: Vec<u64>,
    pub placement: Placement,
    pub space: Space,
    pub initializer: Option<Initializer>,
    pub debug_node: Option<u32>,
}

impl Object {
    pub fn strides(&self) -> impl Iterator<Item = u64> {
        self.strides
            .iter()
            .copied()
            .take_while(|&stride| stride > 0)
    }

    /// The element at an offset, such as `tile[2][3]`, and the offset within that.
    pub fn element(&self, mut offset: i64) -> (String, i64) {
        let mut text = self.name.clone();
        for stride in self.strides().filter(|_| !self.name.is_empty()) {
            text += &format!("[{}]", offset.div_euclid(stride as i64));
            offset = offset.rem_euclid(stride as i64);
        }
        (text, offset)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Placement {
    Binding(usize),
    Threadgroup,
    Constant,
    /// At this offset in each thread's memory.
    Private(u64),
}

#[derive(Debug)]
pub(crate) enum Step {
    Run(Instruction),
    /// Copies the bits of one register that `keep` selects.
    Move {
        to: Register,
        from: Register,
        keep: u64,
    },
    Jump(Transfer),
    Branch(Register, [Transfer; 2]),
    Call(Transfer),
    /// Leaves a function, whose result is already in this register.
    Return(Type, Register),
    Barrier,
    Trap(Trap),
    Mark(Mark),
}

/// An event that only hooks need, and only an annotated program has. Fences and SIMD-group
/// barriers do nothing here, since lanes run in lockstep and memory is sequentially consistent.
#[derive(Debug)]
pub(crate) enum Mark {
    Fence,
    SimdBarrier,
    /// This register has the `mem_flags` of the next barrier.
    BarrierFlags(Register),
    /// The variable with this name and debug node, which is kept in this register, was assigned.
    Assigned(Type, Register, Arc<str>, u32),
    /// The lifetime of the local in this object starts.
    ObjectLifetimeStart(usize),
    /// The lifetime of a local that is kept in this register starts.
    ScalarLifetimeStart(Type, Register, Arc<str>),
}

/// An operation after which the same lanes take the next step.
#[derive(Debug)]
pub(crate) struct Instruction {
    pub op: Op,
    /// The type of the result, or of what a store writes.
    pub ty: Type,
    /// The type of the first argument.
    pub operand: Type,
    pub result: Register,
    /// Only the first `arity` are meaningful.
    pub args: [Register; 3],
    pub arity: u8,
    pub guard: Option<Register>,
    pub location: Option<Location>,
}

impl Instruction {
    pub fn operands(&self) -> &[Register] {
        &self.args[..self.arity.into()]
    }

    pub fn gives_value(&self) -> bool {
        !matches!(self.op, Op::Store(_)) && self.ty != Type::Void
    }
}

/// A control transfer, with the parallel copy that passes its arguments.
#[derive(Debug)]
pub(crate) struct Transfer {
    pub target: StepIndex,
    /// Pairs of destination and source, all read before any is written.
    pub moves: Vec<(Register, Register)>,
}
