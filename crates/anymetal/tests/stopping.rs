//! Ending a kernel that would never end.
//!
//! This is a program of its own, since an interrupt would reach the launches of other tests.

#![cfg(target_os = "linux")]

use std::thread;
use std::time::Duration;

use anymetal::{Device, ErrorKind, Grid, Result};

const BRIEF: Duration = Duration::from_millis(10);
const SOURCE: &str = "kernel void spin(device volatile uint* x) { while (x[0] == 0) {} x[1] = 1; }";

#[track_caller]
fn assert_stopped(result: Result<()>, words: &str) {
    let error = result.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Kernel, "{error}");
    assert!(error.to_string().contains(words), "{error}");
}

#[test]
fn a_timeout_a_cancel_and_an_interrupt_each_end_it() -> Result<()> {
    let device = Device::open("cpu")?;
    let spin = device.compile(SOURCE)?.kernel("spin")?;
    let x = device.zeros::<u32>(2)?;
    let mut launch = spin.launch(Grid::threads(1));
    let submission = launch.arg(&x).submit()?;
    assert!(!submission.wait_timeout(BRIEF)?);
    submission.cancel();
    assert_stopped(submission.wait(), "interrupted");

    thread::scope(|scope| {
        let call = scope.spawn(|| launch.run());
        while !call.is_finished() {
            device.interrupt();
            thread::sleep(BRIEF);
        }
        assert_stopped(call.join().unwrap(), "interrupted");
    });

    assert_stopped(launch.timeout(BRIEF).run(), "`spin` ran past its timeout");
    assert_stopped(launch.submit()?.wait(), "timeout of 10ms");

    let mut x = [1_u32, 0];
    spin.launch(Grid::threads(1)).arg(&mut x).run()?;
    assert_eq!(x, [1, 1]);
    Ok(())
}
