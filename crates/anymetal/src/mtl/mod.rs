//! What an implementation of Metal's own API needs besides the rest of this crate: descriptors
//! that hold Apple's enumeration numbers, function constants given as bytes, heaps, and the
//! answers to questions about GPU families.
//!
//! Python's `Metal` module is built on it. Such a layer converts its language's objects, and
//! leaves the rules to these items:
//!
//! | Metal | Here |
//! |---|---|
//! | `MTLResourceOptions`, `MTLCompileOptions` | [`storage`], [`math_mode`] |
//! | `MTLTextureDescriptor`, `MTLSamplerDescriptor` | [`TextureDescriptor`], [`SamplerDescriptor`] |
//! | `MTLFunctionConstantValues` | [`FunctionConstantValues`] |
//! | `MTLHeap` | [`Heap`] |
//! | `supportsFamily:`, `supportsFeatureSet:` | [`supports_family`], [`supports_feature_set`] |
//! | An offset and a length in a buffer | [`Buffer::byte_range`](crate::Buffer::byte_range) |
//! | `replaceRegion:`, `getBytes:` | [`Texture::write_region`](crate::Texture::write_region), [`read_region`](crate::Texture::read_region) |
//! | `MTLBlitCommandEncoder`, `MTLComputeCommandEncoder` | A [`BlitEncoder`](crate::BlitEncoder) and a [`ComputeEncoder`](crate::ComputeEncoder) with [`Validation::Lenient`](crate::Validation::Lenient) |
//! | `enqueue`, `addScheduledHandler:` | [`CommandBuffer::enqueue`](crate::CommandBuffer::enqueue), [`commit_and_notify`](crate::CommandBuffer::commit_and_notify) |

mod constant_values;
mod families;
mod heap;
mod options;
mod sampler_descriptor;
mod texture_descriptor;

pub use constant_values::FunctionConstantValues;
pub use families::{supports_family, supports_feature_set};
pub use heap::{Heap, HeapBuffer};
pub use options::{math_mode, storage};
pub use sampler_descriptor::SamplerDescriptor;
pub use texture_descriptor::TextureDescriptor;
