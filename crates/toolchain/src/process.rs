//! Runs a child process to its end.

use std::io::Write;
use std::process::{Command, ExitStatus, Stdio};
use std::thread;

use crate::Error;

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

pub(crate) fn run(command: &mut Command, input: &[u8]) -> Result<Output, Error> {
    let mut child = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(|source| Error::Start {
            path: command.get_program().into(),
            source,
        })?;
    let stdin = child.stdin.take();
    let output = thread::scope(|scope| {
        // A child that stops reading has failed, and its status says so.
        thread::Builder::new()
            .spawn_scoped(scope, || stdin.map(|mut stdin| stdin.write_all(input)))?;
        child.wait_with_output()
    })?;
    Ok(Output {
        status: output.status,
        stdout: output.stdout,
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
    })
}
