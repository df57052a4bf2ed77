//! Turns IR into steps.
//!
//! Blocks keep their order. After a loop's last back edge comes one more step, its latch, which
//! jumps to the header. Every back edge leads there, so "the earliest step runs" is all that the
//! scheduler needs to know about loops.

use anymetal_ir::{
    Block, Edge, EntityRef, Function, FunctionId, Kernel, Local, Location, Op, SecondaryMap,
    Terminator, Type, Unsupported, Value,
};
use rustc_hash::FxHashMap;

use crate::arena::Origin;
use crate::frames::{Frame, Frames, LocalSlot, register_count};
use crate::program::{Constant, Instruction, Mark, Program, Register, Step, StepIndex, Transfer};

/// Which of the steps that only hooks need a program gets.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Marks {
    Checks,
    Assignments,
    None,
}

impl Program {
    /// Decodes a kernel whose IR is valid, as the module [passes](anymetal_ir::passes) leave it.
    pub fn new(kernel: &Kernel) -> Result<Self, Unsupported> {
        Self::decode(kernel, Marks::None)
    }

    pub(crate) fn decode(kernel: &Kernel, marks: Marks) -> Result<Self, Unsupported> {
        let frames = Frames::new(kernel)?;
        let mut decoder = Decoder {
            kernel,
            frames: &frames,
            function: &kernel.module.functions[kernel.entry],
            frame: &frames.of[kernel.entry],
            marks,
            steps: Vec::new(),
            locations: Vec::new(),
            location: None,
            entries: SecondaryMap::new(),
            constants: Vec::new(),
            constant_registers: FxHashMap::default(),
        };
        for &id in &frames.order {
            decoder.decode_function(id)?;
        }
        Ok(Self {
            is_user_code: Vec::new(),
            function_starts: frames.order.iter().map(|&id| decoder.entries[id]).collect(),
            entry: decoder.entries[kernel.entry],
            steps: decoder.steps,
            locations: decoder.locations,
            constants: decoder.constants,
            objects: frames.objects,
            global_count: kernel.module.globals.len(),
            variable_registers: frames.stack.registers,
            private_size: frames.stack.bytes,
            files: kernel.module.files.clone(),
        })
    }
}

struct Decoder<'a> {
    kernel: &'a Kernel,
    frames: &'a Frames,
    function: &'a Function,
    frame: &'a Frame,
    marks: Marks,
    steps: Vec<Step>,
    locations: Vec<Option<Location>>,
    location: Option<Location>,
    entries: SecondaryMap<FunctionId, StepIndex>,
    constants: Vec<Constant>,
    constant_registers: FxHashMap<(Constant, Option<Origin>), Register>,
}

impl Decoder<'_> {
    fn next_index(&self) -> StepIndex {
        self.steps.len() as StepIndex
    }

    fn push(&mut self, step: Step) {
        self.steps.push(step);
        self.locations.push(self.location);
    }

    fn mark(&mut self, mark: Mark) {
        if self.marks == Marks::Checks {
            self.push(Step::Mark(mark));
        }
    }

    fn declare(&mut self, local: Local) {
        match self.frame.locals[local] {
            LocalSlot::Unused => {}
            LocalSlot::Memory(object) => self.mark(Mark::ObjectLifetimeStart(object)),
            LocalSlot::Registers(ty, register) => {
                let name = self.function[local].name.clone();
                self.mark(Mark::ScalarLifetimeStart(ty, register, name));
            }
        }
    }

    fn decode_function(&mut self, id: FunctionId) -> Result<(), Unsupported> {
        let function = &self.kernel.module.functions[id];
        (self.function, self.frame) = (function, &self.frames.of[id]);
        self.entries[id] = self.next_index();
        self.location = None;
        let declarations = match self.marks {
            Marks::Checks => declarations(function),
            _ => FxHashMap::default(),
        };

        let mut loops_ending_at = loops_by_end(function);
        let mut starts = SecondaryMap::<Block, StepIndex>::new();
        let mut ends = SecondaryMap::<Block, StepIndex>::new();
        let mut latches = SecondaryMap::<Block, StepIndex>::new();
        for &block in &function.layout {
            starts[block] = self.next_index();
            let insts = &function[block].insts;
            for position in 0..=insts.len() {
                for &local in declarations.get(&(block, position)).into_iter().flatten() {
                    self.declare(local);
                }
                if let Some(&value) = insts.get(position) {
                    self.decode_instruction(value)?;
                }
            }
            self.decode_terminator(&function[block].terminator);
            ends[block] = self.next_index() - 1;
            while let Some(header) = loops_ending_at[block].pop() {
                latches[header] = self.next_index();
                let (target, moves) = (starts[header], Vec::new());
                self.push(Step::Jump(Transfer { target, moves }));
            }
        }

        for &block in &function.layout {
            let transfers = match &mut self.steps[ends[block] as usize] {
                Step::Jump(transfer) => std::slice::from_mut(transfer),
                Step::Branch(_, transfers) => transfers,
                _ => continue,
            };
            for (transfer, next) in transfers
                .iter_mut()
                .zip(function[block].terminator.successors())
            {
                let is_back_edge = starts[next] <= starts[block];
                transfer.target = if is_back_edge {
                    latches[next]
                } else {
                    starts[next]
                };
            }
        }
        Ok(())
    }

    fn decode_terminator(&mut self, terminator: &Terminator) {
        let step = match terminator {
            Terminator::Jump(edge) => Step::Jump(self.edge(edge)),
            Terminator::Branch(condition, [then, otherwise]) => Step::Branch(
                self.register(*condition),
                [self.edge(then), self.edge(otherwise)],
            ),
            Terminator::Return(value) => {
                if let Some(value) = *value {
                    let from = self.register(value);
                    self.copy(self.frame.result, from, self.function.result);
                }
                Step::Return(self.function.result, self.frame.result)
            }
        };
        self.push(step);
    }

    /// The transfer along an edge, still without its target.
    fn edge(&mut self, edge: &Edge) -> Transfer {
        let moves = self.pass(&edge.args, &self.function[edge.target].params, self.frame);
        Transfer { target: 0, moves }
    }

    fn pass(
        &mut self,
        args: &[Value],
        params: &[Value],
        frame: &Frame,
    ) -> Vec<(Register, Register)> {
        let mut moves = Vec::new();
        for (&arg, &param) in args.iter().zip(params) {
            let (to, from) = (frame.values[param], self.register(arg));
            let parts = 0..register_count(self.function[arg].ty);
            moves.extend(parts.map(|part| (to + part, from + part)));
        }
        moves
    }

    fn decode_instruction(&mut self, value: Value) -> Result<(), Unsupported> {
        let function = self.function;
        let inst = &function[value];
        self.location = inst.location.or(self.location);
        let types = inst.args.iter().map(|&arg| function[arg].ty);
        if let Some(wide) = types.chain([inst.ty]).find(|ty| ty.bits() > 64) {
            let position = inst
                .location
                .map(|location| self.kernel.module.position(location));
            return Err(Unsupported::new(format!("interpreting the type {wide}")).at(position));
        }

        let is_function = |&arg: &Value| matches!(function[arg].op, Op::FunctionAddress(_));
        if inst.op == Op::CallIndirect || inst.args.iter().any(is_function) {
            return Err(Unsupported::new(
                "interpreting an unresolved function pointer",
            ));
        }

        let result = self.frame.values[value];
        let first = inst.args.first().map(|&arg| &function[arg]);
        let slot = match first.map(|first| first.op) {
            Some(Op::Local(local)) => self.frame.locals[local],
            _ => LocalSlot::Unused,
        };
        match (inst.op, slot) {
            (Op::Load(_), LocalSlot::Registers(ty, local)) => self.copy(result, local, ty),
            (Op::Store(_), LocalSlot::Registers(ty, local)) => {
                let from = self.register(inst.args[1]);
                self.copy(local, from, ty);
                if self.marks == Marks::Assignments
                    && let Op::Local(variable) = function[inst.args[0]].op
                    && let Some(node) = function[variable].debug_node
                {
                    let name = function[variable].name.clone();
                    self.push(Step::Mark(Mark::Assigned(ty, local, name, node)));
                }
            }
            (Op::Opaque, _) => {
                let from = self.register(inst.args[0]);
                self.copy(result, from, inst.ty);
            }
            (Op::Call(callee), _) => {
                let frame = &self.frames.of[callee];
                let params = self.kernel.module.functions[callee].params();
                let moves = self.pass(&inst.args, params, frame);
                let target = self.entries[callee];
                self.push(Step::Call(Transfer { target, moves }));
                self.copy(result, frame.result, inst.ty);
            }
            (Op::Barrier, _) => self.push(Step::Barrier),
            (Op::Trap(trap), _) => self.push(Step::Trap(trap)),
            (Op::SimdBarrier, _) => self.mark(Mark::SimdBarrier),
            (Op::BarrierFlags, _) => {
                let flags = self.register(inst.args[0]);
                self.mark(Mark::BarrierFlags(flags));
            }
            (Op::Fence, _) => self.mark(Mark::Fence),
            (Op::Anchor, _) => {}
            (op, _) => {
                let mut args = [0; 3];
                for (register, &arg) in args.iter_mut().zip(&inst.args) {
                    *register = self.register(arg);
                }
                let guard = inst.guard.map(|guard| self.register(guard));
                self.push(Step::Run(Instruction {
                    op,
                    ty: function.accessed_type(value),
                    operand: first.map_or(Type::Void, |first| first.ty),
                    result,
                    args,
                    arity: inst.args.len() as u8,
                    guard,
                    location: inst.location,
                }));
            }
        }
        Ok(())
    }

    /// Truncates to the type, since the register of an uninitialised local may hold a wider value.
    fn copy(&mut self, to: Register, from: Register, ty: Type) {
        for part in 0..register_count(ty) {
            self.push(Step::Move {
                to: to + part,
                from: from + part,
                keep: ty.mask(),
            });
        }
    }

    fn register(&mut self, value: Value) -> Register {
        let address = |object| (Constant::Address(object), Some(object));
        let (constant, object) = match self.function[value].op {
            Op::Const(bits) => (Constant::Bits(bits as u64), None),
            Op::Global(global) => address(global.index()),
            Op::Local(local) => match self.frame.locals[local] {
                LocalSlot::Memory(object) => address(object),
                _ => unreachable!("a local whose address is used lives in memory"),
            },
            _ => return self.frame.values[value],
        };
        let is_pointer = self.function[value].ty == Type::Ptr;
        let origin = is_pointer.then(|| object.map_or(Origin::UNKNOWN, Origin::of));
        *self
            .constant_registers
            .entry((constant, origin))
            .or_insert_with(|| {
                let register = self.frames.stack.registers + self.constants.len();
                self.constants.push(constant);
                self.constants
                    .extend(origin.map(|origin| Constant::Bits(origin.0)));
                register
            })
    }
}

/// The locals whose lifetimes start before each position of a block: at their declarations, or else
/// when the function starts. Those whose first use in that block overwrites them whole are left
/// out.
fn declarations(function: &Function) -> FxHashMap<(Block, usize), Vec<Local>> {
    let mut starts_overwritten = FxHashMap::default();
    for &block in &function.layout {
        for &value in &function[block].insts {
            let inst = &function[value];
            for (position, &arg) in inst.args.iter().enumerate().rev() {
                if let Op::Local(local) = function[arg].op {
                    let overwrites = matches!(inst.op, Op::Store(_))
                        && position == 0
                        && function.accessed_type(value).bytes() == function[local].size;
                    starts_overwritten
                        .entry((block, local))
                        .or_insert(overwrites);
                }
            }
        }
    }
    let mut declarations = FxHashMap::<_, Vec<Local>>::default();
    for (local, data) in &function.locals {
        let (block, position) = data.declaration.unwrap_or((function.entry(), 0));
        if starts_overwritten.get(&(block, local)) != Some(&true) {
            declarations
                .entry((block, position))
                .or_default()
                .push(local);
        }
    }
    declarations
}

/// For each block, the headers of the loops whose last back edge leaves it, outermost first.
fn loops_by_end(function: &Function) -> SecondaryMap<Block, Vec<Block>> {
    let mut seen = SecondaryMap::<Block, bool>::new();
    let mut ends = SecondaryMap::<Block, Option<Block>>::new();
    for &block in &function.layout {
        seen[block] = true;
        for header in function[block]
            .terminator
            .successors()
            .filter(|&next| seen[next])
        {
            ends[header] = Some(block);
        }
    }
    let mut loops = SecondaryMap::<Block, Vec<Block>>::new();
    for &header in &function.layout {
        if let Some(end) = ends[header] {
            loops[end].push(header);
        }
    }
    loops
}
