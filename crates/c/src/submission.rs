//! Work that a device has been handed, and events that order it.

use std::ffi::c_void;
use std::ptr;

use anymetal::{Event, Status, Submission};

use crate::convert::{required, timeout};
use crate::device::am_device;
use crate::error::{Failure, am_error, am_status, call, call_with_output, create, refuse, release};

/// Work that was submitted or committed.
pub struct am_submission(Submission);

/// A counter that the host and queues can signal and wait for.
pub struct am_event(pub(crate) Event);

/// How far some work has come.
pub type am_progress = u32;
/// It waits for its turn.
pub const AM_PROGRESS_COMMITTED: am_progress = 1;
/// The device has it.
pub const AM_PROGRESS_SCHEDULED: am_progress = 2;
/// It is done.
pub const AM_PROGRESS_COMPLETED: am_progress = 3;
/// It is done, and something went wrong.
pub const AM_PROGRESS_FAILED: am_progress = 4;

/// Learns that work is done. `error` is NULL if all went well, and is valid during the call.
pub type am_completion_callback =
    Option<unsafe extern "C" fn(context: *mut c_void, error: *const am_error)>;

impl am_submission {
    pub(crate) fn new(submission: Submission) -> Self {
        Self(submission)
    }
}

/// Waits until the work is done and its callbacks have returned. Fails if the work did.
#[unsafe(no_mangle)]
pub extern "C" fn am_submission_wait(submission: Option<&am_submission>) -> am_status {
    call(|| Ok(required(submission, "submission")?.0.wait()?))
}

/// As am_submission_wait for at most `seconds`, and tells whether the work is done.
#[unsafe(no_mangle)]
pub extern "C" fn am_submission_wait_for(
    submission: Option<&am_submission>,
    seconds: f64,
    done: Option<&mut bool>,
) -> am_status {
    call_with_output(done, || {
        let am_submission(submission) = required(submission, "submission")?;
        Ok(submission.wait_timeout(timeout(seconds)?)?)
    })
}

/// As am_device_interrupt, for this work alone. It does not wait.
#[unsafe(no_mangle)]
pub extern "C" fn am_submission_cancel(submission: Option<&am_submission>) -> am_status {
    call(|| required(submission, "submission").map(|submission| submission.0.cancel()))
}

/// Tells how far the work has come.
#[unsafe(no_mangle)]
pub extern "C" fn am_submission_progress(
    submission: Option<&am_submission>,
    progress: Option<&mut am_progress>,
) -> am_status {
    call_with_output(progress, || {
        Ok(match required(submission, "submission")?.0.status() {
            Status::NotCommitted | Status::Committed => AM_PROGRESS_COMMITTED,
            Status::Scheduled => AM_PROGRESS_SCHEDULED,
            Status::Completed => AM_PROGRESS_COMPLETED,
            Status::Error => AM_PROGRESS_FAILED,
        })
    })
}

/// Gives the time that finished work took on the device.
#[unsafe(no_mangle)]
pub extern "C" fn am_submission_gpu_time(
    submission: Option<&am_submission>,
    seconds: Option<&mut f64>,
) -> am_status {
    call_with_output(seconds, || {
        match required(submission, "submission")?.0.gpu_time() {
            Some(time) => Ok(time.as_secs_f64()),
            None => refuse!("the work is not done, so it has no time yet"),
        }
    })
}

/// Has `callback` called once the work is done, even if it already is. All callbacks run in order,
/// on one thread of the library's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn am_submission_on_completed(
    submission: Option<&am_submission>,
    callback: am_completion_callback,
    context: *mut c_void,
) -> am_status {
    call(|| {
        let am_submission(submission) = required(submission, "submission")?;
        let (callback, context) = (required(callback, "callback")?, context.expose_provenance());
        Ok(submission.on_completed(move |outcome| {
            let error = outcome
                .err()
                .map(|error| Failure::from(error).describe_for_c());
            let pointer = error.as_ref().map_or(ptr::null(), |error| error.pointer);
            // SAFETY: the caller gave this function for this context, on any thread.
            unsafe { callback(ptr::with_exposed_provenance_mut(context), pointer) };
        })?)
    })
}

/// Releases a submission, which cancels nothing. An error that nobody waited for is returned by the
/// next read of a buffer that the work wrote, given to its callbacks, or else printed on stderr.
#[unsafe(no_mangle)]
pub extern "C" fn am_submission_release(submission: Option<Box<am_submission>>) {
    release(submission);
}

/// Makes an event whose value is 0.
#[unsafe(no_mangle)]
pub extern "C" fn am_event_create(
    device: Option<&am_device>,
    event: Option<&mut *mut am_event>,
) -> am_status {
    create(event, || {
        Ok(am_event(required(device, "device")?.inner.event()))
    })
}

/// Gives the highest value signalled so far.
#[unsafe(no_mangle)]
pub extern "C" fn am_event_value(event: Option<&am_event>, value: Option<&mut u64>) -> am_status {
    call_with_output(value, || Ok(required(event, "event")?.0.value()))
}

/// Raises an event's value. A lower one does nothing.
#[unsafe(no_mangle)]
pub extern "C" fn am_event_signal(event: Option<&am_event>, value: u64) -> am_status {
    call(|| required(event, "event").map(|event| event.0.signal(value)))
}

/// Waits for at most `seconds`, which may be INFINITY, and tells whether `value` was reached.
#[unsafe(no_mangle)]
pub extern "C" fn am_event_wait_for(
    event: Option<&am_event>,
    value: u64,
    seconds: f64,
    reached: Option<&mut bool>,
) -> am_status {
    call_with_output(reached, || {
        let am_event(event) = required(event, "event")?;
        Ok(event.wait_timeout(value, timeout(seconds)?))
    })
}

/// Releases an event.
#[unsafe(no_mangle)]
pub extern "C" fn am_event_release(event: Option<Box<am_event>>) {
    release(event);
}
