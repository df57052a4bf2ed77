//! Runs committed work in order, and prevents data hazards between the host and the queues.
//!
//! All of the bookkeeping lies under one process-wide lock, which is never held while work runs. A
//! queue with work has a worker thread, which starts and finishes batches on the back end. A
//! blocking launch on an idle queue does the same on the calling thread. Events, callbacks,
//! time-outs and deferred errors exist only here, so they behave alike on every device.
//!
//! | Term | Meaning |
//! |---|---|
//! | Step | A batch of commands, a wait for an event, or a signal of one |
//! | Submission | The steps of one command buffer or launch, as the user sees them |
//! | Claim | A read or a write of an allocation or of a range of addresses |
//! | Hazard | Two claims on the same memory, at least one of which is a write |
//! | Hold | A claim by a host thread, which works like the guard of a reader-writer lock |

mod backend;
mod batch;
mod callbacks;
mod cancellation;
mod describe;
mod event;
mod exit;
mod failure;
mod hazards;
mod lock;
mod queue;
mod spawn;
mod submission;
mod waiting;
mod watchdog;

pub(crate) use batch::Batch;
pub use event::Event;
pub use exit::wait_at_exit;
pub(crate) use hazards::{HazardTracker, Hold, Intent, wait_for_addresses};
pub(crate) use lock::Guarded;
pub(crate) use queue::{Queue, Step};
pub use submission::{Status, Submission};
