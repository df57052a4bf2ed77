//! Records when compiles, transfers and commands take place, for `anymetal.profile`.
//!
//! While nothing is being recorded, a span costs one atomic load.

use std::fmt::{self, Write};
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
    /// What else is known of it.
    pub details: Detail,
}

/// A fact about a [`Span`]. `Display` gives it as JSON, on one line.
#[derive(Clone, Debug)]
pub enum Detail {
    /// A count.
    Count(u64),
    /// A time, shown in seconds.
    Time(Duration),
    /// An extent along three axes.
    Size([u32; 3]),
    /// Several facts, by name.
    Named(Vec<(String, Detail)>),
}

impl Detail {
    /// These facts, by name.
    pub fn named<'a>(facts: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        let owned = |(name, fact): (&str, _)| (name.to_owned(), fact);
        Self::Named(facts.into_iter().map(owned).collect())
    }
}

impl fmt::Display for Detail {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => write!(formatter, "{count}"),
            Self::Time(time) => write!(formatter, "{:?}", time.as_secs_f64()),
            Self::Size(size) => write!(formatter, "{size:?}"),
            Self::Named(facts) => {
                formatter.write_char('{')?;
                for (position, (name, fact)) in facts.iter().enumerate() {
                    formatter.write_str(if position == 0 { "\"" } else { ", \"" })?;
                    for letter in name.chars() {
                        match letter {
                            '\0'..' ' | '"' | '\\' => write!(formatter, "\\u{:04x}", letter as u8)?,
                            _ => formatter.write_char(letter)?,
                        }
                    }
                    write!(formatter, "\": {fact}")?;
                }
                formatter.write_char('}')
            }
        }
    }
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
    detailed_span(category, |_| (name(), Detail::named([])), work)
}

/// As [`span`], where `describe` makes the name and the details from the work's result.
pub fn detailed_span<T>(
    category: &'static str,
    describe: impl FnOnce(&T) -> (String, Detail),
    work: impl FnOnce() -> T,
) -> T {
    static THREADS: AtomicU32 = AtomicU32::new(0);
    thread_local!(static THREAD: u32 = THREADS.fetch_add(1, Relaxed) + 1);

    let start = is_on().then(Instant::now);
    let result = work();
    if let Some(start) = start
        && let Some((origin, spans)) = &mut *recording()
    {
        let length = start.elapsed();
        let (name, details) = describe(&result);
        spans.push(Span {
            length,
            category,
            name,
            details,
            start: start.saturating_duration_since(*origin),
            thread: THREAD.with(|&number| number),
        });
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn details_are_json_whatever_their_names_hold() {
        let inner = Detail::named([("é\"\\\n", Detail::Count(4))]);
        let time = Detail::Time(Duration::from_millis(1500));
        let all = Detail::named([("a", inner), ("b", Detail::Size([1, 2, 3])), ("c", time)]);
        let json = r#"{"a": {"é\u0022\u005c\u000a": 4}, "b": [1, 2, 3], "c": 1.5}"#;
        assert_eq!(all.to_string(), json);
    }
}
