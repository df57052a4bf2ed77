//! Fork detection. A forked child inherits its parent's state but none of its threads, so state
//! that depends on threads remembers the [`generation`] in which it was made.

use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};

static GENERATION: AtomicU64 = AtomicU64::new(0);

/// A number that changes in the child of every `fork` since the first call.
pub fn generation() -> u64 {
    static WATCH: Once = Once::new();
    extern "C" fn advance() {
        GENERATION.fetch_add(1, Ordering::Relaxed);
    }
    // SAFETY: the handler only touches an atomic, which is safe after a fork.
    WATCH.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(advance)) });
    GENERATION.load(Ordering::Relaxed)
}
