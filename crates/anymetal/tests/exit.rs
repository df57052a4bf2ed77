//! An error that nobody waited for is printed, even if `main` returns before the work has run.
//!
//! This is a program of its own, which starts itself again.

#![cfg(target_os = "linux")]

use std::process::Command;
use std::{env, mem};

use anymetal::{Device, Grid, Result};

const IN_CHILD: &str = "ANYMETAL_TEST_IN_CHILD";

#[test]
fn exit_prints_an_error_that_nobody_waited_for() -> Result<()> {
    if env::var_os(IN_CHILD).is_some() {
        let device = Device::open("cpu")?;
        let library = device.compile("kernel void stray(device uint* x) { x[9] = 1; }")?;
        let mut launch = library.kernel("stray")?.launch(Grid::threads(1));
        mem::forget(launch.arg(&device.zeros::<u32>(1)?).submit()?);
        return Ok(());
    }
    let mut child = Command::new(env::current_exe().unwrap());
    let output = child.env(IN_CHILD, "1").output().unwrap();
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{complaints}");
    assert_eq!(complaints.matches("`stray`").count(), 1, "{complaints}");
    Ok(())
}
