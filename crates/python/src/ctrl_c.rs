//! Notices Ctrl-C while the main thread itself runs a kernel, and so cannot ask Python.
//!
//! Python's handler writes each signal's number to its wake-up descriptor. For the length of the
//! launch that is a socket which a thread of ours watches; what arrives is passed on afterwards to
//! whoever had the descriptor before, such as asyncio.

use std::cell::Cell;
use std::io::{self, Read};
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{mem, thread};

use anymetal::internal::{self, cancellation};
use pyo3::prelude::*;

use crate::error::without_gil;
use crate::signals::is_main_thread;

struct Watcher {
    reader: UnixStream,
    writer: UnixStream,
    state: Mutex<State>,
    fork_generation: u64,
    set_wakeup_fd: Py<PyAny>,
    getsignal: Py<PyAny>,
    default_handler: Py<PyAny>,
}

#[derive(Default)]
struct State {
    /// How many presses of Ctrl-C stop the launch, while there is one.
    presses_needed: Option<usize>,
    signals: Vec<u8>,
}

thread_local! {
    static WATCHER: Cell<Option<&'static Watcher>> = const { Cell::new(None) };
}

/// As [`without_gil`], for work that may run a long kernel on this thread.
pub(crate) fn interruptible(
    py: Python<'_>,
    work: impl FnOnce() -> anymetal::Result<()> + Send,
) -> PyResult<()> {
    if !is_main_thread() {
        return without_gil(py, work);
    }
    let watcher = Watcher::get(py)?;
    let set_wakeup_fd = |descriptor: RawFd| watcher.set_wakeup_fd.bind(py).call1((descriptor,));
    // A program with its own handler may want to finish its current launch, so that takes a second
    // Ctrl-C to interrupt.
    let handler = watcher.getsignal.bind(py).call1((libc::SIGINT,))?;
    let presses_needed = if handler.is(&watcher.default_handler) {
        1
    } else {
        2
    };
    watcher.state().forget_idle_signals();
    let previous: RawFd = set_wakeup_fd(watcher.writer.as_raw_fd())?.extract()?;
    // A signal handler may launch too.
    let outer = watcher.state().presses_needed.replace(presses_needed);

    let outcome = py.check_signals().and_then(|()| without_gil(py, work));

    // The earlier descriptor can be refused only if its owner has closed it.
    let is_restored = set_wakeup_fd(previous).is_ok();
    if !is_restored {
        set_wakeup_fd(-1)?;
    }
    watcher.state().presses_needed = outer;
    let outcome = py.check_signals().and(outcome);
    let is_passed_on = is_restored && previous >= 0;
    let signals = {
        let mut state = watcher.state();
        if outcome.is_err() || is_passed_on {
            watcher.receive(&mut state);
        }
        mem::take(&mut state.signals)
    };
    if is_passed_on && !signals.is_empty() {
        // SAFETY: the bytes are live. As in Python's own handler, a full descriptor loses them.
        unsafe { libc::write(previous, signals.as_ptr().cast(), signals.len()) };
    }
    outcome
}

impl State {
    fn forget_idle_signals(&mut self) {
        if self.presses_needed.is_none() {
            self.signals.clear();
        }
    }
}

impl Watcher {
    /// This process's watcher. A forked child gets a new one.
    fn get(py: Python<'_>) -> PyResult<&'static Self> {
        let fork_generation = internal::fork_generation();
        let known = WATCHER.get();
        if let Some(watcher) = known.filter(|known| known.fork_generation == fork_generation) {
            return Ok(watcher);
        }
        let (reader, writer) = UnixStream::pair()?;
        reader.set_nonblocking(true)?;
        writer.set_nonblocking(true)?;
        // The wrappers in `signal` would double the cost of a small launch.
        let module = py.import("_signal")?;
        let watcher: &'static Self = Box::leak(Box::new(Self {
            reader,
            writer,
            state: Mutex::default(),
            fork_generation,
            set_wakeup_fd: module.getattr("set_wakeup_fd")?.unbind(),
            getsignal: module.getattr("getsignal")?.unbind(),
            default_handler: module.getattr("default_int_handler")?.unbind(),
        }));
        thread::Builder::new()
            .name("anymetal-ctrl-c".to_owned())
            .spawn(|| watcher.serve())?;
        WATCHER.set(Some(watcher));
        Ok(watcher)
    }

    fn serve(&self) {
        let mut request = libc::pollfd {
            fd: self.reader.as_raw_fd(),
            events: libc::POLLIN,
            revents: 0,
        };
        let mut is_stopping = false;
        loop {
            // An interrupt misses a launch that has yet to reach its queue, so it is repeated.
            let milliseconds = if is_stopping {
                cancellation::POLL_INTERVAL.as_millis() as i32
            } else {
                -1
            };
            // SAFETY: there is one request, and it is live.
            unsafe { libc::poll(&raw mut request, 1, milliseconds) };
            let mut state = self.state();
            if !self.receive(&mut state) {
                return;
            }
            let is_press = |signal: &&u8| i32::from(**signal) == libc::SIGINT;
            let presses = state.signals.iter().filter(is_press).count();
            is_stopping = state.presses_needed.is_some_and(|needed| presses >= needed);
            // Under the lock, so that it cannot hit the launch after this one.
            if is_stopping {
                internal::interrupt_all();
            }
        }
    }

    /// Takes what has arrived, and tells whether the socket still works.
    fn receive(&self, state: &mut State) -> bool {
        let outcome = (&self.reader).read_to_end(&mut state.signals);
        outcome.is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
