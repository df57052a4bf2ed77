//! Command buffers, whose encoders end when dropped, and futures.

use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use anymetal::reflect::ParameterKind;
use anymetal::{Grid, Status, Validation};

use crate::{assert_refused, kernel, on_each_device};

#[test]
fn an_encoder_ends_when_it_is_dropped() {
    on_each_device(|device| {
        let (x, y) = (device.buffer(&[1.0_f32; 8])?, device.zeros::<f32>(8)?);
        let counts = device.buffer(&[0_u32, 2, 1, 1])?;
        let commands = device.command_queue()?.command_buffer();
        let mut encoder = commands.compute()?;
        encoder.set_kernel(&kernel(device, "scale")?)?;
        encoder.set_buffer(0, &x, 16)?;
        assert_refused(encoder.dispatch(Grid::threads(4)), "unbound");
        encoder.set_bytes(1, &[2.0_f32])?;
        encoder.dispatch(Grid::threads(4))?;
        encoder.dispatch_indirect(&counts, 4, 1)?;
        assert_refused(commands.commit(), "open");
        drop(encoder);
        commands.blit()?.copy(&x, &y)?;
        assert_refused(commands.wait(), "not committed");
        commands.commit()?;
        assert_refused(commands.commit(), "already committed");
        commands.wait()?;
        assert_eq!(y.to_vec()?, [1., 1., 1., 1., 4., 4., 2., 2.]);
        assert!(commands.gpu_time().is_some());
        Ok(())
    });
}

#[test]
fn events_order_queues_whose_handles_are_gone() {
    on_each_device(|device| {
        let (x, y, event) = (
            device.zeros::<u8>(4)?,
            device.zeros::<u8>(4)?,
            device.event(),
        );
        let later = device.command_queue()?.command_buffer();
        later.wait_for_event(&event, 1)?;
        later.blit()?.copy(&x, &y)?;
        later.commit()?;
        assert!(!later.wait_timeout(Duration::from_millis(1))?);
        assert_eq!(later.status(), Status::Committed);
        drop(later);

        let earlier = device.command_queue()?.command_buffer();
        earlier.blit()?.fill(&x, 9)?;
        earlier.signal_event(&event, 1)?;
        earlier.commit()?;
        drop((earlier, x));
        assert_eq!(y.to_vec()?, [9; 4]);
        Ok(())
    });
}

#[test]
fn a_lenient_encoder_takes_long_bytes_and_unbound_buffers() {
    on_each_device(|device| {
        let y = device.buffer(&[-1.0_f32; 2000])?;
        let long: Vec<f32> = (0..2000).map(|n| n as f32).collect();
        let commands = device.command_queue()?.command_buffer();
        assert_refused(commands.compute()?.set_bytes(0, &long), "too many");

        let mut encoder = commands.compute_with(Validation::Lenient)?;
        encoder.set_kernel(&kernel(device, "copy")?)?;
        encoder.set_bytes(0, &long)?;
        assert_refused(encoder.set_buffer_offset(0, 4), "no buffer is bound");
        encoder.set_buffer(1, &y, 400)?;
        encoder.set_buffer_offset(1, 4)?;
        encoder.dispatch(Grid::threads(1999))?;
        assert!(encoder.take_warnings().is_empty());

        encoder.unbind(ParameterKind::Buffer, 0);
        encoder.dispatch(Grid::threads(0))?;
        assert_eq!(
            encoder.take_warnings(),
            [
                "no buffer is bound at index 0 for `x` (const device float*) of kernel `copy`, so it \
              gets an empty one"
            ]
        );
        encoder.end();
        commands.commit()?;
        assert_eq!(y.to_vec()?, [&[-1.0], &long[..1999]].concat());
        Ok(())
    });
}

#[test]
fn an_enqueued_command_buffer_holds_back_later_ones() {
    on_each_device(|device| {
        let (queue, x) = (device.command_queue()?, device.zeros::<u8>(4)?);
        let (first, second) = (queue.command_buffer(), queue.command_buffer());
        let (sender, scheduled) = mpsc::channel();
        let notify = |name: &'static str| {
            let sender = sender.clone();
            move || sender.send(name).unwrap()
        };
        first.enqueue();
        second.blit()?.fill(&x, 2)?;
        second.commit_and_notify(notify("second"))?;
        assert_refused(second.commit(), "already committed");
        assert!(!second.wait_timeout(Duration::from_millis(1))?);
        assert!(scheduled.try_recv().is_err());

        first.blit()?.fill(&x, 1)?;
        first.commit_and_notify(notify("first"))?;
        assert_eq!(Vec::from_iter(scheduled.try_iter()), ["first", "second"]);
        second.wait()?;
        assert_eq!(x.to_vec()?, [2; 4]);
        Ok(())
    });
}

#[test]
fn work_that_can_never_be_released_fails() {
    on_each_device(|device| {
        let queue = device.command_queue()?;
        let (abandoned, held) = (queue.command_buffer(), queue.command_buffer());
        abandoned.enqueue();
        held.commit()?;
        let submission = held.submission()?.clone();
        drop((queue, abandoned, held));
        assert_refused(submission.wait(), "never ran");
        Ok(())
    });
}

#[test]
fn callbacks_may_wait_and_panic() {
    on_each_device(|device| {
        let commands = device.command_queue()?.command_buffer();
        let (sender, receiver) = mpsc::channel();
        let own = commands.clone();
        commands.on_completed(|_| std::panic::resume_unwind(Box::new("a user's mistake")))?;
        commands.on_completed(move |outcome| sender.send(outcome.and(own.wait())).unwrap())?;
        commands.commit()?;
        commands.wait()?;
        receiver.try_recv().unwrap()
    });
}

#[test]
fn a_submission_wakes_the_task_that_awaits_it() {
    struct Alarm(mpsc::Sender<()>);
    impl Wake for Alarm {
        fn wake(self: Arc<Self>) {
            self.0.send(()).unwrap();
        }
    }
    on_each_device(|device| {
        let (commands, event) = (device.command_queue()?.command_buffer(), device.event());
        commands.wait_for_event(&event, 1)?;
        commands.commit()?;
        let (sender, receiver) = mpsc::channel();
        let waker = Waker::from(Arc::new(Alarm(sender)));
        let mut future = pin!(commands.submission()?.clone());
        assert!(
            future
                .as_mut()
                .poll(&mut Context::from_waker(&waker))
                .is_pending()
        );
        event.signal(1);
        receiver.recv().unwrap();
        assert!(matches!(
            future.poll(&mut Context::from_waker(&waker)),
            Poll::Ready(Ok(()))
        ));
        Ok(())
    });
}
