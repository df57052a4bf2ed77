//! Metal's command model: queues, command buffers and encoders.

mod bindings;
mod blit;
mod blit_plan;
mod command_buffer;
mod compute;
mod queue;
mod validation;

pub use blit::BlitEncoder;
pub use command_buffer::CommandBuffer;
pub use compute::ComputeEncoder;
pub use queue::CommandQueue;
pub use validation::Validation;
