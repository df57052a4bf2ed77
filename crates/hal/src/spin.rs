//! Busy waiting for as long as it is cheaper than sleeping.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{hint, thread};

/// About what a few wake-ups from sleep cost.
const BUDGET: Duration = Duration::from_micros(100);
/// The same where the spinning thread may be in the way of the one that it waits for.
const CONTENDED_BUDGET: Duration = Duration::from_micros(20);
/// A yield that lasts this long gave the core to a thread that kept it for a whole time slice.
const LOST_SLICE: Duration = Duration::from_millis(1);
/// How long cores count as contended after that.
const CONTENDED_MILLISECONDS: u64 = 1000;

static START: LazyLock<Instant> = LazyLock::new(Instant::now);
/// In milliseconds from [`START`].
static CONTENDED_UNTIL: AtomicU64 = AtomicU64::new(0);

/// Whether other threads lately kept a core from ours, as OpenMP's do while they spin. A thread
/// that sleeps is then run sooner than one that spins or yields.
pub fn are_cores_contended() -> bool {
    milliseconds() < CONTENDED_UNTIL.load(Relaxed)
}

fn milliseconds() -> u64 {
    START.elapsed().as_millis() as u64
}

/// A short time that one thread may spend spinning, counted from its first use.
#[derive(Default)]
pub struct Spin {
    deadline: Option<Instant>,
    may_yield: bool,
}

impl Spin {
    /// Whether the time is used up.
    pub fn is_over(&mut self) -> bool {
        self.is_over_at(Instant::now())
    }

    fn is_over_at(&mut self, now: Instant) -> bool {
        now >= *self.deadline.get_or_insert_with(|| {
            self.may_yield = !are_cores_contended();
            now + if self.may_yield {
                BUDGET
            } else {
                CONTENDED_BUDGET
            }
        })
    }

    /// Spins until `condition` holds or the time is used up, and tells whether it holds.
    pub fn until(&mut self, condition: impl Fn() -> bool) -> bool {
        loop {
            for _ in 0..64 {
                if condition() {
                    return true;
                }
                hint::spin_loop();
            }
            let now = Instant::now();
            if self.is_over_at(now) {
                return false;
            }
            // The thread that we wait for may need this core.
            if self.may_yield {
                thread::yield_now();
                if now.elapsed() > LOST_SLICE {
                    CONTENDED_UNTIL.store(milliseconds() + CONTENDED_MILLISECONDS, Relaxed);
                }
            }
        }
    }
}
