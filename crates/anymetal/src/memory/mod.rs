//! Buffers and textures, and the host's ways of reaching them.

mod address_map;
mod allocation;
mod buffer;
mod region;
mod texture;
mod view;

pub(crate) use address_map::AddressMap;
pub(crate) use allocation::{Allocation, Owner};
pub use buffer::Buffer;
pub(crate) use region::{Region, join_regions, overlap};
pub use texture::Texture;
pub use view::{HostView, ReadGuard, WriteGuard};
