//! Learns how a child ended in a process that cannot wait for it.
//!
//! A host may ignore SIGCHLD, or reap every child itself, and the status is then lost to us.
//! Signals are the host's to set, so a shell runs the command as its own child and writes down the
//! status.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};

use tempfile::NamedTempFile;

use crate::Error;

/// Takes the status file's path and then the command. Writes the command's process id, and later
/// its exit status.
const SCRIPT: &str = r#"/bin/sh -c 'echo $$ >>"$0"; exec "$@"' "$0" "$@"; echo $? >>"$0""#;

/// The file that the shell writes for one command.
pub(crate) struct StatusFile(NamedTempFile);

impl StatusFile {
    pub(crate) fn new() -> Result<Self, Error> {
        Ok(Self(NamedTempFile::new()?))
    }

    /// The shell that runs `command`, and writes this file.
    pub(crate) fn supervise(&self, command: &Command) -> Command {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", SCRIPT]).arg(self.0.path());
        shell.arg(command.get_program()).args(command.get_args());
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => shell.env(name, value),
                None => shell.env_remove(name),
            };
        }
        if let Some(directory) = command.get_current_dir() {
            shell.current_dir(directory);
        }
        shell
    }

    /// The command's process, while it runs.
    pub(crate) fn running_process(&self) -> Option<u32> {
        match self.numbers()[..] {
            [process] => Some(process),
            _ => None,
        }
    }

    /// How the command ended. The shell gives 128 more than the number of a fatal signal.
    pub(crate) fn status(&self) -> Option<ExitStatus> {
        match self.numbers()[..] {
            [_, code @ 0..=255] => Some(ExitStatus::from_raw((code as i32) << 8)),
            _ => None,
        }
    }

    fn numbers(&self) -> Vec<u32> {
        let text = fs::read_to_string(self.0.path()).unwrap_or_default();
        let number = |line: &str| line.strip_suffix('\n')?.parse().ok();
        text.split_inclusive('\n').map_while(number).collect()
    }
}
