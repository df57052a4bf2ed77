//! Follows one thread: the lines that it runs, and what each writes.

use std::array;
use std::collections::BTreeMap;
use std::ops::{ControlFlow, Range};

use anymetal_ir::{Kernel, Location, Op, Position, Type, Unsupported};
use rustc_hash::FxHashSet;

use crate::arena::{Scalar, WORD};
use crate::decode::Marks;
use crate::hooks::{Context, Hooks, Pause};
use crate::lanes::WIDTH;
use crate::launch::Threadgroup;
use crate::memory::Memory;
use crate::program::{Instruction, Mark, Placement, Step, StepIndex};
use crate::{Annotations, Fault, Launch, Program, Space};

/// What a thread did.
#[derive(Clone, Debug)]
pub struct Trace {
    /// In the order in which it did them.
    pub visits: Vec<Visit>,
    /// Whether it ran to its end.
    pub is_complete: bool,
    /// The first fault of its threadgroup.
    pub fault: Option<Fault>,
}

/// One run of one line.
#[derive(Clone, Debug)]
pub struct Visit {
    /// The line, or none where a function receives its parameters.
    pub position: Option<Position>,
    /// How many of the user's calls are in progress.
    pub depth: usize,
    /// One for each variable, in the order of their first writes.
    pub writes: Vec<Write>,
}

/// A variable, or the memory behind a parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    /// The variable with this [debug node](anymetal_ir::LocalData::debug_node).
    Variable(u32),
    /// The binding at this position.
    Binding(usize),
}

/// What one line left in one variable.
#[derive(Clone, Debug)]
pub struct Write {
    /// The variable's name.
    pub name: String,
    /// The variable.
    pub target: Target,
    /// The bytes that were written, by offset.
    pub bytes: BTreeMap<u64, u8>,
    /// The types of those that were written as scalars, by offset.
    pub scalars: BTreeMap<u64, Type>,
    /// For each pointer or reference among them, by offset, an expression for where it leads.
    pub pointers: BTreeMap<u64, String>,
}

/// A kernel decoded for a traced [run](Tracer::run).
#[derive(Debug)]
pub struct Tracer {
    program: Program,
    /// For each function, whether it is the user's.
    is_user_function: Vec<bool>,
}

impl Tracer {
    /// Decodes a kernel as the front end made it.
    pub fn new(kernel: &Kernel, annotations: &Annotations) -> Result<Self, Unsupported> {
        let program = Program::annotated(kernel, Marks::Assignments, annotations)?;
        let mut is_user_function = vec![false; program.function_starts.len()];
        for step in (0..program.steps.len() as StepIndex).filter(|&it| program.is_user_code(it)) {
            is_user_function[program.function_of(step)] = true;
        }
        Ok(Self {
            program,
            is_user_function,
        })
    }

    /// Runs the threadgroup of the thread at this position of the grid, until the thread has made
    /// `limit` visits. Metal may run any threadgroup first, so the others need not run.
    pub fn run(&self, launch: &Launch, position: [u32; 3], limit: usize) -> Trace {
        let id = array::from_fn(|axis| position[axis] / launch.group_size[axis]);
        let [x, y, z] = array::from_fn(|axis| position[axis] % launch.group_size[axis]);
        let [width, height, _] = launch.size_of_group(id);
        let memory = Memory::new(&self.program, launch.arguments);
        let mut follower = Follower {
            tracer: self,
            thread: (z * height + y) * width + x,
            limit,
            visits: Vec::new(),
            line: None,
            taken: FxHashSet::default(),
            unread: None,
        };
        let group = Threadgroup::new(&self.program, launch, &memory, id);
        let flow = group.run(&mut Vec::new(), &mut follower);
        let is_complete = flow.is_continue() && follower.visits.len() <= limit;
        follower.visits.truncate(limit);
        Trace {
            visits: follower.visits,
            is_complete,
            fault: self.program.first_fault(&memory),
        }
    }
}

struct Follower<'a> {
    tracer: &'a Tracer,
    /// Its index in the threadgroup.
    thread: u32,
    limit: usize,
    visits: Vec<Visit>,
    /// The place of the last visit, without a column.
    line: Option<Location>,
    /// The steps of that visit. To take one again is to start another.
    taken: FxHashSet<StepIndex>,
    /// An object, and the bytes that the thread is about to write there.
    unread: Option<(usize, Range<usize>, Option<Type>)>,
}

impl Follower<'_> {
    /// The thread's lane, if it is among those that run.
    fn lane(&self, context: Context) -> Option<usize> {
        let lane = self.thread.checked_sub(context.threads.first)? as usize;
        (lane < WIDTH && context.lane_group.lanes.contains(lane)).then_some(lane)
    }

    fn visit(&mut self, line: Option<Location>, depth: usize) {
        if (self.visits.last()).is_some_and(|it| it.position.is_none() && it.writes.is_empty()) {
            self.visits.pop();
        }
        self.line = line;
        self.taken.clear();
        self.visits.push(Visit {
            position: line.map(|line| self.tracer.program.position(line)),
            depth,
            writes: Vec::new(),
        });
    }

    fn write_to(&mut self, target: Target, name: &str) -> Option<&mut Write> {
        let writes = &mut self.visits.last_mut()?.writes;
        if let Some(known) = writes.iter().position(|write| write.target == target) {
            return Some(&mut writes[known]);
        }
        writes.push(Write {
            name: name.to_owned(),
            target,
            bytes: BTreeMap::new(),
            scalars: BTreeMap::new(),
            pointers: BTreeMap::new(),
        });
        writes.last_mut()
    }

    fn pointee(&self, context: Context, pointer: Scalar) -> Option<String> {
        let index = pointer.origin.0 as usize;
        let object = self.tracer.program.objects.get(index)?;
        let offset = pointer
            .bits
            .wrapping_sub(context.group.memory.address(index));
        match object.element(offset as i64) {
            (element, _) if element.is_empty() => Some("a temporary".to_owned()),
            (element, 0) => Some(format!("&{element}")),
            (element, offset) => Some(format!("&{element} + {offset} bytes")),
        }
    }

    /// Records the thread's last write to memory, before another lane can replace it.
    fn read_back(&mut self, context: Context) {
        let Some((index, range, ty)) = self.unread.take() else {
            return;
        };
        let object = &self.tracer.program.objects[index];
        let target = match (object.placement, object.space, object.debug_node) {
            (_, Space::Texture | Space::Indirect, _) => return,
            (Placement::Binding(binding), ..) => Target::Binding(binding),
            (.., Some(node)) => Target::Variable(node),
            _ => return,
        };
        let private = &context.threads.private[self.thread as usize % WIDTH];
        let view = context.group.memory.regions[index].view(private);
        let words = range.clone().filter(|at| at + WORD <= range.end);
        let pointers = Vec::from_iter(words.filter_map(|at| {
            let (bits, origin) = (view.read(at..at + WORD), view.origin_at(at));
            Some((at as u64, self.pointee(context, Scalar { bits, origin })?))
        }));
        if let Some(write) = self.write_to(target, &object.name) {
            write
                .pointers
                .retain(|&at, _| !range.contains(&(at as usize)));
            write.pointers.extend(pointers);
            write.scalars.extend(ty.map(|ty| (range.start as u64, ty)));
            (write.bytes).extend(range.map(|at| (at as u64, view.bytes[at].get())));
        }
    }
}

impl Hooks for Follower<'_> {
    type Shadow = ();

    fn shadow(_: &Threadgroup) {}

    fn should_pause(&mut self, _: &mut ()) -> ControlFlow<Pause> {
        match self.visits.len() > self.limit {
            true => ControlFlow::Break(Pause::Stop),
            false => ControlFlow::Continue(()),
        }
    }

    fn before(&mut self, _: &mut (), context: Context, step: &Step) {
        let Some(lane) = self.lane(context) else {
            return;
        };
        let program = &self.tracer.program;
        let calls = context.lane_group.calls();
        let frames = || program.user_frames(calls, context.index).count();
        if let Some(location) = program.own_location(context.index) {
            let line = Some(Location {
                column: 0,
                ..location
            });
            let depth = frames() - 1;
            let is_same =
                line == self.line && self.visits.last().is_some_and(|it| it.depth == depth);
            if !is_same || self.taken.contains(&context.index) {
                self.visit(line, depth);
            }
            self.taken.insert(context.index);
        }
        match step {
            Step::Call(call) if self.tracer.is_user_function[program.function_of(call.target)] => {
                self.visit(None, frames());
            }
            &Step::Mark(Mark::Assigned(ty, register, ref name, node)) => {
                // A loop on one line assigns its counter twice before it repeats a step.
                if let Some(last) = self.visits.last()
                    && (last.writes.iter()).any(|write| write.target == Target::Variable(node))
                {
                    self.visit(self.line, last.depth);
                }
                let value = context.threads.get(register, ty, lane);
                let pointee = self.pointee(context, value);
                if let Some(write) = self.write_to(Target::Variable(node), name) {
                    write
                        .bytes
                        .extend((0..ty.bytes()).zip(value.bits.to_le_bytes()));
                    write.pointers.extend(pointee.map(|place| (0, place)));
                }
            }
            _ => {}
        }
    }

    fn access(&mut self, _: &mut (), context: Context, instruction: &Instruction, lane: usize) {
        self.read_back(context);
        if context.thread(lane) != self.thread || !instruction.op.writes_memory() {
            return;
        }
        let (size, ty) = match instruction.op {
            Op::Copy(_) | Op::Fill(_) => {
                (context.threads.registers[instruction.args[2]][lane], None)
            }
            _ => (instruction.ty.bytes(), Some(instruction.ty)),
        };
        let target = context.resolve(instruction.args[0], lane, size);
        let range = target.view.range(target.offset, size);
        let range = range.filter(|range| target.writable && !range.is_empty());
        self.unread = range.map(|range| (target.origin.0 as usize, range, ty));
    }

    fn after(&mut self, _: &mut (), context: Context, _: &Instruction) {
        self.read_back(context);
    }
}
