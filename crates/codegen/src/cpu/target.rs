//! The processor that code is generated for.

use anymetal_ir::Unsupported;

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Isa {
    /// x86-64-v2.
    Sse4,
    /// x86-64-v3.
    Avx2,
    /// x86-64-v4.
    Avx512,
    /// AArch64.
    Neon,
}

impl Isa {
    /// Every instruction set.
    pub const ALL: [Self; 4] = [Self::Sse4, Self::Avx2, Self::Avx512, Self::Neon];

    /// The name by which users choose it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sse4 => "x86-64-v2",
            Self::Avx2 => "x86-64-v3",
            Self::Avx512 => "x86-64-v4",
            Self::Neon => "aarch64",
        }
    }

    /// The 32-bit lanes of the vectors that we write.
    pub(super) fn vector_lanes(self) -> u32 {
        if self == Self::Avx512 { 16 } else { 8 }
    }

    /// How many such vectors the registers hold.
    pub(super) fn vector_registers(self) -> u32 {
        match self {
            Self::Sse4 => 8,
            Self::Avx2 | Self::Neon => 16,
            Self::Avx512 => 32,
        }
    }

    pub(super) fn triple(self) -> &'static str {
        match self {
            Self::Neon => "--target=aarch64-unknown-linux-gnu",
            _ => "--target=x86_64-unknown-linux-gnu",
        }
    }

    /// The attributes of a function for it, in LLVM text. Where one thread runs at a time, LLVM
    /// must not vectorise its loops with gathers, which are slower than the scalar loads.
    pub(super) fn attributes(self, lanes: u32) -> String {
        let gathers = match lanes {
            1 => r#""target-features"="-fast-gather,+prefer-no-gather""#,
            _ => r#""target-features"="+fast-gather""#,
        };
        match self {
            Self::Sse4 => r#""target-cpu"="x86-64-v2""#.to_owned(),
            Self::Avx2 => format!(r#""target-cpu"="x86-64-v3" {gathers}"#),
            Self::Avx512 => format!(
                r#""target-cpu"="x86-64-v4" "prefer-vector-width"="512" "min-legal-vector-width"="512" {gathers}"#
            ),
            Self::Neon => r#""target-features"="+neon,-outline-atomics""#.to_owned(),
        }
    }

    /// Whether this machine can run it.
    pub fn is_available(self) -> bool {
        #[cfg(target_arch = "x86_64")]
        {
            macro_rules! has {
                ($($feature:tt)*) => { $(is_x86_feature_detected!($feature))&&* };
            }
            match self {
                Self::Sse4 => has!("sse4.2" "popcnt" "ssse3"),
                Self::Avx2 => has!("avx2" "fma" "f16c" "bmi1" "bmi2" "lzcnt" "movbe"),
                Self::Avx512 => {
                    Self::Avx2.is_available()
                        && has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl")
                }
                Self::Neon => false,
            }
        }
        #[cfg(not(target_arch = "x86_64"))]
        {
            self == Self::Neon && cfg!(target_arch = "aarch64")
        }
    }
}

/// The processor that code is generated for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The instruction set.
    pub isa: Isa,
    /// How many threads run in lockstep, or `None` to choose for each kernel. It is rounded up to a
    /// power of two, and to what the kernel needs: 32 if its lanes talk to each other.
    pub lanes: Option<u32>,
}

impl Target {
    /// The best that this machine can run.
    pub fn host() -> Result<Self, Unsupported> {
        let isa = Isa::ALL.into_iter().rfind(|isa| isa.is_available());
        let isa = isa.ok_or_else(|| Unsupported::new("a processor without SSE4.2 or NEON"))?;
        Ok(Self { isa, lanes: None })
    }
}
