//! Reads calls: of functions, of LLVM's intrinsics and of our own.

use smallvec::smallvec;

use super::Result;
use super::body::{Body, Scalars};
use super::cursor::{Cursor, bare};
use super::intrinsics::intrinsic;
use super::types::{Layout, Parts};
use crate::llvm::externals;
use crate::{Op, Type, UnaryOp, Unsupported, Value};

/// Intrinsics that only give the optimiser something to assume.
const HINTS: [&str; 7] = [
    "llvm.assume",
    "llvm.dbg.",
    "llvm.donothing",
    "llvm.experimental.noalias",
    "llvm.invariant.",
    "llvm.lifetime.",
    "llvm.var.annotation",
];

impl<'t> Body<'_, '_, 't> {
    pub fn call(&mut self, cursor: &mut Cursor<'t>) -> Result<Scalars> {
        let result = self.flagged_layout(cursor)?;
        cursor.skip_group();
        if cursor.peek() == "asm" {
            return Err(Unsupported::new("inline assembly"));
        }
        if !cursor.peek().starts_with('@') {
            return self.indirect_call(cursor, &result);
        }
        let symbol = bare(cursor.next());
        if HINTS.iter().any(|hint| symbol.starts_with(hint)) {
            return self.operand(&mut Cursor::new("undef"), &result);
        }
        cursor.expect("(")?;
        let alignments = [
            cursor.after("align"),
            cursor
                .rest()
                .rsplit_once(" align ")
                .map(|(_, rest)| Cursor::new(rest).next()),
        ];
        if symbol.starts_with("llvm.ptr.annotation") {
            return Ok(self.typed_operand(cursor)?.1);
        }
        let args = self.arguments(cursor)?;
        if symbol.starts_with("llvm.") {
            let align =
                alignments.map(|align| align.and_then(|text| text.parse().ok()).unwrap_or(1));
            let ty = result
                .fields()?
                .first()
                .map_or(Type::Void, |field| field.ty);
            let lanes = match result.parts {
                Parts::Array(length, _) => length.max(1) as usize,
                _ => 1,
            };
            let in_lane = |lane| {
                let own: Vec<Value> = args.iter().copied().skip(lane).step_by(lanes).collect();
                intrinsic(&mut self.build(), symbol, ty, &own, align[0].min(align[1]))
            };
            let values: Option<Vec<Scalars>> = (0..lanes).map(in_lane).collect();
            let values = values.filter(|_| args.len().is_multiple_of(lanes));
            let values = values.map(|values| values.into_iter().flatten().collect());
            return values.ok_or_else(|| Unsupported::new(format!("the built-in `{symbol}`")));
        }
        if let Some(op) = externals::load(symbol) {
            let ty = result.as_scalar()?;
            self.check_call(symbol, (ty, &[Type::Ptr]), ty, &args)?;
            return Ok(smallvec![self.build().push(op, ty, &args)]);
        }
        if let Some(op) = externals::op(symbol).or(UnaryOp::from_spelling(symbol).map(Op::Unary)) {
            let (ty, params) = externals::signature(op);
            self.check_call(symbol, (ty, params), result.as_scalar()?, &args)?;
            return Ok(smallvec![self.build().push(op, ty, &args)]);
        }
        let callee = self.reader.function(symbol)?;
        self.call_with(&result, args, |body, ty, args| {
            let function = &body.reader.module.functions[callee];
            body.check_call(symbol, (function.result, &function.param_types()), ty, args)?;
            Ok(body.build().call(callee, ty, args))
        })
    }

    fn indirect_call(&mut self, cursor: &mut Cursor<'t>, result: &Layout) -> Result<Scalars> {
        let pointer = self.scalar(cursor, Type::Ptr)?;
        cursor.expect("(")?;
        let args = self.arguments(cursor)?;
        self.reader.has_indirect_calls = true;
        self.call_with(result, args, |body, ty, args| {
            let args = [&[pointer], args].concat();
            Ok(body.build().push(Op::CallIndirect, ty, &args))
        })
    }

    /// The scalars of the operands up to the closing parenthesis.
    fn arguments(&mut self, cursor: &mut Cursor<'t>) -> Result<Vec<Value>> {
        let mut args = Vec::new();
        while !cursor.eat(")") {
            args.extend(self.typed_operand(cursor)?.1);
            cursor.eat(",");
        }
        Ok(args)
    }

    /// Makes a call through `call`. An aggregate result is returned through a new local, whose
    /// address becomes the first argument.
    fn call_with(
        &mut self,
        result: &Layout,
        mut args: Vec<Value>,
        call: impl FnOnce(&mut Self, Type, &[Value]) -> Result<Value>,
    ) -> Result<Scalars> {
        if let Ok(ty) = result.as_scalar() {
            return Ok(smallvec![call(self, ty, &args)?]);
        }
        args.insert(0, self.add_local(result, result.align as u32)?);
        call(self, Type::Void, &args)?;
        self.load(args[0], result, result.natural_access())
    }

    fn check_call(
        &self,
        symbol: &str,
        expected: (Type, &[Type]),
        ty: Type,
        args: &[Value],
    ) -> Result<()> {
        let types = args.iter().map(|&arg| self.function[arg].ty);
        if expected.0 == ty && types.eq(expected.1.iter().copied()) {
            return Ok(());
        }
        Err(Unsupported::new(format!(
            "a call of `{symbol}` with other types than its own"
        )))
    }
}
