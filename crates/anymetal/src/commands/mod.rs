//! Metal's command model: queues, command buffers and encoders.

mod blit;
mod command_buffer;
mod compute;

pub use blit::BlitEncoder;
pub use command_buffer::{CommandBuffer, CommandQueue};
pub use compute::ComputeEncoder;
