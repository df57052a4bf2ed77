//! Functions, their blocks and their instructions.

use std::ops::{Index, IndexMut};
use std::sync::Arc;

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::{FastMath, File, Global, Op, Type};

/// An instruction, and the value that it gives.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// A basic block.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

/// A variable in a thread's own memory.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Local(u32);
entity_impl!(Local, "l");

/// A place in one of the module's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    /// The file.
    pub file: File,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1, or 0 where it is unknown.
    pub column: u32,
}

/// What defines a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inst {
    /// The operation.
    pub op: Op,
    /// The type of its value.
    pub ty: Type,
    /// The arguments, in the order that [`Op`] lists.
    pub args: SmallVec<[Value; 3]>,
    /// A predicate. Where it is false, the instruction does nothing and gives zero. Only passes set
    /// it, and only on accesses, faults and barriers.
    pub guard: Option<Value>,
    /// The fast-math flags of a floating-point operation.
    pub math: FastMath,
    /// Where it comes from.
    pub location: Option<Location>,
}

impl Inst {
    /// An instruction with no guard, no fast-math flags and no location.
    pub fn new(op: Op, ty: Type, args: &[Value]) -> Self {
        Self {
            op,
            ty,
            args: args.into(),
            guard: None,
            math: FastMath::default(),
            location: None,
        }
    }

    /// The arguments and the guard.
    pub fn operands(&self) -> impl Iterator<Item = Value> {
        self.args.iter().copied().chain(self.guard)
    }

    /// The arguments and the guard, to be changed.
    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        self.args.iter_mut().chain(&mut self.guard)
    }
}

/// An edge of the control-flow graph.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    /// Where it leads.
    pub target: Block,
    /// The values of the target's parameters.
    pub args: Vec<Value>,
}

impl From<Block> for Edge {
    fn from(target: Block) -> Self {
        Self {
            target,
            args: Vec::new(),
        }
    }
}

/// How a block ends.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Terminator {
    /// An unconditional branch.
    Jump(Edge),
    /// Takes the first edge where the condition holds, else the second.
    Branch(Value, [Edge; 2]),
    /// Leaves the function.
    Return(Option<Value>),
}

impl Default for Terminator {
    fn default() -> Self {
        Self::Return(None)
    }
}

impl Terminator {
    /// The outgoing edges.
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
            Self::Return(_) => &[],
        }
    }

    /// The outgoing edges, to be changed.
    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) => edges,
            Self::Return(_) => &mut [],
        }
    }

    /// The blocks that may come next.
    pub fn successors(&self) -> impl DoubleEndedIterator<Item = Block> {
        self.edges().iter().map(|edge| edge.target)
    }

    /// Every value that it uses.
    pub fn operands(&self) -> impl Iterator<Item = Value> {
        let own = match *self {
            Self::Jump(_) => None,
            Self::Branch(condition, _) => Some(condition),
            Self::Return(value) => value,
        };
        let passed = self.edges().iter().flat_map(|edge| &edge.args);
        own.into_iter().chain(passed.copied())
    }

    /// Every value that it uses, to be changed.
    pub fn operands_mut(&mut self) -> impl Iterator<Item = &mut Value> {
        let (own, edges): (_, &mut [Edge]) = match self {
            Self::Jump(edge) => (None, std::slice::from_mut(edge)),
            Self::Branch(condition, edges) => (Some(condition), edges),
            Self::Return(value) => (value.as_mut(), &mut []),
        };
        let passed = edges.iter_mut().flat_map(|edge| &mut edge.args);
        own.into_iter().chain(passed)
    }
}

/// What a `#pragma unroll` asks of a loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unroll {
    /// Leave it rolled.
    Never,
    /// Leave it rolled, since it is cold. Made by passes.
    Cold,
    /// Unroll it as far as is reasonable.
    Enable,
    /// Unroll it completely if its trip count is known.
    Full,
    /// Unroll it by this factor.
    By(u32),
    /// Unroll it by this factor, and allow LLVM and `ptxas` to unroll it further. Made by passes.
    AtLeast(u32),
}

/// The contents of a block.
#[derive(Clone, Debug, Default)]
pub struct BlockData {
    /// Values that each edge into the block supplies.
    pub params: Vec<Value>,
    /// The instructions, in order.
    pub insts: Vec<Value>,
    /// How it ends.
    pub terminator: Terminator,
    /// The unrolling request for the loop of which this is the header.
    pub unroll: Option<Unroll>,
    /// Whether it is the header of a loop with a small bound on its trip count, which therefore
    /// need not poll for cancellation. Only passes set it.
    pub has_bounded_trip_count: bool,
}

/// A scalar within a local.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    /// Its offset in bytes.
    pub offset: u64,
    /// Its type.
    pub ty: Type,
}

/// A stack variable, like LLVM's `alloca`. Its initial contents are unspecified.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LocalData {
    /// The name in the source, or empty.
    pub name: Arc<str>,
    /// The size in bytes.
    pub size: u64,
    /// The alignment in bytes.
    pub align: u32,
    /// Scalars that cover it exactly, in order, as its declared type suggests; accesses need not
    /// respect them. Empty if it is too large to be kept in registers.
    pub fields: Arc<[Field]>,
    /// For an array, the bytes between the elements of each dimension, outermost first.
    pub strides: Vec<u64>,
    /// The block in which the source declares it, and how many instructions come before. Only for
    /// a named variable that is no parameter, and only until a pass changes the function.
    pub declaration: Option<(Block, usize)>,
    /// The number of the node that describes it in the text that it was read from.
    pub debug_node: Option<u32>,
}

impl LocalData {
    /// An unnamed local that holds `count` scalars of one type.
    pub fn array(ty: Type, count: u64) -> Self {
        let size = ty.bytes();
        let field = |index| Field {
            offset: index * size,
            ty,
        };
        Self {
            name: "".into(),
            size: size * count,
            align: size.next_power_of_two() as u32,
            fields: (0..count).map(field).collect(),
            strides: vec![size],
            declaration: None,
            debug_node: None,
        }
    }
}

/// A function in SSA form. Index it by [`Value`], [`Block`] or [`Local`].
#[derive(Clone, Debug)]
pub struct Function {
    /// The symbol, for messages.
    pub name: String,
    /// The type that it returns.
    pub result: Type,
    /// Every value ever made, including dead ones that no block of the layout holds.
    pub values: PrimaryMap<Value, Inst>,
    /// Every block ever made, including dead ones that are not in the layout.
    pub blocks: PrimaryMap<Block, BlockData>,
    /// Every local ever made.
    pub locals: PrimaryMap<Local, LocalData>,
    /// The blocks in source order, which decides where lanes reconverge. The first is the entry,
    /// and has no predecessors.
    pub layout: Vec<Block>,
    constants: FxHashMap<(Op, Type), Value>,
}

impl Function {
    /// A function with one empty block.
    pub fn new(name: impl Into<String>, result: Type) -> Self {
        let mut blocks = PrimaryMap::new();
        let entry = blocks.push(BlockData::default());
        Self {
            name: name.into(),
            result,
            values: PrimaryMap::new(),
            blocks,
            locals: PrimaryMap::new(),
            layout: vec![entry],
            constants: FxHashMap::default(),
        }
    }

    /// As [`Self::new`], with parameters of these types.
    pub fn with_params(name: impl Into<String>, result: Type, params: &[Type]) -> Self {
        let mut function = Self::new(name, result);
        for &ty in params {
            function.add_param(function.entry(), ty);
        }
        function
    }

    /// The block where it starts.
    pub fn entry(&self) -> Block {
        self.layout[0]
    }

    /// Its parameters.
    pub fn params(&self) -> &[Value] {
        &self[self.entry()].params
    }

    /// The types of its parameters.
    pub fn param_types(&self) -> Vec<Type> {
        self.params().iter().map(|&param| self[param].ty).collect()
    }

    /// Makes an empty block, which the caller must put in the layout.
    pub fn new_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    /// Makes an empty block at the end of the layout.
    pub fn append_block(&mut self) -> Block {
        let block = self.new_block();
        self.layout.push(block);
        block
    }

    /// Moves a block's instructions from `position` on, and its terminator, to a new block at the
    /// end of the layout, to which it then jumps.
    pub fn split_block(&mut self, block: Block, position: usize) -> Block {
        let rest = self.append_block();
        self[rest].insts = self[block].insts.split_off(position);
        let jump = Terminator::Jump(rest.into());
        self[rest].terminator = std::mem::replace(&mut self[block].terminator, jump);
        rest
    }

    /// Gives a block one more parameter.
    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.values.push(Inst::new(Op::Param, ty, &[]));
        self[block].params.push(param);
        param
    }

    /// The unique value for a [constant](Op::is_constant) operation.
    pub fn intern(&mut self, op: Op, ty: Type) -> Value {
        debug_assert!(op.is_constant());
        let make = || self.values.push(Inst::new(op, ty, &[]));
        *self.constants.entry((op, ty)).or_insert_with(make)
    }

    /// The constant with these bits, cut to the type's width.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.intern(Op::Const((bits & ty.mask()).into()), ty)
    }

    /// The address of a global.
    pub fn global_address(&mut self, global: Global) -> Value {
        self.intern(Op::Global(global), Type::Ptr)
    }

    /// Adds a local and gives its address.
    pub fn add_local(&mut self, data: LocalData) -> Value {
        let local = self.locals.push(data);
        self.intern(Op::Local(local), Type::Ptr)
    }

    /// The bits of a constant of at most 64 bits.
    pub fn bits_of(&self, value: Value) -> Option<u64> {
        match self[value] {
            Inst {
                op: Op::Const(bits),
                ty,
                ..
            } if ty.bits() <= 64 => Some(bits as u64),
            _ => None,
        }
    }

    /// The value of an integer constant of at most 64 bits, read as signed.
    pub fn signed_of(&self, value: Value) -> Option<i64> {
        Some(self[value].ty.signed(self.bits_of(value)?))
    }

    /// The type of the scalar that an access reads or writes.
    pub fn accessed_type(&self, access: Value) -> Type {
        match self[access].op {
            Op::Store(_) => self[self[access].args[1]].ty,
            _ => self[access].ty,
        }
    }

    /// Every instruction, in layout order.
    pub fn insts(&self) -> impl Iterator<Item = Value> {
        self.insts_in(&self.layout)
    }

    /// Every instruction of some blocks.
    pub fn insts_in(&self, blocks: &[Block]) -> impl Iterator<Item = Value> {
        (blocks.iter()).flat_map(|&block| self[block].insts.iter().copied())
    }

    /// Whether any of some blocks holds a threadgroup barrier.
    pub fn has_barrier_in(&self, blocks: &[Block]) -> bool {
        (self.insts_in(blocks)).any(|value| self[value].op == Op::Barrier)
    }

    /// Every use of a value by the instructions and terminator of one block.
    pub fn uses_in(&self, block: Block) -> impl Iterator<Item = Value> {
        let data = &self[block];
        let by_insts = data.insts.iter().flat_map(|&inst| self[inst].operands());
        by_insts.chain(data.terminator.operands())
    }

    /// Replaces each value that a block uses by what `replace` gives for it.
    pub fn map_uses_in(&mut self, block: Block, mut replace: impl FnMut(Value) -> Value) {
        let data = &mut self.blocks[block];
        for &inst in &data.insts {
            for operand in self.values[inst].operands_mut() {
                *operand = replace(*operand);
            }
        }
        for operand in data.terminator.operands_mut() {
            *operand = replace(*operand);
        }
    }

    /// Replaces each value that the function uses by what `replace` gives for it.
    pub fn map_uses(&mut self, mut replace: impl FnMut(Value) -> Value) {
        for position in 0..self.layout.len() {
            self.map_uses_in(self.layout[position], &mut replace);
        }
    }
}

macro_rules! index_by {
    ($key:ty => $table:ident: $data:ty) => {
        impl Index<$key> for Function {
            type Output = $data;

            #[inline]
            fn index(&self, key: $key) -> &$data {
                &self.$table[key]
            }
        }

        impl IndexMut<$key> for Function {
            #[inline]
            fn index_mut(&mut self, key: $key) -> &mut $data {
                &mut self.$table[key]
            }
        }
    };
}

index_by!(Value => values: Inst);
index_by!(Block => blocks: BlockData);
index_by!(Local => locals: LocalData);
