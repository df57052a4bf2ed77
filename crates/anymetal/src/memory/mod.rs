//! Buffers and textures, and the host's ways of reaching them.

mod address_map;
mod allocation;
mod buffer;
mod region;
mod texture;
mod texture_region;
mod view;

pub(crate) use address_map::AddressMap;
pub(crate) use allocation::{Allocation, Owner};
pub use buffer::Buffer;
pub(crate) use region::{Region, join_regions, overlap};
pub use texture::Texture;
pub(crate) use texture_region::StridedBytes;
pub use texture_region::{Strides, TextureRegion};
pub use view::{HostView, ReadGuard, WriteGuard};
