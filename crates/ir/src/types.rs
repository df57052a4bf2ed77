//! The types of values.

use std::fmt;

/// The type of a value. `Display` gives LLVM's spelling.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// The type of an instruction that gives no value.
    Void,
    /// An integer of 1 to 128 bits. Only the optimiser makes widths that C++ lacks.
    Int(u8),
    /// IEEE binary16.
    Half,
    /// The upper half of a `Float`.
    BFloat,
    /// IEEE binary32.
    Float,
    /// A 64-bit address in any address space.
    Ptr,
}

impl Type {
    /// A boolean.
    pub const BOOL: Self = Self::Int(1);
    /// An 8-bit integer.
    pub const I8: Self = Self::Int(8);
    /// A 16-bit integer.
    pub const I16: Self = Self::Int(16);
    /// A 32-bit integer.
    pub const I32: Self = Self::Int(32);
    /// A 64-bit integer.
    pub const I64: Self = Self::Int(64);

    /// The width in bits.
    #[inline]
    pub fn bits(self) -> u32 {
        match self {
            Self::Void => 0,
            Self::Int(bits) => bits.into(),
            Self::Half | Self::BFloat => 16,
            Self::Float => 32,
            Self::Ptr => 64,
        }
    }

    /// The bytes that a load or store of this type touches.
    #[inline]
    pub fn bytes(self) -> u64 {
        self.bits().div_ceil(8).into()
    }

    /// The integer type of the same width.
    pub fn as_int(self) -> Self {
        Self::Int(self.bits() as u8)
    }

    /// The integer type that fills `bytes` bytes, at most 16.
    pub fn int_of_bytes(bytes: u64) -> Self {
        Self::Int((bytes * 8) as u8)
    }

    /// Whether this is an integer type.
    pub fn is_int(self) -> bool {
        matches!(self, Self::Int(_))
    }

    /// Whether this is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Self::Half | Self::BFloat | Self::Float)
    }

    /// Ones in every bit of the type, up to 64 of them.
    #[inline]
    pub fn mask(self) -> u64 {
        match self.bits() {
            64.. => u64::MAX,
            bits => (1 << bits) - 1,
        }
    }

    /// The highest bit of a type of at most 64 bits.
    #[inline]
    pub fn sign_bit(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// The value of `bits`, an integer of at most 64 bits, read as signed.
    #[inline]
    pub fn signed(self, bits: u64) -> i64 {
        let unused = 64 - self.bits().clamp(1, 64);
        ((bits << unused) as i64) >> unused
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => f.write_str("void"),
            Self::Int(bits) => write!(f, "i{bits}"),
            Self::Half => f.write_str("half"),
            Self::BFloat => f.write_str("bfloat"),
            Self::Float => f.write_str("float"),
            Self::Ptr => f.write_str("ptr"),
        }
    }
}
