//! The reasons for which a thread cannot do what its code says.

use crate::{File, Location, PrimaryMap};

/// What an [`Op::Trap`](crate::Op::Trap) reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Trap {
    /// A call through a pointer that is not the address of a function of the call's type.
    BadFunctionPointer,
    /// A recursive call beyond the last copy that unrolling made.
    RecursionLimit {
        /// The number of copies.
        levels: u8,
        /// The recursive call. Like every location, it is left out of printed IR.
        call: Option<Location>,
    },
    /// The standard library was used against its rules.
    Misuse(Misuse),
}

/// A rule of the standard library that a thread broke. `detail/misuse.h` has a function for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs, reason = "each has its message")]
pub enum Misuse {
    TextureAtomicFormat,
    TensorScope,
    TensorDivergence,
    TensorIterator,
    TensorIndex,
    TensorSlice,
    ConvolutionGroups,
    Assertion,
}

impl Misuse {
    /// Each with its function's name after `__am_trap_`, and its message.
    pub(crate) const ALL: [(Self, &str, &str); 8] = [
        (
            Self::TextureAtomicFormat,
            "texture_atomic_format",
            "used an atomic function on a texture that is not r32uint, r32sint or, for ulong, rg32uint",
        ),
        (
            Self::TensorScope,
            "tensor_scope",
            "ran a tensor operation whose execution_simdgroups<N> does not fit the threadgroup, \
             which needs 32 N threads",
        ),
        (
            Self::TensorDivergence,
            "tensor_divergence",
            "ran a tensor operation without all 32 threads of a SIMD-group",
        ),
        (
            Self::TensorIterator,
            "tensor_iterator",
            "took a cooperative tensor for another whose layout is not compatible",
        ),
        (
            Self::TensorIndex,
            "tensor_index",
            "used [] with an index outside a tensor's extents",
        ),
        (
            Self::TensorSlice,
            "tensor_slice",
            "took a slice whose static extents reach beyond its tensor",
        ),
        (
            Self::ConvolutionGroups,
            "convolution_groups",
            "ran a convolution with groups, which is not supported",
        ),
        (Self::Assertion, "assertion", "finds this assertion false"),
    ];
}

impl Trap {
    /// Whether only the checker reports it, since the code goes on to do what it would on a Mac.
    pub fn is_for_checker(self) -> bool {
        matches!(
            self,
            Self::Misuse(Misuse::TensorIndex | Misuse::TensorSlice | Misuse::Assertion)
        )
    }

    /// What the thread did, as the rest of a sentence that starts with "thread 3" or "kernel `k`".
    pub fn message(self, files: &PrimaryMap<File, String>) -> String {
        match self {
            Self::BadFunctionPointer => "called a null or stray function pointer".to_owned(),
            Self::RecursionLimit { levels, call } => {
                let place = call.map(|call| format!(" at {}:{}", files[call.file], call.line));
                let place = place.unwrap_or_default();
                format!("went deeper than the {levels} levels of recursion that fit{place}")
            }
            Self::Misuse(misuse) => Misuse::ALL[misuse as usize].2.to_owned(),
        }
    }
}
