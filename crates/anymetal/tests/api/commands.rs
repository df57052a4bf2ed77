//! Command buffers, whose encoders end when dropped, and futures.

use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use anymetal::{Grid, Status};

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
