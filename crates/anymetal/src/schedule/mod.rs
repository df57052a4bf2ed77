//! Runs committed work in order, and keeps the host and the queues out of each other's memory.
//!
//! All of the bookkeeping lies under one process-wide lock, held only for moments. A queue
//! with work has a worker thread, which starts and finishes batches on the back end; a blocking
//! launch on an idle queue does the same on the calling thread. Events, callbacks, time-outs and
//! deferred errors exist only here, so they behave alike on every device.

mod backend;
mod batch;
mod brake;
mod callbacks;
mod event;
mod exit;
mod failure;
mod lock;
mod queue;
mod spawn;
mod submission;
mod usage;
mod waiting;
mod watchdog;

pub(crate) use batch::Batch;
pub use event::Event;
pub use exit::wait_at_exit;
pub(crate) use lock::Guarded;
pub(crate) use queue::{Queue, Step};
pub use submission::{Status, Submission};
pub(crate) use usage::{Hold, Intent, Usage, wait_for_addresses};
