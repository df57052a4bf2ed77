//! Handles shared between threads.

use std::thread;

use anymetal::{
    Buffer, CommandBuffer, ComputeEncoder, Device, Error, Event, Grid, Kernel, Launch, Library,
    Result, Submission,
};

use crate::{kernel, on_each_device};

const _: () = {
    const fn is_shareable<T: Send + Sync>() {}
    is_shareable::<(
        Device,
        Library,
        Kernel,
        Buffer<f32>,
        Launch<'_>,
        Submission,
        Error,
    )>();
    is_shareable::<(CommandBuffer, ComputeEncoder, Event)>();
};

#[test]
fn no_update_is_lost_between_queues_launches_and_guards() {
    const ROUNDS: u32 = 200;
    on_each_device(|device| {
        let x = device.zeros::<u32>(64)?;
        let update = |role: usize| -> Result<()> {
            let (count, queue) = (kernel(device, "count")?, device.command_queue()?);
            for _ in 0..ROUNDS {
                match role % 4 {
                    0 => count.launch(Grid::threads(64)).arg(&x).run()?,
                    1 => drop(count.launch(Grid::threads(64)).arg(&x).submit()?),
                    2 => x.write()?.iter_mut().for_each(|value| *value += 1),
                    _ => {
                        let commands = queue.command_buffer();
                        let mut encoder = commands.compute()?;
                        encoder.set_kernel(&count)?;
                        encoder.set_buffer(0, &x, 0)?;
                        encoder.dispatch(Grid::groups(2, 32))?;
                        encoder.end();
                        commands.commit()?;
                    }
                }
            }
            Ok(())
        };
        thread::scope(|scope| {
            for role in 0..8 {
                scope.spawn(move || update(role).unwrap());
            }
        });
        assert_eq!(x.to_vec()?, [8 * ROUNDS; 64]);
        Ok(())
    });
}

#[test]
fn a_queue_held_up_by_an_event_takes_any_number_of_commits() {
    on_each_device(|device| {
        let (queue, event) = (device.command_queue()?, device.event());
        for value in 1..=3000 {
            let commands = queue.command_buffer();
            commands.wait_for_event(&event, value)?;
            commands.signal_event(&event, value + 1)?;
            commands.commit()?;
        }
        assert_eq!(event.value(), 0);
        event.signal(1);
        event.wait(3001);
        Ok(())
    });
}
