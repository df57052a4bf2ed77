//! Records when compiles, transfers and commands take place, for `anymetal.profile`.
//!
//! While nothing is being recorded, a span costs one atomic load.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// An interval of work on one thread.
#[derive(Clone, Debug)]
pub struct Span {
    /// "compile", "transfer" or "launch".
    pub category: &'static str,
    /// What it was.
    pub name: String,
    /// The time since recording began.
    pub start: Duration,
    /// How long it took.
    pub length: Duration,
    /// A number for the thread that it happened on.
    pub thread: u32,
}

static IS_ON: AtomicBool = AtomicBool::new(false);

/// When recording began, and the spans since then.
type Recording = Option<(Instant, Vec<Span>)>;

fn recording() -> MutexGuard<'static, Recording> {
    static RECORDING: Mutex<Recording> = Mutex::new(None);
    RECORDING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Begins to record, and returns false if a recording is already under way.
#[must_use]
pub fn begin() -> bool {
    let mut recording = recording();
    recording.get_or_insert_with(|| (Instant::now(), Vec::new()));
    !IS_ON.swap(true, Relaxed)
}

/// Whether a recording is under way.
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// Stops recording, and returns the spans that have ended.
pub fn end() -> Vec<Span> {
    let mut recording = recording();
    IS_ON.store(false, Relaxed);
    recording.take().map(|(_, spans)| spans).unwrap_or_default()
}

/// Runs `work`, and records it as a span if a recording is under way.
pub fn span<T>(
    category: &'static str,
    name: impl FnOnce() -> String,
    work: impl FnOnce() -> T,
) -> T {
    static THREADS: AtomicU32 = AtomicU32::new(0);
    thread_local!(static THREAD: u32 = THREADS.fetch_add(1, Relaxed) + 1);

    let start = is_on().then(Instant::now);
    let result = work();
    if let Some(start) = start
        && let Some((origin, spans)) = &mut *recording()
    {
        spans.push(Span {
            length: start.elapsed(),
            category,
            name: name(),
            start: start.saturating_duration_since(*origin),
            thread: THREAD.with(|&number| number),
        });
    }
    result
}
