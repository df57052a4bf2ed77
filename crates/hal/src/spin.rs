//! Busy waiting for as long as it is cheaper than sleeping.

use std::time::{Duration, Instant};
use std::{hint, thread};

/// About what a few wake-ups from sleep cost.
const BUDGET: Duration = Duration::from_micros(100);

/// A short time that one thread may spend spinning, counted from its first use.
#[derive(Default)]
pub struct Spin {
    deadline: Option<Instant>,
}

impl Spin {
    /// Whether the time is used up.
    pub fn is_over(&mut self) -> bool {
        let now = Instant::now();
        now >= *self.deadline.get_or_insert(now + BUDGET)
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
            if self.is_over() {
                return false;
            }
            // The thread that we wait for may need this core.
            thread::yield_now();
        }
    }
}
