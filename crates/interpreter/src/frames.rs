//! Gives every value its registers and every local its memory.
//!
//! The module passes leave no recursion, so each function has one static frame, above those of all
//! its callers.

use anymetal_ir::{
    EntitySet, Function, FunctionId, Kernel, Local, Op, SecondaryMap, Storage, Type, Unsupported,
    Value,
};

use crate::Space;
use crate::arena::WORD;
use crate::program::{Object, Placement, Register};

/// The most memory that one thread may have, which is NVIDIA's limit too.
const MAX_PRIVATE_BYTES: u64 = 512 << 10;

/// Where a local lives.
#[derive(Clone, Copy, Default)]
pub(crate) enum LocalSlot {
    #[default]
    Unused,
    /// In registers, since it is only ever read and written whole, as this type.
    Registers(Type, Register),
    /// In the object with this index.
    Memory(usize),
}

/// The registers and memory of one function.
#[derive(Clone, Default)]
pub(crate) struct Frame {
    pub values: SecondaryMap<Value, Register>,
    pub locals: SecondaryMap<Local, LocalSlot>,
    pub result: Register,
}

/// How many registers and bytes of private memory are taken.
#[derive(Clone, Copy, Default)]
pub(crate) struct StackUsage {
    pub registers: usize,
    pub bytes: u64,
}

impl StackUsage {
    fn max(self, other: Self) -> Self {
        Self {
            registers: self.registers.max(other.registers),
            bytes: self.bytes.max(other.bytes),
        }
    }

    fn take_registers(&mut self, ty: Type) -> Register {
        let first = self.registers;
        self.registers += register_count(ty);
        first
    }

    fn take_bytes(&mut self, size: u64) -> Result<Placement, Unsupported> {
        let offset = self.bytes;
        if size > MAX_PRIVATE_BYTES - offset {
            let limit = MAX_PRIVATE_BYTES >> 10;
            return Err(Unsupported::new(format!(
                "more than {limit} KiB of thread memory"
            )));
        }
        self.bytes += size.next_multiple_of(WORD as u64);
        Ok(Placement::Private(offset))
    }
}

pub(crate) fn register_count(ty: Type) -> usize {
    match ty {
        Type::Void => 0,
        Type::Ptr => 2,
        _ => 1,
    }
}

/// The frames of a whole kernel.
pub(crate) struct Frames {
    /// The functions that the entry reaches, each after those that it calls.
    pub order: Vec<FunctionId>,
    pub of: SecondaryMap<FunctionId, Frame>,
    pub objects: Vec<Object>,
    pub stack: StackUsage,
}

impl Frames {
    pub fn new(kernel: &Kernel) -> Result<Self, Unsupported> {
        let mut frames = Self {
            order: callees_first(kernel),
            of: SecondaryMap::new(),
            objects: Vec::new(),
            stack: StackUsage::default(),
        };
        frames.place_globals(kernel)?;
        let mut frame_bases = SecondaryMap::with_default(frames.stack);
        for id in frames.order.clone().into_iter().rev() {
            let function = &kernel.module.functions[id];
            let mut stack = frame_bases[id];
            frames.of[id] = frames.place_function(function, &mut stack)?;
            for callee in callees(function) {
                frame_bases[callee] = frame_bases[callee].max(stack);
            }
            frames.stack = frames.stack.max(stack);
        }
        Ok(frames)
    }

    fn place_globals(&mut self, kernel: &Kernel) -> Result<(), Unsupported> {
        for global in kernel.module.globals.values() {
            let (placement, initializer) = match &global.storage {
                Storage::Binding(index) => (Placement::Binding(*index as usize), None),
                Storage::Threadgroup => (Placement::Threadgroup, None),
                Storage::Constant(first) => (Placement::Constant, Some(first)),
                Storage::Private(first) => (self.stack.take_bytes(global.size)?, Some(first)),
            };
            self.objects.push(Object {
                name: global.name.clone(),
                size: global.size,
                strides: global.strides.clone(),
                placement,
                space: match placement {
                    Placement::Binding(_) => Space::Device,
                    Placement::Threadgroup => Space::Threadgroup,
                    Placement::Constant => Space::Constant,
                    Placement::Private(_) => Space::Thread,
                },
                initializer: initializer.cloned(),
                debug_node: global.debug_node,
            });
        }
        Ok(())
    }

    fn place_function(
        &mut self,
        function: &Function,
        stack: &mut StackUsage,
    ) -> Result<Frame, Unsupported> {
        let mut frame = Frame {
            result: stack.take_registers(function.result),
            ..Frame::default()
        };
        let params = function
            .layout
            .iter()
            .flat_map(|&block| &function[block].params);
        for value in params.copied().chain(function.insts()) {
            frame.values[value] = stack.take_registers(function[value].ty);
        }
        for (local, usage) in usages(function).iter() {
            let data = &function[local];
            frame.locals[local] = match *usage {
                Usage::None => LocalSlot::Unused,
                Usage::Whole(ty) => LocalSlot::Registers(ty, stack.take_registers(ty)),
                Usage::Other => {
                    self.objects.push(Object {
                        name: data.name.to_string(),
                        size: data.size,
                        strides: data.strides.clone(),
                        placement: stack.take_bytes(data.size)?,
                        space: Space::Thread,
                        initializer: None,
                        debug_node: data.debug_node,
                    });
                    LocalSlot::Memory(self.objects.len() - 1)
                }
            };
        }
        Ok(frame)
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Usage {
    #[default]
    None,
    Whole(Type),
    Other,
}

fn usages(function: &Function) -> SecondaryMap<Local, Usage> {
    let mut usages = SecondaryMap::new();
    let mut note = |value: Value, accessed: Option<Type>| {
        if let Op::Local(local) = function[value].op {
            let whole = accessed.filter(|ty| ty.bytes() == function[local].size);
            let usage = whole.map_or(Usage::Other, Usage::Whole);
            let agrees = [Usage::None, usage].contains(&usages[local]);
            usages[local] = if agrees { usage } else { Usage::Other };
        }
    };
    for value in function.insts() {
        let inst = &function[value];
        let is_simple = matches!(inst.op, Op::Load(access) | Op::Store(access) if !access.atomic)
            && inst.guard.is_none();
        for (position, &arg) in inst.args.iter().enumerate() {
            note(
                arg,
                (is_simple && position == 0).then(|| function.accessed_type(value)),
            );
        }
    }
    for &block in &function.layout {
        function[block]
            .terminator
            .operands()
            .for_each(|value| note(value, None));
    }
    usages
}

fn callees(function: &Function) -> impl Iterator<Item = FunctionId> {
    function
        .insts()
        .filter_map(|value| match function[value].op {
            Op::Call(callee) => Some(callee),
            _ => None,
        })
}

fn callees_first(kernel: &Kernel) -> Vec<FunctionId> {
    let functions = &kernel.module.functions;
    let mut seen = EntitySet::new();
    let mut order = Vec::new();
    let mut stack = vec![(kernel.entry, callees(&functions[kernel.entry]))];
    while let Some((id, remaining)) = stack.last_mut() {
        if let Some(callee) = remaining.find(|&callee| seen.insert(callee)) {
            stack.push((callee, callees(&functions[callee])));
        } else {
            order.push(*id);
            stack.pop();
        }
    }
    order
}
