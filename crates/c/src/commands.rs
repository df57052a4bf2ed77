//! Queues and command buffers.

use anymetal::{CommandBuffer, CommandQueue};

use crate::convert::required;
use crate::device::am_device;
use crate::error::{Result, am_status, call, create, create_if_wanted, release};
use crate::submission::{am_event, am_submission};

/// Runs command buffers in the order of their commits.
pub struct am_queue(CommandQueue);

/// A command buffer: encoded, committed once, and then run in order.
pub struct am_commands(CommandBuffer);

/// Makes a queue.
#[unsafe(no_mangle)]
pub extern "C" fn am_queue_create(
    device: Option<&am_device>,
    queue: Option<&mut *mut am_queue>,
) -> am_status {
    create(queue, || {
        Ok(am_queue(required(device, "device")?.inner.command_queue()?))
    })
}

/// Releases a queue. Its committed work still runs.
#[unsafe(no_mangle)]
pub extern "C" fn am_queue_release(queue: Option<Box<am_queue>>) {
    release(queue);
}

/// Makes an empty command buffer.
#[unsafe(no_mangle)]
pub extern "C" fn am_commands_create(
    queue: Option<&am_queue>,
    commands: Option<&mut *mut am_commands>,
) -> am_status {
    create(commands, || {
        Ok(am_commands(required(queue, "queue")?.0.command_buffer()))
    })
}

/// Raises `event` to `value` once the commands before this point are finished.
#[unsafe(no_mangle)]
pub extern "C" fn am_commands_signal_event(
    commands: Option<&am_commands>,
    event: Option<&am_event>,
    value: u64,
) -> am_status {
    call(|| Ok(inner(commands)?.signal_event(&required(event, "event")?.0, value)?))
}

/// Holds back the commands after this point until `event` reaches `value`.
#[unsafe(no_mangle)]
pub extern "C" fn am_commands_wait_for_event(
    commands: Option<&am_commands>,
    event: Option<&am_event>,
    value: u64,
) -> am_status {
    call(|| Ok(inner(commands)?.wait_for_event(&required(event, "event")?.0, value)?))
}

/// Hands the commands to their queue, without waiting for them. `submission` may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn am_commands_commit(
    commands: Option<&am_commands>,
    submission: Option<&mut *mut am_submission>,
) -> am_status {
    create_if_wanted(submission, || {
        let commands = inner(commands)?;
        commands.commit()?;
        Ok(am_submission::new(commands.submission()?.clone()))
    })
}

/// Releases a command buffer. If it was committed, it still runs.
#[unsafe(no_mangle)]
pub extern "C" fn am_commands_release(commands: Option<Box<am_commands>>) {
    release(commands);
}

pub(crate) fn inner(commands: Option<&am_commands>) -> Result<&CommandBuffer> {
    Ok(&required(commands, "commands")?.0)
}
