//! Runs a child process to its end, within the limits.

use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;
use std::time::Instant;

use crate::limits::Limits;
use crate::{Error, interruption};

/// Diagnostics past this many bytes are thrown away.
const MOST_STDERR: u64 = 16 << 20;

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

/// A child that is killed if it is given up on.
struct Running {
    child: Child,
    started: Instant,
    limits: Limits,
}

/// Runs `command`, and refuses more than `most_output` bytes from it.
pub(crate) fn run(
    command: &mut Command,
    input: &[u8],
    most_output: usize,
) -> Result<Output, Error> {
    let limits = Limits::from_environment()?;
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|source| Error::Start {
            path: command.get_program().into(),
            source,
        })?;
    let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let (Some(mut stdin), Some(stdout), Some(mut stderr)) = pipes else {
        unreachable!("all three were asked for");
    };
    let mut running = Running {
        child,
        started: Instant::now(),
        limits,
    };
    let input = input.to_owned();
    // A child that stops reading has failed, and its status says so.
    in_background(move || stdin.write_all(&input))?;
    let stdout = in_background(move || read_at_most(stdout, most_output as u64 + 1))?;
    let stderr = in_background(move || {
        let kept = read_at_most(&mut stderr, MOST_STDERR)?;
        io::copy(&mut stderr, &mut io::sink()).map(|_| kept)
    })?;

    let stdout = running.receive(&stdout)?;
    if stdout.len() > most_output {
        return Err(Error::Limit(format!(
            "the source expands to more than {} MiB; look for a runaway macro, template or array",
            most_output >> 20
        )));
    }
    let stderr = running.receive(&stderr)?;
    let status = running.child.wait()?;
    // A terminal's Ctrl-C reaches the child too, whose death is then no fault of the source.
    if !status.success() && interruption::is_requested() {
        return Err(Error::Interrupted);
    }
    Ok(Output {
        status,
        stdout,
        stderr: String::from_utf8_lossy(&stderr).into_owned(),
    })
}

impl Running {
    fn receive(&self, pipe: &Receiver<io::Result<Vec<u8>>>) -> Result<Vec<u8>, Error> {
        loop {
            match pipe.recv_timeout(interruption::INTERVAL) {
                Ok(contents) => return Ok(contents?),
                Err(RecvTimeoutError::Timeout) if !interruption::is_requested() => {
                    self.limits.check(self.child.id(), self.started.elapsed())?;
                }
                Err(_) => return Err(Error::Interrupted),
            }
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Neither does anything once the child has been waited for.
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

fn read_at_most(pipe: impl Read, most: u64) -> io::Result<Vec<u8>> {
    let mut contents = Vec::new();
    pipe.take(most).read_to_end(&mut contents)?;
    Ok(contents)
}
