//! Borrowed contents never meet a running kernel.

use std::sync::mpsc;
use std::thread;

use anymetal::{ErrorKind, Grid, Storage};

use crate::{assert_refused, kernel, on_each_device};

#[test]
fn a_guard_waits_for_submitted_work_and_its_writes_reach_the_next() {
    on_each_device(|device| {
        let x = device.zeros::<u32>(1000)?;
        let mut launch = kernel(device, "count")?.launch(Grid::threads(1000));
        launch.arg(&x).submit()?;
        x.write()?.iter_mut().for_each(|value| *value *= 10);
        launch.submit()?;
        assert_eq!(*x.read()?, [11; 1000]);
        Ok(())
    });
}

#[test]
fn a_guard_on_this_thread_refuses_what_conflicts_with_it() {
    on_each_device(|device| {
        let (x, y) = (device.buffer(&[5.0_f32])?, device.zeros::<f32>(1)?);
        let copy = kernel(device, "copy")?;
        let (first, second) = (x.read()?, x.read()?);
        let reading = copy.launch(Grid::threads(1)).arg(&x).arg(&y).run();
        if device.id().starts_with("metal") {
            // Nothing there tells whether the kernel casts `const` away.
            assert_refused(reading, "guard");
            y.copy_from(&first)?;
        } else {
            reading?;
        }
        assert_refused(copy.launch(Grid::threads(1)).arg(&y).arg(&x).run(), "guard");
        assert_refused(
            copy.launch(Grid::threads(1)).arg(&y).arg(&x).submit(),
            "guard",
        );
        assert_refused(x.write(), "guard");
        assert_refused(x.copy_from(&[1.0]), "guard");
        drop((first, second));

        let writing = x.write()?;
        assert_refused(copy.launch(Grid::threads(1)).arg(&x).arg(&y).run(), "guard");
        assert_refused(x.clone().read(), "guard");
        drop(writing);
        assert_eq!(y.to_vec()?, [5.0]);
        assert_refused(y.copy_to(&mut [0.0; 2]), "1 elements into 2");
        Ok(())
    });
}

#[test]
fn a_commit_that_a_guard_refused_can_be_repeated() {
    on_each_device(|device| {
        let x = device.zeros::<u8>(3)?;
        let commands = device.command_queue()?.command_buffer();
        commands.blit()?.fill(&x, 7)?;
        let guard = x.read()?;
        assert_refused(commands.commit(), "guard");
        drop(guard);
        commands.commit()?;
        assert_eq!(x.to_vec()?, [7; 3]);
        Ok(())
    });
}

#[test]
fn a_guard_on_another_thread_holds_a_launch_back() {
    on_each_device(|device| {
        let x = device.zeros::<u32>(1)?;
        let mut launch = kernel(device, "count")?.launch(Grid::threads(1));
        launch.arg(&x).prepare()?;
        let mut guard = x.write()?;
        let (starting, started) = mpsc::channel();
        let launcher = thread::spawn(move || {
            starting.send(()).unwrap();
            launch.run()
        });
        started.recv().unwrap();
        (0..100).for_each(|_| thread::yield_now());
        guard[0] = 10;
        drop(guard);
        launcher.join().unwrap()?;
        assert_eq!(x.to_vec()?, [11]);
        Ok(())
    });
}

#[test]
fn a_guard_covers_every_buffer_in_its_memory() {
    on_each_device(|device| {
        let mut words = vec![0_u32; 8];
        let start = words.as_mut_ptr().cast();
        // SAFETY: the vector outlives both buffers and their work, and is reached only through
        // them.
        let wrap = |length| unsafe { device.wrap_raw(start, length, ()) }?.cast::<u32>();
        let (part, whole) = (wrap(16)?, wrap(32)?);
        let mut launch = kernel(device, "count")?.launch(Grid::threads(4));
        launch.arg(&part);
        (0..100).try_for_each(|_| launch.submit().map(drop))?;
        let guard = whole.read()?;
        assert_eq!(guard[3..5], [100, 0]);
        assert_refused(launch.run(), "guard");
        assert_refused(part.write(), "guard");
        Ok(())
    });
}

#[test]
fn a_slice_of_a_guard_is_an_argument() {
    on_each_device(|device| {
        let x = device.zeros::<u32>(4)?;
        drop(x.host_view()?);
        let count = kernel(device, "count")?;
        let mut guard = x.write()?;
        count.launch(Grid::threads(4)).arg(&mut guard[..]).run()?;
        drop(guard);
        assert_eq!(x.to_vec()?, [1; 4]);
        Ok(())
    });
}

#[test]
fn private_storage_has_no_guards() {
    on_each_device(|device| {
        let x = device.buffer_in(&[1_u32], Storage::Private)?;
        assert_refused(x.read(), "private");
        assert_refused(x.write(), "private");
        assert_refused(x.to_vec(), "private");
        Ok(())
    });
}

#[test]
fn an_error_that_nobody_waited_for_follows_the_data_and_is_raised_once() {
    on_each_device(|device| {
        if device.id().starts_with("metal") {
            println!("skipped: Apple's hardware reports no write out of bounds");
            return Ok(());
        }
        let (x, y) = (device.buffer(&[1.0_f32; 4])?, device.zeros::<f32>(4)?);
        kernel(device, "scale")?
            .launch(Grid::threads(5))
            .arg(&x)
            .arg(2)
            .submit()?;
        kernel(device, "copy")?
            .launch(Grid::threads(4))
            .arg(&x)
            .arg(&y)
            .submit()?;
        assert_eq!(y.read().unwrap_err().kind(), ErrorKind::Kernel);
        assert_eq!(x.to_vec()?, [2.0; 4]);
        Ok(())
    });
}
