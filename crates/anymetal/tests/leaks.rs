//! Memory stays flat, and a process may end with work in flight.
//!
//! This is a program of its own, since it counts every allocation.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anymetal::{Device, Grid, Result};

static LIVE_BYTES: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: it passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LIVE_BYTES.fetch_add(layout.size(), Relaxed);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE_BYTES.fetch_sub(layout.size(), Relaxed);
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

#[track_caller]
fn assert_flat(count: usize, round: impl Fn() -> Result<()>) -> Result<()> {
    (0..100).try_for_each(|_| round())?;
    let before = LIVE_BYTES.load(Relaxed);
    (0..count).try_for_each(|_| round())?;
    let growth = LIVE_BYTES.load(Relaxed).saturating_sub(before);
    assert!(growth < count, "{growth} bytes in {count} rounds");
    Ok(())
}

#[test]
fn nothing_leaks_and_handles_drop_in_any_order() -> Result<()> {
    let device = Device::system_default()?;
    let source = "kernel void k(device uint* x, uint i [[thread_position_in_grid]]) { x[i] += 1; }";
    let (kernel, x) = (
        device.compile(source)?.kernel("k")?,
        device.zeros::<u32>(4)?,
    );
    let launch = |threads: usize| kernel.launch(Grid::threads(threads));

    assert_flat(1_000_000, || launch(4).arg(&x).run())?;
    assert_flat(10_000, || {
        launch(4).arg(&device.zeros::<u32>(1 << 14)?).run()
    })?;
    assert_flat(10_000, || {
        assert!(launch(4).arg(1.5).run().is_err());
        assert!(launch(5).arg(&x).run().is_err() || device.id().starts_with("metal"));
        Ok(())
    })?;

    for _ in 0..100 {
        launch(4).arg(&x).submit()?;
    }
    drop(device);
    drop(x);
    Ok(())
}
