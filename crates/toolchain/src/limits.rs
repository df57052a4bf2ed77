//! How much time and memory one run of the compiler may take.

use std::time::Duration;
use std::{env, fs};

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
            seconds: setting(SECONDS, 300)?,
            megabytes: setting(MEGABYTES, 4096)?,
        })
    }

    /// Refuses to let a child go on that is over a limit.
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

/// The whole number in an environment variable, or `default` if that is unset or empty.
pub fn setting(variable: &'static str, default: u64) -> Result<u64, Error> {
    let text = env::var_os(variable).unwrap_or_default();
    match text.to_string_lossy().trim() {
        "" => Ok(default),
        text => text.parse().map_err(|_| Error::Setting {
            variable,
            text: text.to_owned(),
        }),
    }
}

/// Known only on Linux. A limit on the address space would instead end in a crash that says nothing.
fn resident_kilobytes(process: u32) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let (_, rest) = status.split_once("VmRSS:")?;
    rest.split_whitespace().next()?.parse().ok()
}
