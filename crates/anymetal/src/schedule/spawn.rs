//! Starts the scheduler's threads.

use std::thread::{self, Thread};

use crate::{Error, Result};

/// The thread gets a main thread's stack, since it may run users' code.
pub(super) fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> Result<Thread> {
    match thread::Builder::new()
        .name(name.to_owned())
        .stack_size(8 << 20)
        .spawn(|| {
            #[cfg(target_os = "linux")]
            ask_for_short_slices();
            body();
        }) {
        Ok(handle) => Ok(handle.thread().clone()),
        Err(error) => Err(Error::device(format!("cannot start a thread: {error}"))),
    }
}

/// From Linux 6.12 on, a thread with a short time slice runs as soon as it wakes, even on a busy
/// core. It gets no greater share of the time.
#[cfg(target_os = "linux")]
fn ask_for_short_slices() {
    const NANOSECONDS: u64 = 100_000;
    // SAFETY: the attributes are plain integers, and both calls are given their size.
    unsafe {
        let mut attributes: libc::sched_attr = std::mem::zeroed();
        let size = size_of_val(&attributes);
        if libc::syscall(libc::SYS_sched_getattr, 0, &raw mut attributes, size, 0) == 0
            && attributes.sched_policy == libc::SCHED_OTHER as u32
        {
            attributes.sched_runtime = NANOSECONDS;
            libc::syscall(libc::SYS_sched_setattr, 0, &raw const attributes, 0);
        }
    }
}
