//! Reads calls: of functions, of LLVM's intrinsics and of our own.

use smallvec::smallvec;

use super::Result;
use super::body::{Body, Scalars};
use super::cursor::{Cursor, bare};
use super::types::{Layout, Parts};
use crate::llvm::externals;
use crate::{
    Access, BinaryOp, Builder, CastOp, IntPredicate, Op, TernaryOp, Type, UnaryOp, Unsupported,
    Value, eval,
};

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

    /// Has `call` made, with a place for the result before the arguments if that is an aggregate.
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

/// An intrinsic's name without the types that are appended to it.
fn stem(mut symbol: &str) -> &str {
    while let Some((stem, suffix)) = symbol.rsplit_once('.')
        && suffix.ends_with(|c: char| c.is_ascii_digit())
        && stem != "llvm"
    {
        symbol = stem;
    }
    symbol
}

fn intrinsic(
    builder: &mut Builder,
    symbol: &str,
    ty: Type,
    args: &[Value],
    align: u32,
) -> Option<Scalars> {
    let name = match stem(symbol) {
        "llvm.rint" | "llvm.nearbyint" => "llvm.roundeven",
        "llvm.minimumnum" => "llvm.minnum",
        "llvm.maximumnum" => "llvm.maxnum",
        name => name,
    };
    let value = if let Some(op) = UnaryOp::from_spelling(name) {
        builder.unary(op, *args.first()?)
    } else if let (Some(op), &[left, right]) = (BinaryOp::from_spelling(name), args) {
        builder.binary(op, left, right)
    } else if let (Some(op), [_, _, _]) = (TernaryOp::from_spelling(name), args) {
        builder.push(Op::Ternary(op), ty, args)
    } else if let (Some(name), &[left, right]) = (name.strip_suffix(".with.overflow"), args) {
        return with_overflow(builder, name, left, right);
    } else {
        match (name, args) {
            ("llvm.expect" | "llvm.expect.with.probability", _) => *args.first()?,
            ("llvm.arithmetic.fence", &[x]) => x,
            ("llvm.is.constant", _) => builder.constant(ty, 0),
            ("llvm.fptosi.sat", &[x]) => builder.cast(CastOp::FloatToSigned, x, ty),
            ("llvm.fptoui.sat", &[x]) => builder.cast(CastOp::FloatToUnsigned, x, ty),
            ("llvm.scmp", &[a, b]) => three_way(builder, IntPredicate::Sgt, a, b, ty),
            ("llvm.ucmp", &[a, b]) => three_way(builder, IntPredicate::Ugt, a, b, ty),
            ("llvm.is.fpclass", &[x, classes]) if builder.type_of(x).is_float() => {
                let classes = builder.function.bits_of(classes)?;
                float_class(builder, x, classes)
            }
            ("llvm.memcpy" | "llvm.memmove" | "llvm.memset", &[to, from, length, volatile]) => {
                let access = Access {
                    volatile: builder.function.bits_of(volatile)? != 0,
                    ..Access::plain(align)
                };
                let op = if name == "llvm.memset" {
                    Op::Fill(access)
                } else {
                    Op::Copy(access)
                };
                let length = builder.resize(CastOp::ZeroExtend, length, Type::I64);
                builder.push(op, Type::Void, &[to, from, length])
            }
            _ => return None,
        }
    };
    Some(smallvec![value])
}

fn with_overflow(builder: &mut Builder, name: &str, left: Value, right: Value) -> Option<Scalars> {
    let (sign, op) = name.strip_prefix("llvm.")?.split_at_checked(1)?;
    let op = BinaryOp::from_spelling(op)?;
    let extension = if sign == "s" {
        CastOp::SignExtend
    } else {
        CastOp::ZeroExtend
    };
    let bits = builder.type_of(left).bits();
    let wide = (bits <= 64).then_some(Type::Int((2 * bits) as u8))?;
    let result = builder.binary(op, left, right);
    let [left, right, wrapped] = [left, right, result].map(|x| builder.cast(extension, x, wide));
    let exact = builder.binary(op, left, right);
    Some(smallvec![
        result,
        builder.compare(IntPredicate::Ne, exact, wrapped)
    ])
}

fn three_way(builder: &mut Builder, greater: IntPredicate, a: Value, b: Value, ty: Type) -> Value {
    let [above, below] = [greater, greater.swapped()].map(|predicate| {
        let holds = builder.compare(predicate, a, b);
        builder.cast(CastOp::ZeroExtend, holds, ty)
    });
    builder.binary(BinaryOp::Sub, above, below)
}

/// Tests the bits of a float for the classes in LLVM's mask.
fn float_class(builder: &mut Builder, x: Value, classes: u64) -> Value {
    let ty = builder.type_of(x);
    let sign = ty.sign_bit();
    let infinity = eval::from_real(ty, f64::INFINITY);
    let normal = 1 << infinity.trailing_zeros().min(63);
    let quiet = infinity | (normal >> 1);
    let magnitudes = [
        (0, 1),
        (1, normal),
        (normal, infinity),
        (infinity, infinity + 1),
    ];
    let negative = magnitudes.map(|(start, end)| (sign + start, sign + end));
    let nans = [(infinity + 1, quiet), (quiet, sign)];
    let ranges = nans
        .into_iter()
        .chain(negative.into_iter().rev())
        .chain(magnitudes);

    let bits = builder.int_bits(x);
    let magnitude = builder.binary_with(BinaryOp::And, bits, sign - 1);
    let mut result = builder.constant(Type::BOOL, 0);
    for (class, (start, end)) in ranges.enumerate() {
        if classes >> class & 1 == 1 {
            let tested = if class < nans.len() { magnitude } else { bits };
            let distance = builder.binary_with(BinaryOp::Sub, tested, start);
            let inside = builder.compare_with(IntPredicate::Ult, distance, end - start);
            result = builder.binary(BinaryOp::Or, result, inside);
        }
    }
    result
}
