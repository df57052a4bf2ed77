//! Appending instructions to a block.

use crate::{
    Access, BinaryOp, Block, CastOp, Edge, FastMath, Function, FunctionId, Inst, IntPredicate,
    Location, Op, Query, Terminator, Trap, Type, UnaryOp, Value,
};

/// Appends instructions to a block. To insert in the middle of one, take its instructions and
/// [`keep`](Self::keep) them one by one.
pub struct Builder<'f> {
    /// The function being built.
    pub function: &'f mut Function,
    /// The block that instructions are appended to.
    pub block: Block,
    /// The location that new instructions get.
    pub location: Option<Location>,
    /// The fast-math flags that new instructions get.
    pub math: FastMath,
}

impl<'f> Builder<'f> {
    /// Starts at the end of `block`.
    pub fn new(function: &'f mut Function, block: Block) -> Self {
        Self {
            function,
            block,
            location: None,
            math: FastMath::default(),
        }
    }

    /// The type of a value.
    pub fn type_of(&self, value: Value) -> Type {
        self.function[value].ty
    }

    /// Appends an instruction that already exists.
    pub fn keep(&mut self, value: Value) -> Value {
        self.function[self.block].insts.push(value);
        value
    }

    /// Appends a new instruction.
    pub fn push(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.function.values.push(Inst {
            location: self.location,
            math: self.math,
            ..Inst::new(op, ty, args)
        });
        self.keep(value)
    }

    /// The constant with these bits.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.function.constant(ty, bits)
    }

    /// Appends a unary operation.
    pub fn unary(&mut self, op: UnaryOp, value: Value) -> Value {
        self.push(Op::Unary(op), self.type_of(value), &[value])
    }

    /// Appends a binary operation.
    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.push(Op::Binary(op), self.type_of(left), &[left, right])
    }

    /// Appends a binary operation whose right operand is a constant.
    pub fn binary_with(&mut self, op: BinaryOp, left: Value, right: u64) -> Value {
        let right = self.constant(self.type_of(left), right);
        self.binary(op, left, right)
    }

    /// Appends a comparison of integers or pointers.
    pub fn compare(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        self.push(Op::IntCompare(predicate), Type::BOOL, &[left, right])
    }

    /// Appends a comparison whose right operand is a constant.
    pub fn compare_with(&mut self, predicate: IntPredicate, left: Value, right: u64) -> Value {
        let right = self.constant(self.type_of(left), right);
        self.compare(predicate, left, right)
    }

    /// Appends the negation of a boolean.
    pub fn not(&mut self, condition: Value) -> Value {
        self.binary_with(BinaryOp::Xor, condition, 1)
    }

    /// Appends a `select`.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        let ty = self.type_of(if_true);
        self.push(Op::Select, ty, &[condition, if_true, if_false])
    }

    /// Appends a conversion, unless the value already has that type.
    pub fn cast(&mut self, op: CastOp, value: Value, ty: Type) -> Value {
        if self.type_of(value) == ty {
            return value;
        }
        self.push(Op::Cast(op), ty, &[value])
    }

    /// Truncates an integer, or widens it with `extension`.
    pub fn resize(&mut self, extension: CastOp, value: Value, ty: Type) -> Value {
        let narrows = ty.bits() < self.type_of(value).bits();
        let op = if narrows { CastOp::Truncate } else { extension };
        self.cast(op, value, ty)
    }

    /// The bits of a value as an integer.
    pub fn int_bits(&mut self, value: Value) -> Value {
        self.cast(CastOp::Bitcast, value, self.type_of(value).as_int())
    }

    /// Moves a pointer by a 64-bit number of bytes.
    pub fn offset(&mut self, pointer: Value, bytes: Value) -> Value {
        self.push(Op::Offset, Type::Ptr, &[pointer, bytes])
    }

    /// Moves a pointer by a constant number of bytes.
    pub fn offset_by(&mut self, pointer: Value, bytes: u64) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.constant(Type::I64, bytes);
        self.offset(pointer, bytes)
    }

    /// Appends an ordinary load with the type's own alignment.
    pub fn load(&mut self, ty: Type, pointer: Value) -> Value {
        self.push(Op::Load(natural_access(ty)), ty, &[pointer])
    }

    /// Appends an ordinary store with the type's own alignment.
    pub fn store(&mut self, pointer: Value, value: Value) -> Value {
        let access = natural_access(self.type_of(value));
        self.push(Op::Store(access), Type::Void, &[pointer, value])
    }

    /// Appends a query about the launch or the thread.
    pub fn query(&mut self, query: Query) -> Value {
        let ty = match query {
            Query::BindingSize(_) => Type::I64,
            _ => Type::I32,
        };
        self.push(Op::Query(query), ty, &[])
    }

    /// Appends a call of a function that returns `result`.
    pub fn call(&mut self, callee: FunctionId, result: Type, args: &[Value]) -> Value {
        self.push(Op::Call(callee), result, args)
    }

    /// Appends a trap, and ends the block by returning zero.
    pub(crate) fn trap_and_return(&mut self, trap: Trap) {
        self.push(Op::Trap(trap), Type::Void, &[]);
        let result = self.function.result;
        let zero = (result != Type::Void).then(|| self.constant(result, 0));
        self.function[self.block].terminator = Terminator::Return(zero);
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, target: Block, args: &[Value]) {
        let args = args.to_vec();
        self.function[self.block].terminator = Terminator::Jump(Edge { target, args });
    }

    /// Ends the block with a branch.
    pub fn branch(&mut self, condition: Value, then: impl Into<Edge>, otherwise: impl Into<Edge>) {
        let edges = [then.into(), otherwise.into()];
        self.function[self.block].terminator = Terminator::Branch(condition, edges);
    }
}

fn natural_access(ty: Type) -> Access {
    Access::plain(ty.bytes().next_power_of_two() as u32)
}
