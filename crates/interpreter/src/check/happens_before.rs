//! The happens-before relation, with epochs in place of vector clocks.
//!
//! Threadgroups run one after another, and each has a logical clock that ticks at every
//! synchronisation. So a few scalar times say what happens before a thread's next access. That is
//! exact for barriers. For fences it may order too much, and so miss a race: a thread that acquires
//! one release counts as after everything that was fenced earlier, even if that was published
//! through another atomic.
//!
//! Any barrier orders earlier reads, since they are over when the thread arrives. It orders an
//! earlier write only if its flags name that kind of memory.

use rustc_hash::FxHashMap;

use crate::Space;
use crate::lanes::{Mask, WIDTH};
use crate::program::StepIndex;

/// A reading of a threadgroup's clock. Accesses come at 1 or later.
type Time = u32;

/// A set of Metal's `mem_flags`.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct MemoryFlags(u8);

impl MemoryFlags {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(7);
    const DEVICE: Self = Self(1);
    const THREADGROUP: Self = Self(2);
    const TEXTURE: Self = Self(4);

    pub fn from_bits(bits: u64) -> Self {
        Self(bits as u8 & Self::ALL.0)
    }

    /// Those of which a barrier needs one, to order writes to this memory.
    #[inline]
    pub fn needed_for(space: Space) -> Self {
        match space {
            Space::Threadgroup => Self::THREADGROUP,
            Space::Texture => Self::TEXTURE,
            Space::Indirect => Self::DEVICE.or(Self::TEXTURE),
            _ => Self::DEVICE,
        }
    }

    pub fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The name of the first.
    pub fn name(self) -> &'static str {
        match self {
            Self::THREADGROUP => "mem_threadgroup",
            Self::TEXTURE => "mem_texture",
            _ => "mem_device",
        }
    }
}

/// For each set of flags, the time of the last barrier that had one of them. Any barrier will do
/// for the empty set.
#[derive(Clone, Copy, Default)]
struct BarrierTimes {
    times: [Time; 8],
    last_site: StepIndex,
}

impl BarrierTimes {
    #[inline]
    fn of(&self, needed: MemoryFlags) -> Time {
        self.times[usize::from(needed.0 & MemoryFlags::ALL.0)]
    }

    fn add(&mut self, time: Time, flags: MemoryFlags, site: StepIndex) {
        self.last_site = site;
        for (needed, last) in (0..).zip(&mut self.times) {
            if needed == 0 || needed & flags.0 != 0 {
                *last = time;
            }
        }
    }
}

/// A threadgroup and a time on its clock. Epochs are totally ordered.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Epoch {
    group: u32,
    time: Time,
}

/// What an access does.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum AccessKind {
    #[default]
    Read,
    Write,
}

/// How an access is qualified.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Qualifier {
    #[default]
    Plain,
    Volatile,
    Atomic,
}

/// Accesses by some lanes of one SIMD-group that are otherwise equal. With no lanes it is empty.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct AccessRecord {
    pub lanes: u32,
    /// The threadgroup, counted in the order in which they run.
    pub group: u32,
    pub time: Time,
    pub site: StepIndex,
    pub simd: u8,
    pub kind: AccessKind,
    pub qualifier: Qualifier,
    /// A barrier needs one of these to order it, if there are any.
    pub needed_flags: MemoryFlags,
}

impl AccessRecord {
    /// The index in its threadgroup of the lowest of its threads.
    #[inline]
    pub fn thread(&self) -> u32 {
        u32::from(self.simd) * WIDTH as u32 + self.lanes.trailing_zeros()
    }

    /// Whether the two differ only in their lanes.
    #[inline]
    pub fn differs_only_in_lanes(&self, other: &Self) -> bool {
        (self.group, self.time, self.simd, self.site)
            == (other.group, other.time, other.simd, other.site)
            && (self.kind, self.qualifier) == (other.kind, other.qualifier)
    }
}

/// What happens before one thread's next access. It stands in for a vector clock.
#[derive(Clone, Copy, Default)]
struct ThreadClock {
    /// The accesses of its SIMD-group up to these times.
    simd_barriers: BarrierTimes,
    /// The reads of its SIMD-group up to this time.
    simd_reads: Time,
    /// The latest release that it has read through an atomic.
    observed: Epoch,
    /// The latest release that it has acquired, by a fence after observing it.
    acquired: Epoch,
}

/// The clock of the running threadgroup, and those of its threads.
#[derive(Default)]
pub(super) struct HappensBefore {
    now: Epoch,
    barriers: BarrierTimes,
    last_fence: Option<Epoch>,
    threads: Vec<ThreadClock>,
    /// By threadgroup, the time up to which a fence has followed all its accesses.
    fenced_groups: FxHashMap<u32, Time>,
    /// The same for single threads, by threadgroup and SIMD-group.
    fenced_lanes: FxHashMap<(u32, u8), [Time; WIDTH]>,
}

impl HappensBefore {
    pub fn start_threadgroup(&mut self, thread_count: u32) {
        let is_first = self.threads.is_empty();
        self.now = Epoch {
            group: self.now.group.wrapping_add(u32::from(!is_first)),
            time: 1,
        };
        (self.barriers, self.last_fence) = Default::default();
        self.threads.clear();
        let count = (thread_count as usize).next_multiple_of(WIDTH);
        self.threads.resize(count, ThreadClock::default());
    }

    /// The number of the running threadgroup.
    pub fn group(&self) -> u32 {
        self.now.group
    }

    /// An access that happens now.
    #[inline]
    pub fn record(
        &self,
        thread: u32,
        site: StepIndex,
        kind: AccessKind,
        qualifier: Qualifier,
        space: Space,
    ) -> AccessRecord {
        AccessRecord {
            lanes: 1 << (thread as usize % WIDTH),
            group: self.now.group,
            time: self.now.time,
            site,
            simd: (thread as usize / WIDTH) as u8,
            kind,
            qualifier,
            needed_flags: match kind {
                AccessKind::Read => MemoryFlags::NONE,
                AccessKind::Write => MemoryFlags::needed_for(space),
            },
        }
    }

    /// Advances the clock, and returns the time of the accesses so far. Once it saturates, no more
    /// races are found.
    fn tick(&mut self) -> Time {
        let past = self.now.time;
        self.now.time = past.saturating_add(1);
        past
    }

    pub fn barrier(&mut self, flags: MemoryFlags, site: StepIndex) {
        let past = self.tick();
        self.barriers.add(past, flags, site);
        if !self.fenced_groups.is_empty() {
            join_clocks(&mut self.threads, 0..usize::MAX);
        }
    }

    pub fn simd_barrier(
        &mut self,
        first_thread: u32,
        lanes: Mask,
        flags: MemoryFlags,
        site: StepIndex,
    ) {
        let past = self.tick();
        let threads = &mut self.threads[first_thread as usize..][..WIDTH];
        for lane in lanes {
            threads[lane].simd_barriers.add(past, flags, site);
            threads[lane].simd_reads = past;
        }
        join_clocks(threads, lanes);
    }

    /// A SIMD-group function. It needs the values that its lanes have loaded, so it orders their
    /// earlier reads, but not their writes.
    pub fn exchange(&mut self, first_thread: u32, lanes: Mask) {
        let past = self.tick();
        let threads = &mut self.threads[first_thread as usize..][..WIDTH];
        lanes.for_each(|lane| threads[lane].simd_reads = past);
        if !self.fenced_groups.is_empty() {
            join_clocks(threads, lanes);
        }
    }

    pub fn fence(&mut self, first_thread: u32, lanes: Mask) {
        let fence = self.now;
        self.tick();
        self.last_fence = Some(fence);
        let last_barrier = self.barriers.of(MemoryFlags::NONE);
        self.fenced_groups.insert(fence.group, last_barrier);
        let simd = (first_thread as usize / WIDTH) as u8;
        let fenced = self.fenced_lanes.entry((fence.group, simd)).or_default();
        let mut waited_for = 0;
        for lane in lanes {
            let thread = &mut self.threads[first_thread as usize + lane];
            thread.acquired = thread.acquired.max(thread.observed);
            waited_for = thread.simd_barriers.of(MemoryFlags::NONE).max(waited_for);
            fenced[lane] = fence.time;
        }
        for time in fenced {
            *time = waited_for.max(*time);
        }
    }

    /// What an atomic write would release now.
    pub fn release(&self) -> Option<Epoch> {
        self.last_fence
    }

    /// A thread reads an atomic through which `release` was made.
    pub fn observe(&mut self, thread: u32, release: Epoch) {
        let observed = &mut self.threads[thread as usize].observed;
        *observed = release.max(*observed);
    }

    /// The lanes of an earlier record that do not happen before `access`, which happens now.
    #[inline(always)]
    pub fn unordered(&self, earlier: &AccessRecord, access: &AccessRecord) -> u32 {
        let same_group = earlier.group == access.group;
        if earlier.lanes == 0
            || same_group && earlier.time <= self.barriers.of(earlier.needed_flags)
        {
            return 0;
        }
        let thread = &self.threads[access.thread() as usize];
        let mut lanes = earlier.lanes;
        if same_group && earlier.simd == access.simd {
            let waited_for = match earlier.kind {
                AccessKind::Read => thread.simd_reads,
                AccessKind::Write => thread.simd_barriers.of(earlier.needed_flags),
            };
            let in_lockstep = [earlier.qualifier, access.qualifier] == [Qualifier::Volatile; 2];
            if earlier.time <= waited_for || in_lockstep {
                return 0;
            }
            lanes &= !access.lanes;
        }
        let epoch = Epoch {
            group: earlier.group,
            time: earlier.time,
        };
        // A fence makes up for a barrier's missing flags.
        if lanes != 0
            && (epoch <= thread.acquired || self.barrier_between(earlier, access).is_some())
        {
            lanes &= !self.fenced(earlier);
        }
        lanes
    }

    /// The site of the last barrier, with any flags, that both have passed since `earlier`.
    #[inline]
    pub fn barrier_between(
        &self,
        earlier: &AccessRecord,
        access: &AccessRecord,
    ) -> Option<StepIndex> {
        let follows = |barriers: &BarrierTimes| {
            (earlier.time <= barriers.of(MemoryFlags::NONE)).then_some(barriers.last_site)
        };
        let in_simd_group = || {
            follows(&self.threads[access.thread() as usize].simd_barriers)
                .filter(|_| earlier.simd == access.simd)
        };
        (earlier.group == access.group)
            .then(|| follows(&self.barriers).or_else(in_simd_group))
            .flatten()
    }

    /// The lanes of a record that a fence has followed.
    #[cold]
    fn fenced(&self, record: &AccessRecord) -> u32 {
        let follows = |&fence: &Time| record.time <= fence;
        if self.fenced_groups.get(&record.group).is_some_and(follows) {
            return u32::MAX;
        }
        let Some(times) = self.fenced_lanes.get(&(record.group, record.simd)) else {
            return 0;
        };
        Mask(record.lanes).filtered(|lane| follows(&times[lane])).0
    }
}

/// Gives some threads the latest releases that any of them has observed and acquired.
fn join_clocks(threads: &mut [ThreadClock], chosen: impl Iterator<Item = usize> + Clone) {
    let chosen = chosen.take(threads.len());
    let (mut observed, mut acquired) = <(Epoch, Epoch)>::default();
    for index in chosen.clone() {
        observed = observed.max(threads[index].observed);
        acquired = acquired.max(threads[index].acquired);
    }
    for index in chosen {
        (threads[index].observed, threads[index].acquired) = (observed, acquired);
    }
}
