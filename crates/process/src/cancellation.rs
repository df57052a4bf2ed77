//! Lets the host language cancel a long wait, as on Ctrl-C.
//!
//! Signals belong to the host, so it installs a hook, and a thread that waits for the compiler or
//! for a device polls that hook.

use std::sync::OnceLock;
use std::time::Duration;

/// How often a waiting thread calls [`is_requested`].
pub const POLL_INTERVAL: Duration = Duration::from_millis(50);

static HOOK: OnceLock<fn() -> bool> = OnceLock::new();

/// Installs the function that tells whether the calling thread should give up its wait. It is
/// called with none of the scheduler's locks held, so it may run the host's signal handlers. Only
/// the first call counts.
pub fn set_hook(hook: fn() -> bool) {
    HOOK.get_or_init(|| hook);
}

/// Whether this thread should give up its wait.
pub fn is_requested() -> bool {
    HOOK.get().is_some_and(|hook| hook())
}
