//! The GPU that PTX is generated for.

/// A family of NVIDIA GPUs. Its PTX also runs on every later family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Target(u32);

impl Target {
    /// Every target, oldest first.
    pub const ALL: [Self; 5] = [Self(75), Self(80), Self(86), Self(89), Self(90)];

    /// The oldest driver that takes our PTX, as `cuDriverGetVersion` counts.
    pub const OLDEST_DRIVER: i32 = 12_000;

    /// The best target for a GPU of this compute capability, unless it is too old.
    pub fn for_capability(major: u32, minor: u32) -> Option<Self> {
        let capability = major * 10 + minor;
        Self::ALL.into_iter().rfind(|target| target.0 <= capability)
    }

    /// NVIDIA's name for it, such as `sm_90`.
    pub fn name(self) -> String {
        format!("sm_{}", self.0)
    }

    /// Whether its tensor cores take bfloat and TensorFloat-32 as well as half.
    pub(super) fn multiplies_bfloat(self) -> bool {
        self.0 >= 80
    }

    /// Whether a launch may start before the one ahead of it has ended, and then waits for that.
    pub fn starts_early(self) -> bool {
        self.0 >= 90
    }

    /// Whether a load can bring 256 bytes into the L2 cache.
    pub(super) fn fetches_ahead(self) -> bool {
        self.0 >= 80
    }

    /// Whether one instruction reduces integers across a warp.
    pub(super) fn has_redux(self) -> bool {
        self.0 >= 80
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_gets_the_newest_target_that_it_runs() {
        let name = |major, minor| Target::for_capability(major, minor).map(Target::name);
        assert_eq!(name(7, 0), None);
        assert_eq!(name(7, 5).unwrap(), "sm_75");
        assert_eq!(name(8, 7).unwrap(), "sm_86");
        assert_eq!(name(12, 0).unwrap(), "sm_90");
    }
}
