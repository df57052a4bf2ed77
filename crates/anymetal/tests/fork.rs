//! The child of a `fork` goes on using the CPU, whatever the parent's other threads were doing.
//!
//! This is a program of its own, so that no other test's threads are about.

#![cfg(target_os = "linux")]

use std::panic::{self, AssertUnwindSafe};
use std::sync::Barrier;
use std::thread;

use anymetal::{Device, ErrorKind, Grid, Result};

const LENGTH: usize = 1 << 20;

/// Runs `test` in a child process, and tells whether it passed.
fn passes_in_child(test: impl FnOnce() -> Result<()>) -> bool {
    // SAFETY: the child runs only the test, and leaves without unwinding into the harness.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            // A hang becomes a failure.
            libc::alarm(300);
            let outcome = panic::catch_unwind(AssertUnwindSafe(|| test().unwrap()));
            libc::_exit(outcome.is_err().into());
        }
        let mut status = -1;
        libc::waitpid(child, &raw mut status, 0);
        status == 0
    }
}

#[test]
fn a_child_has_its_own_threads_and_none_of_the_parents_claims() -> Result<()> {
    let device = Device::open("cpu")?;
    let source =
        "kernel void count(device uint* x, uint i [[thread_position_in_grid]]) { x[i] += 1; }";
    let x = device.zeros::<u32>(LENGTH)?;
    let mut launch = device
        .compile(source)?
        .kernel("count")?
        .launch(Grid::threads(LENGTH));
    launch.arg(&x).submit()?.wait()?;

    let (unfinished, event) = (device.zeros::<u8>(4)?, device.event());
    let commands = device.command_queue()?.command_buffer();
    commands.wait_for_event(&event, 1)?;
    commands.blit()?.fill(&unfinished, 7)?;
    commands.commit()?;

    let turn = Barrier::new(2);
    let passed = thread::scope(|scope| {
        scope.spawn(|| {
            let _guard = x.write().unwrap();
            turn.wait();
            turn.wait();
        });
        turn.wait();
        let passed = passes_in_child(|| {
            launch.run()?;
            let submission = launch.submit()?;
            submission.on_completed(drop)?;
            submission.wait()?;
            assert!(x.read()?.iter().all(|&count| count == 3));
            assert_eq!(commands.wait().unwrap_err().kind(), ErrorKind::Device);
            assert_eq!(unfinished.to_vec().unwrap_err().kind(), ErrorKind::Device);
            Ok(())
        });
        turn.wait();
        passed
    });
    assert!(passed);

    event.signal(1);
    assert_eq!(unfinished.to_vec()?, [7; 4]);
    assert!(x.read()?.iter().all(|&count| count == 1));
    Ok(())
}
