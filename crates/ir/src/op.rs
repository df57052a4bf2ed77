//! The operations that instructions perform.

use crate::{FunctionId, Global, Local, Trap, Type};

/// Defines an enum whose variants each have a name in LLVM text.
macro_rules! spelled {
    ($(#[$meta:meta])* $name:ident {
        $($(#[$doc:meta])* $variant:ident = $text:literal $(| $alias:literal)?,)*
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($(#[$doc])* #[doc = concat!("Spelled `", $text, "`.")] $variant,)*
        }

        impl $name {
            /// Every variant.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The name in LLVM text: a keyword, an `llvm.` intrinsic or one of our functions.
            pub fn spelling(self) -> &'static str {
                match self { $(Self::$variant => $text,)* }
            }

            /// The variant with that name in LLVM text.
            pub(crate) fn from_spelling(text: &str) -> Option<Self> {
                match text { $($text $(| $alias)? => Some(Self::$variant),)* _ => None }
            }
        }
    };
}

spelled! {
    /// An operation on one value, giving the same type.
    UnaryOp {
        FNeg = "fneg",
        FAbs = "llvm.fabs",
        Floor = "llvm.floor",
        Ceil = "llvm.ceil",
        Trunc = "llvm.trunc",
        RoundEven = "llvm.roundeven",
        /// Ties go away from zero.
        Round = "llvm.round",
        Sqrt = "llvm.sqrt",
        /// Within 2 ULP, so back ends may differ.
        FastRsqrt = "__am_fast_rsqrt",
        /// Only where [`Op::HasNativeMath`] holds, like the next three.
        NativeExp2 = "__am_native_exp2",
        NativeLog2 = "__am_native_log2",
        NativeSin = "__am_native_sin",
        NativeCos = "__am_native_cos",
        Abs = "llvm.abs",
        PopCount = "llvm.ctpop",
        LeadingZeros = "llvm.ctlz",
        TrailingZeros = "llvm.cttz",
        ReverseBits = "llvm.bitreverse",
        SwapBytes = "llvm.bswap",
    }
}

spelled! {
    /// An operation on two values of one type, giving that type.
    ///
    /// Shifts take their count modulo the width. A division or remainder that would trap uses the
    /// divisor 1.
    BinaryOp {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        UDiv = "udiv",
        SDiv = "sdiv",
        URem = "urem",
        SRem = "srem",
        And = "and",
        Or = "or",
        Xor = "xor",
        Shl = "shl",
        LShr = "lshr",
        AShr = "ashr",
        SMin = "llvm.smin",
        SMax = "llvm.smax",
        UMin = "llvm.umin",
        UMax = "llvm.umax",
        SAddSat = "llvm.sadd.sat",
        UAddSat = "llvm.uadd.sat",
        SSubSat = "llvm.ssub.sat",
        USubSat = "llvm.usub.sat",
        FAdd = "fadd",
        FSub = "fsub",
        FMul = "fmul",
        FDiv = "fdiv",
        /// Prefers the operand that is not NaN.
        FMin = "llvm.minnum",
        /// Prefers the operand that is not NaN.
        FMax = "llvm.maxnum",
        CopySign = "llvm.copysign",
    }
}

spelled! {
    /// An operation on three values of one type, giving that type.
    TernaryOp {
        /// `llvm.fmuladd`, which may or may not be fused, is read as this too. LLVM would fuse it
        /// except when it folds two constant factors, so safe math would depend on what gets
        /// folded.
        Fma = "llvm.fma" | "llvm.fmuladd",
        FunnelLeft = "llvm.fshl",
        FunnelRight = "llvm.fshr",
    }
}

spelled! {
    /// A conversion to the instruction's type.
    CastOp {
        Truncate = "trunc",
        ZeroExtend = "zext",
        SignExtend = "sext",
        FloatExtend = "fpext",
        FloatTruncate = "fptrunc",
        /// Saturates, and NaN gives 0.
        FloatToSigned = "fptosi",
        /// Saturates, and NaN gives 0.
        FloatToUnsigned = "fptoui",
        SignedToFloat = "sitofp",
        UnsignedToFloat = "uitofp",
        /// Between any two types of one width, pointers included.
        Bitcast = "bitcast",
    }
}

spelled! {
    /// A comparison of integers or pointers.
    IntPredicate {
        Eq = "eq",
        Ne = "ne",
        Ult = "ult",
        Ule = "ule",
        Ugt = "ugt",
        Uge = "uge",
        Slt = "slt",
        Sle = "sle",
        Sgt = "sgt",
        Sge = "sge",
    }
}

impl IntPredicate {
    /// The predicate that holds exactly where this one does not.
    #[must_use]
    pub fn negated(self) -> Self {
        use IntPredicate::*;
        [Ne, Eq, Uge, Ugt, Ule, Ult, Sge, Sgt, Sle, Slt][self as usize]
    }

    /// The predicate that gives the same answer for swapped operands.
    #[must_use]
    pub fn swapped(self) -> Self {
        use IntPredicate::*;
        [Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle][self as usize]
    }

    /// Whether it orders its operands as signed numbers.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Slt | Self::Sle | Self::Sgt | Self::Sge)
    }
}

spelled! {
    /// A comparison of floats. As a number, its bits accept equal, greater, less and unordered.
    FloatPredicate {
        False = "false",
        Oeq = "oeq",
        Ogt = "ogt",
        Oge = "oge",
        Olt = "olt",
        Ole = "ole",
        One = "one",
        Ord = "ord",
        Uno = "uno",
        Ueq = "ueq",
        Ugt = "ugt",
        Uge = "uge",
        Ult = "ult",
        Ule = "ule",
        Une = "une",
        True = "true",
    }
}

spelled! {
    /// An atomic read-modify-write.
    AtomicOp {
        Exchange = "xchg",
        Add = "add",
        Sub = "sub",
        And = "and",
        Or = "or",
        Xor = "xor",
        SMin = "min",
        SMax = "max",
        UMin = "umin",
        UMax = "umax",
        FAdd = "fadd",
        FSub = "fsub",
    }
}

impl AtomicOp {
    /// The operation that gives the new value from the old one and the operand; none for exchange.
    pub fn combiner(self) -> Option<BinaryOp> {
        Some(match self {
            Self::Exchange => return None,
            Self::Add => BinaryOp::Add,
            Self::Sub => BinaryOp::Sub,
            Self::And => BinaryOp::And,
            Self::Or => BinaryOp::Or,
            Self::Xor => BinaryOp::Xor,
            Self::SMin => BinaryOp::SMin,
            Self::SMax => BinaryOp::SMax,
            Self::UMin => BinaryOp::UMin,
            Self::UMax => BinaryOp::UMax,
            Self::FAdd => BinaryOp::FAdd,
            Self::FSub => BinaryOp::FSub,
        })
    }
}

/// A dimension of the grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Axis {
    /// The fastest-varying.
    X,
    /// The second.
    Y,
    /// The slowest-varying.
    Z,
}

impl Axis {
    /// The three axes, fastest first.
    pub const ALL: [Self; 3] = [Self::X, Self::Y, Self::Z];
}

/// A fact about the launch or the running thread. All are 32-bit but [`Query::BindingSize`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Query {
    /// The thread's position in its threadgroup.
    LocalId(Axis),
    /// The threadgroup's position in the grid.
    GroupId(Axis),
    /// The threadgroup's size, shrunken at the grid's edge.
    GroupSize(Axis),
    /// The threadgroup size that the launch asked for.
    DispatchGroupSize(Axis),
    /// The number of threadgroups.
    GroupCount(Axis),
    /// The number of threads.
    GridSize(Axis),
    /// The thread's linear index in the shrunken threadgroup, x fastest.
    LocalIndex,
    /// `LocalIndex` modulo 32.
    SimdLane,
    /// `LocalIndex` divided by 32.
    SimdIndex,
    /// The size in bytes of the binding with this position, as a 64-bit integer. Made by passes.
    BindingSize(u32),
}

/// LLVM's fast-math flags, without `nnan` and `ninf`: NaN and infinity are always respected.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FastMath(pub(crate) u8);

impl FastMath {
    /// Reassociation.
    pub const REASSOCIATE: Self = Self(1);
    /// Ignoring the sign of zero.
    const NO_SIGNED_ZEROS: Self = Self(2);
    /// Multiplying by a reciprocal instead of dividing.
    const RECIPROCAL: Self = Self(4);
    /// Fusing with a neighbouring operation.
    pub(crate) const CONTRACT: Self = Self(8);
    /// An approximate function.
    pub const APPROXIMATE: Self = Self(16);

    pub(crate) const SPELLINGS: [(Self, &str); 5] = [
        (Self::REASSOCIATE, "reassoc"),
        (Self::NO_SIGNED_ZEROS, "nsz"),
        (Self::RECIPROCAL, "arcp"),
        (Self::CONTRACT, "contract"),
        (Self::APPROXIMATE, "afn"),
    ];

    /// Whether all of `other` is allowed.
    pub fn allows(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// The flags that apply to a result of this type. A 16-bit float keeps only `contract`, since
    /// rewriting `a / b / c` as `a / (b * c)` would overflow for ordinary values.
    pub(crate) fn for_type(self, ty: Type) -> Self {
        match ty {
            Type::Float => self,
            Type::Half | Type::BFloat => Self(self.0 & Self::CONTRACT.0),
            _ => Self::default(),
        }
    }
}

/// How an instruction touches memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// The alignment that the source's types claim. It is a hint: the address may break it.
    pub align: u32,
    /// Whether the access is `volatile`.
    pub volatile: bool,
    /// Whether it is a relaxed atomic.
    pub atomic: bool,
}

impl Access {
    /// An ordinary access.
    pub const fn plain(align: u32) -> Self {
        Self {
            align,
            volatile: false,
            atomic: false,
        }
    }

    /// The same kind of access, `offset` bytes further on.
    #[must_use]
    pub fn at(self, offset: u64) -> Self {
        let align = 1 << (u64::from(self.align) | offset).trailing_zeros().min(31);
        Self { align, ..self }
    }

    /// Whether it may be merged, moved or repeated.
    #[inline]
    pub fn is_plain(self) -> bool {
        !self.volatile && !self.atomic
    }
}

/// What an instruction does. Its arguments are listed in brackets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// A constant with these bits. Like the next three, it belongs to no block and may be used
    /// anywhere.
    Const(u128),
    /// The address of a global.
    Global(Global),
    /// The address of this call's copy of a local.
    Local(Local),
    /// The address of a function. The module [passes](crate::passes) remove it.
    FunctionAddress(FunctionId),
    /// A parameter of a block; those of the first block are the function's.
    Param,

    /// `[x]`
    Unary(UnaryOp),
    /// `[left, right]`
    Binary(BinaryOp),
    /// `[a, b, c]`
    Ternary(TernaryOp),
    /// `[x]`
    Cast(CastOp),
    /// `[left, right]`
    IntCompare(IntPredicate),
    /// `[left, right]`
    FloatCompare(FloatPredicate),
    /// `[condition, if true, if false]`
    Select,
    /// `[pointer, 64-bit bytes]`: the pointer moved, still belonging to the same object.
    Offset,
    /// `[]`
    Query(Query),
    /// `[]`: whether the device has the native operations of [`UnaryOp`], and tensor cores.
    HasNativeMath,

    /// `[pointer]`
    Load(Access),
    /// `[pointer, value]`
    Store(Access),
    /// `[pointer, operand]`: gives the old value.
    Atomic(AtomicOp),
    /// `[pointer, expected, new]`: gives the old value, and never fails spuriously.
    CompareExchange,
    /// `[destination, source, 64-bit bytes]`: the two may overlap.
    Copy(Access),
    /// `[destination, byte, 64-bit bytes]`
    Fill(Access),
    /// `[]`: a sequentially consistent fence for the whole device.
    Fence,

    /// `[32-bit value, lane]`: the value of that lane, modulo 32.
    Shuffle,
    /// `[condition]`: a 32-bit mask of the active lanes where it holds.
    Ballot,
    /// `[value]`: combines the active lanes, pairing those 16, 8, 4, 2 and then 1 apart.
    Reduce(BinaryOp),
    /// `[a0, a1, b, c]`: one element of a product of 8 × 8 tiles, each spread over the lanes as
    /// [`tile`](crate::tile) says. Here `b` and `c` are the same one of a lane's two elements.
    TileProduct,
    /// `[x0, x1, which]`: one of a lane's two elements of a tile's transpose. Only where
    /// [`Op::HasNativeMath`] holds.
    TileTranspose,
    /// `[]`: waits for the threads of the threadgroup that have not returned.
    Barrier,
    /// `[]`: orders memory among the active lanes of the SIMD-group.
    SimdBarrier,
    /// `[flags]`: the `mem_flags` of the barrier that follows. Only the checker heeds them.
    BarrierFlags,
    /// `[arguments…]`
    Call(FunctionId),
    /// `[pointer, arguments…]`: the module [passes](crate::passes) remove it.
    CallIndirect,
    /// `[]`: records a fault, which the launch reports as it would a dropped write. The thread goes
    /// on.
    Trap(Trap),

    /// `[object, 64-bit offset, 64-bit size]`: records a dropped write. Made by passes, like the
    /// rest of these.
    Fault,
    /// `[]`: a convergence anchor. It does nothing, but the optimiser may neither duplicate it nor
    /// branch around it, so lanes still reconverge at its block.
    Anchor,
    /// `[]`: an [`Op::Barrier`] that barrier insertion added, and may remove after optimisation.
    TentativeBarrier,
    /// `[]`: the same for a [`Op::SimdBarrier`].
    TentativeSimdBarrier,
    /// `[pointer, object]`: the same pointer, with its provenance hidden from the optimiser.
    Opaque,
    /// `[condition]`: a uniform value that is true only if the condition holds in every lane that
    /// the back end runs together. It may be false regardless, so it can only choose a fast path.
    Unanimous,
}

impl Op {
    /// Whether it is a constant or an address, which belongs to no block.
    pub fn is_constant(self) -> bool {
        matches!(
            self,
            Self::Const(_) | Self::Global(_) | Self::Local(_) | Self::FunctionAddress(_)
        )
    }

    /// Whether its value depends only on its arguments and on which thread runs it.
    #[inline]
    pub fn is_pure(self) -> bool {
        matches!(
            self,
            Self::Unary(_)
                | Self::Binary(_)
                | Self::Ternary(_)
                | Self::Cast(_)
                | Self::IntCompare(_)
                | Self::FloatCompare(_)
                | Self::Select
                | Self::Offset
                | Self::Query(_)
                | Self::HasNativeMath
        )
    }

    /// Whether its first argument is the address of one scalar that it reads or writes.
    #[inline]
    pub fn is_access(self) -> bool {
        matches!(
            self,
            Self::Load(_) | Self::Store(_) | Self::Atomic(_) | Self::CompareExchange
        )
    }

    /// Whether it writes through its first argument.
    #[inline]
    pub fn writes_memory(self) -> bool {
        matches!(
            self,
            Self::Store(_)
                | Self::Atomic(_)
                | Self::CompareExchange
                | Self::Copy(_)
                | Self::Fill(_)
        )
    }

    /// Whether it makes other threads' writes visible.
    pub fn is_barrier(self) -> bool {
        matches!(
            self,
            Self::Barrier | Self::SimdBarrier | Self::TentativeBarrier | Self::TentativeSimdBarrier
        )
    }

    /// Whether it involves the other lanes of the SIMD-group.
    #[inline]
    pub fn is_simd(self) -> bool {
        matches!(
            self,
            Self::Shuffle
                | Self::Ballot
                | Self::Reduce(_)
                | Self::TileProduct
                | Self::TileTranspose
                | Self::SimdBarrier
        )
    }

    /// Whether it is convergent in LLVM's sense: its effect depends on which threads run it
    /// together.
    pub fn is_convergent(self) -> bool {
        self.is_simd() || self == Self::Barrier
    }

    /// Whether it must run even if nothing uses its value.
    pub fn has_effect(self) -> bool {
        match self {
            Self::Load(access) => !access.is_plain(),
            Self::Call(_) | Self::CallIndirect | Self::Trap(_) => true,
            Self::Fence | Self::Fault | Self::Anchor | Self::BarrierFlags => true,
            _ => self.is_barrier() || self.writes_memory(),
        }
    }
}
