//! Runs a child process to its end, within the limits.

use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Instant;

use anymetal_process::cancellation;
use rustix::process::{Pid, Signal, kill_process};

use crate::Error;
use crate::limits::Limits;
use crate::supervisor::StatusFile;

/// Diagnostics past this many bytes are thrown away.
const MAX_STDERR_BYTES: u64 = 16 << 20;

/// What a finished compiler left behind.
#[derive(Debug)]
pub struct Output {
    /// How it ended.
    pub status: ExitStatus,
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its diagnostics.
    pub stderr: String,
}

impl Output {
    /// The standard output of a successful run.
    pub fn into_stdout(self) -> Result<Vec<u8>, Error> {
        if self.status.success() {
            Ok(self.stdout)
        } else {
            Err(Error::Failed {
                status: self.status.to_string(),
                stderr: self.stderr,
            })
        }
    }
}

/// A child process, which is killed if this is dropped before it ends.
struct Running {
    child: Child,
    /// Present if the child is a shell that runs the command.
    status_file: Option<StatusFile>,
    /// Once the child is reaped its process id may be reused, so it must not be killed.
    has_ended: bool,
    started: Instant,
    limits: Limits,
}

/// Runs `command`, and refuses more than `max_output` bytes from it. The command may be run twice.
pub(crate) fn run(command: &mut Command, input: &[u8], max_output: usize) -> Result<Output, Error> {
    static NEEDS_SUPERVISOR: AtomicBool = AtomicBool::new(false);
    if !NEEDS_SUPERVISOR.load(Ordering::Relaxed) {
        if let Some(output) = attempt(command, None, input, max_output)? {
            return Ok(output);
        }
        NEEDS_SUPERVISOR.store(true, Ordering::Relaxed);
    }
    let status_file = StatusFile::new()?;
    let mut shell = status_file.supervise(command);
    attempt(&mut shell, Some(status_file), input, max_output)?.ok_or_else(|| Error::Failed {
        status: "its status is lost".to_owned(),
        stderr: "the shell that ran it was ended".to_owned(),
    })
}

/// `None` if the exit status was lost, because the host ignores SIGCHLD or reaped the child.
fn attempt(
    command: &mut Command,
    status_file: Option<StatusFile>,
    input: &[u8],
    max_output: usize,
) -> Result<Option<Output>, Error> {
    let limits = Limits::from_environment()?;
    // Writing to the pipe of a crashed child would kill the host with SIGPIPE. Rust's sockets
    // suppress that signal.
    let (mut stdin, child_end) = UnixStream::pair()?;
    let spawned = command
        .stdin(OwnedFd::from(child_end))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn();
    // `command` would keep the child's end open, and a write to a dead child would then block.
    command.stdin(Stdio::null());
    let mut child = spawned.map_err(|source| Error::Start {
        path: command.get_program().into(),
        source,
    })?;
    let (Some(stdout), Some(mut stderr)) = (child.stdout.take(), child.stderr.take()) else {
        unreachable!("both were asked for");
    };
    let mut running = Running {
        child,
        status_file,
        has_ended: false,
        started: Instant::now(),
        limits,
    };
    let input = input.to_owned();
    // A child that stops reading has failed, and its status says so.
    in_background(move || {
        stdin.write_all(&input)?;
        stdin.shutdown(Shutdown::Write)
    })?;
    let stdout = in_background(move || read_at_most(stdout, max_output as u64 + 1))?;
    let stderr = in_background(move || {
        let kept = read_at_most(&mut stderr, MAX_STDERR_BYTES)?;
        io::copy(&mut stderr, &mut io::sink()).map(|_| kept)
    })?;

    let stdout = running.receive(&stdout)?;
    if stdout.len() > max_output {
        return Err(Error::Limit(format!(
            "the source expands to more than {} MiB; look for a runaway macro, template or array",
            max_output >> 20
        )));
    }
    let stderr = running.receive(&stderr)?;
    let status = running.wait();
    // A terminal's Ctrl-C reaches the child too, whose death is then no fault of the source.
    if !status.is_some_and(|status| status.success()) && cancellation::is_requested() {
        return Err(Error::Interrupted);
    }
    Ok(status.map(|status| Output {
        status,
        stdout,
        stderr: String::from_utf8_lossy(&stderr).into_owned(),
    }))
}

impl Running {
    /// The exit status, unless the host reaped the child first.
    fn wait(&mut self) -> Option<ExitStatus> {
        let status = self.child.wait().ok();
        self.has_ended = true;
        self.status_file.as_ref().map_or(status, StatusFile::status)
    }

    fn supervised_process(&self) -> Option<u32> {
        self.status_file.as_ref()?.running_process()
    }

    fn receive(&self, pipe: &Receiver<io::Result<Vec<u8>>>) -> Result<Vec<u8>, Error> {
        loop {
            match pipe.recv_timeout(cancellation::POLL_INTERVAL) {
                Ok(contents) => return Ok(contents?),
                Err(RecvTimeoutError::Timeout) if !cancellation::is_requested() => {
                    let process = self.supervised_process().unwrap_or(self.child.id());
                    self.limits.check(process, self.started.elapsed())?;
                }
                Err(_) => return Err(Error::Interrupted),
            }
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if self.has_ended || !matches!(self.child.try_wait(), Ok(None)) {
            return;
        }
        let supervised = self.supervised_process();
        if let Some(process) = supervised.and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
            _ = kill_process(process, Signal::KILL);
        }
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

/// The thread is never joined: a wrapper script's own child may keep a pipe open after the kill.
fn in_background<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> io::Result<Receiver<T>> {
    let (sender, receiver) = mpsc::channel();
    thread::Builder::new().spawn(move || _ = sender.send(work()))?;
    Ok(receiver)
}

fn read_at_most(pipe: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut contents = Vec::new();
    pipe.take(limit).read_to_end(&mut contents)?;
    Ok(contents)
}
