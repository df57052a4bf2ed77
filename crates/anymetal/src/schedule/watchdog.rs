//! The thread that enforces time-outs. It starts with the first launch that has one.

use std::mem;
use std::sync::Arc;
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use super::cancellation::CancellationToken;
use super::lock::{ForkRecovery, Guarded, Lock};
use super::spawn::spawn;
use crate::Result;

struct Watchdog {
    thread: Option<Thread>,
    deadlines: Vec<(Instant, Arc<CancellationToken>)>,
    /// When the thread next wakes by itself. A later deadline need not wake it.
    alarm: Option<Instant>,
}

impl Watchdog {
    const NONE: Self = Self {
        thread: None,
        deadlines: Vec::new(),
        alarm: None,
    };
}

impl ForkRecovery for Watchdog {
    fn recover_from_fork(&mut self) {
        mem::forget(mem::replace(self, Self::NONE));
    }
}

static WATCHDOG: Guarded<Watchdog> = Guarded::new(Watchdog::NONE);

/// Starts the thread, so that [`watch`] cannot fail.
pub(super) fn start_thread(lock: &mut Lock) -> Result<()> {
    let watchdog = WATCHDOG.get(lock);
    if watchdog.thread.is_none() {
        watchdog.thread = Some(spawn("anymetal-timeouts", serve)?);
    }
    Ok(())
}

/// Cancels `token` once `timeout` has passed.
pub(super) fn watch(lock: &mut Lock, token: &Arc<CancellationToken>, timeout: Duration) {
    let Some(deadline) = Instant::now().checked_add(timeout) else {
        return;
    };
    let watchdog = WATCHDOG.get(lock);
    watchdog.deadlines.push((deadline, Arc::clone(token)));
    if watchdog.alarm.is_none_or(|alarm| deadline < alarm) {
        watchdog.alarm = Some(deadline);
        watchdog.thread.iter().for_each(Thread::unpark);
    }
}

/// Undoes [`watch`].
pub(super) fn unwatch(lock: &mut Lock, token: &Arc<CancellationToken>) {
    let deadlines = &mut WATCHDOG.get(lock).deadlines;
    deadlines.retain(|(_, watched)| !Arc::ptr_eq(watched, token));
}

fn serve() {
    loop {
        let (mut lock, now) = (Lock::take(), Instant::now());
        let Watchdog {
            deadlines, alarm, ..
        } = WATCHDOG.get(&mut lock);
        let due: Vec<_> = deadlines
            .extract_if(.., |(deadline, _)| *deadline <= now)
            .collect();
        let times = deadlines.iter().map(|(deadline, _)| *deadline);
        *alarm = times.chain(alarm.filter(|alarm| *alarm > now)).min();
        let alarm = *alarm;
        for (_, token) in due {
            token.time_out(&mut lock);
        }
        drop(lock);
        match alarm {
            Some(alarm) => thread::park_timeout(alarm - now),
            None => thread::park(),
        }
    }
}
