//! Translates LLVM's intrinsics into operations, expanding those that the IR lacks.

use smallvec::smallvec;

use super::body::Scalars;
use crate::{
    Access, BinaryOp, Builder, CastOp, IntPredicate, Op, TernaryOp, Type, UnaryOp, Value, eval,
};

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

/// Appends one lane of a call of `symbol`, whose result has type `ty`. `None` if it is unknown.
pub fn intrinsic(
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
