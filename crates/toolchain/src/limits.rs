//! How much time and memory one run of the compiler may take.

use std::fs;
use std::time::Duration;

use anymetal_process::environment;

use crate::Error;

const SECONDS: &str = "ANYMETAL_COMPILE_SECONDS";
const MEGABYTES: &str = "ANYMETAL_COMPILE_MEGABYTES";

pub(crate) struct Limits {
    seconds: u64,
    megabytes: u64,
}

impl Limits {
    pub(crate) fn from_environment() -> Result<Self, Error> {
        Ok(Self {
            seconds: environment::number(SECONDS, 300)?,
            megabytes: environment::number(MEGABYTES, 4096)?,
        })
    }

    /// Fails if a child has exceeded a limit.
    pub(crate) fn check(&self, child: u32, elapsed: Duration) -> Result<(), Error> {
        let Self { seconds, megabytes } = *self;
        let (excess, variable) = if elapsed.as_secs() >= seconds {
            (format!("{seconds} s"), SECONDS)
        } else if resident_kilobytes(child).is_some_and(|size| size >> 10 >= megabytes) {
            (format!("{megabytes} MiB of memory"), MEGABYTES)
        } else {
            return Ok(());
        };
        Err(Error::Limit(format!(
            "compiling took more than {excess}; look for a runaway macro, template or unrolled \
             loop, or raise {variable}"
        )))
    }
}

/// Known only on Linux. It is polled because `RLIMIT_AS` would make clang crash without a useful
/// message.
fn resident_kilobytes(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let (_, rest) = status.split_once("VmRSS:")?;
    rest.split_whitespace().next()?.parse().ok()
}
