//! The kinds of fault, and the choice among them.

use std::str::FromStr;

/// A kind of fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Check {
    /// A read outside the object that its pointer came from.
    Reads,
    /// Such a write, one to read-only memory, or a trap.
    Writes,
    /// An address that breaks its type's alignment.
    Alignment,
    /// Accesses of two threads that nothing orders, at least one a write.
    Races,
    /// The use of a value that was never written.
    Uninitialised,
    /// Threads that wait at different barriers.
    Barriers,
    /// The use of a value from an inactive lane.
    Shuffles,
    /// Integer division by zero.
    Division,
    /// Accesses that only a barrier orders, whose flags leave out their memory.
    Flags,
    /// A false `assert`.
    Assertions,
    /// Bytes that are written through one parameter and used through another.
    Overlaps,
    /// Source that Apple's compiler refuses. It is found when the source is compiled.
    Strict,
    /// The first NaN.
    Nan,
    /// The first infinity that is computed from finite numbers.
    Infinity,
}

impl Check {
    const ALL: [Self; 14] = [
        Self::Reads,
        Self::Writes,
        Self::Alignment,
        Self::Races,
        Self::Uninitialised,
        Self::Barriers,
        Self::Shuffles,
        Self::Division,
        Self::Flags,
        Self::Assertions,
        Self::Overlaps,
        Self::Strict,
        Self::Nan,
        Self::Infinity,
    ];

    /// The name by which users switch it on and off.
    pub fn name(self) -> &'static str {
        match self {
            Self::Reads => "reads",
            Self::Writes => "writes",
            Self::Alignment => "alignment",
            Self::Races => "races",
            Self::Uninitialised => "uninitialised",
            Self::Barriers => "barriers",
            Self::Shuffles => "shuffles",
            Self::Division => "division",
            Self::Flags => "flags",
            Self::Assertions => "assertions",
            Self::Overlaps => "overlaps",
            Self::Strict => "strict",
            Self::Nan => "nan",
            Self::Infinity => "infinity",
        }
    }

    fn bit(self) -> u16 {
        1 << self as u16
    }
}

/// What to look for. By default that is everything but NaN and infinity, which a correct kernel may
/// produce.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checks(u16);

impl Checks {
    /// Whether `check` is switched on.
    #[inline]
    pub fn has(self, check: Check) -> bool {
        self.0 & check.bit() != 0
    }
}

impl Default for Checks {
    fn default() -> Self {
        Self(!(Check::Nan.bit() | Check::Infinity.bit()))
    }
}

/// A word that names no [`Check`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "there is no check {0:?}; expected names such as \"nan\" or \"no-races\", out of {names}",
    names = Check::ALL.map(Check::name).join(", ")
)]
pub struct UnknownCheck(String);

/// Reads changes to the default, such as `nan,no-reads`.
impl FromStr for Checks {
    type Err = UnknownCheck;

    fn from_str(text: &str) -> Result<Self, UnknownCheck> {
        let mut words = text.split([',', ' ']).filter(|word| !word.is_empty());
        words.try_fold(Self::default(), |Self(bits), word| {
            let negated = word.strip_prefix("no-");
            let is_named = |check: &Check| check.name() == negated.unwrap_or(word);
            match (Check::ALL.into_iter().find(is_named), negated) {
                (Some(check), Some(_)) => Ok(Self(bits & !check.bit())),
                (Some(check), None) => Ok(Self(bits | check.bit())),
                (None, _) => Err(UnknownCheck(word.to_owned())),
            }
        })
    }
}
