//! What can be learned about a function without changing it.

mod address;
mod alignment;
mod conditions;
mod definitions;
mod divergence;
mod group_flow;
mod loops;
mod origins;
mod overlap;
mod pending;
mod possible_bits;
mod probe;
mod range;
mod schedule;
mod shape;
mod thread_values;
mod uniformity;

pub use address::{Address, Sum, accessed_object};
pub use alignment::{Alignments, Widths};
pub use conditions::implied;
pub use definitions::{DefiningBlocks, Incoming};
pub use divergence::{Divergence, is_exit};
pub use group_flow::GroupFlow;
pub use loops::{Loop, Loops};
pub use origins::{Origin, Origins};
pub use overlap::Overlaps;
pub use pending::{Pending, PendingAccesses, Point};
pub use possible_bits::PossibleBits;
pub use probe::{Probe, Sample};
pub use range::Ranges;
pub use schedule::Schedule;
pub use shape::Shape;
pub use thread_values::{ThreadValues, follows_from_thread};
pub use uniformity::Uniformity;
