//! Lets the host language end a long wait, with no signal handler of ours.

use std::sync::OnceLock;
use std::time::Duration;

/// How often a waiting thread asks.
pub const INTERVAL: Duration = Duration::from_millis(50);

static CHECK: OnceLock<fn() -> bool> = OnceLock::new();

/// Gives the function that tells whether the calling thread should give up its wait. It is called
/// with none of the scheduler's locks held, so it may run the host's signal handlers. Only the
/// first call counts.
pub fn set_check(check: fn() -> bool) {
    CHECK.get_or_init(|| check);
}

/// Whether this thread should give up its wait.
pub fn is_requested() -> bool {
    CHECK.get().is_some_and(|check| check())
}
