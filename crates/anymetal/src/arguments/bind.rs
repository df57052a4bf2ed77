//! Binds a launch's arguments, checking each against its parameter's type.

use anymetal_hal::{Access, InlineBytes};
use anymetal_reflect::ParameterKind;

use super::argument::Kind;
use super::builder::check_length;
use super::host_memory::ArrayBinding;
use super::{Argument, DispatchBuilder, pack};
use crate::Result;

const READ_ONLY: &str = "the kernel can write to it, but the array is read-only";

/// Binds a launch's arguments, one for each slot, by the rules on types and writability.
///
/// # Safety
///
/// The builder's batch is finished or dropped within the lifetime of the host arrays.
pub(crate) unsafe fn bind_all<'a>(
    builder: &mut DispatchBuilder<'a>,
    arguments: &[&'a Argument<'a>],
) -> Result<()> {
    let pipeline = builder.pipeline;
    for (slot, Argument(kind)) in pipeline.slots().zip(arguments.iter().copied()) {
        let declared = &slot.parameter.element;
        let refusal = |problem| Err(slot.error(problem));
        match (slot.parameter.kind, kind) {
            (_, Kind::Refused(problem)) => return refusal(problem.as_str()),
            (ParameterKind::Threadgroup, Kind::Threadgroup(length)) => {
                builder.push_threadgroup(*length)
            }
            (ParameterKind::Threadgroup, _) => {
                return refusal("it takes a size of threadgroup memory: threadgroup(bytes)");
            }
            (ParameterKind::Texture, Kind::Texture(texture)) => {
                builder.push_texture(slot, texture)?
            }
            (ParameterKind::Texture, _) => {
                return refusal("it takes a texture, made by the device's `texture`");
            }
            (ParameterKind::Sampler, Kind::Sampler(sampler)) => builder.push_sampler(sampler),
            (ParameterKind::Sampler, _) => {
                return refusal("it takes a sampler, made by the device's `sampler`");
            }
            (ParameterKind::Buffer, Kind::Texture(_) | Kind::Sampler(_)) => {
                return refusal(
                    "it takes a buffer; textures and then samplers come after all the buffers",
                );
            }
            (ParameterKind::Buffer, Kind::Threadgroup(_)) => {
                return refusal("it takes a buffer, not threadgroup memory");
            }
            (ParameterKind::Buffer, Kind::Value(_) | Kind::Bytes(_)) if slot.parameter.writable => {
                return refusal(
                    "the kernel can write to it, so it takes an array or a buffer; a plain value would lose the result",
                );
            }
            (ParameterKind::Buffer, Kind::Value(value)) => {
                let mut reached = Vec::new();
                value.collect_buffers(&mut reached);
                builder
                    .add_indirect_buffers(&reached)
                    .map_err(|error| slot.error(error))?;
                builder.push_bytes(
                    slot,
                    pack::pack_elements(declared, value).map_err(|problem| slot.error(problem))?,
                )?;
            }
            (ParameterKind::Buffer, Kind::Bytes(bytes)) => {
                builder.push_bytes(slot, InlineBytes::from_slice(bytes))?
            }
            (
                ParameterKind::Buffer,
                Kind::Buffer {
                    pointer,
                    is_read_only,
                },
            ) => {
                if (slot.parameter.writable || slot.is_written) && *is_read_only {
                    return refusal(READ_ONLY);
                }
                pointer
                    .check_elements(declared)
                    .map_err(|problem| slot.error(problem))?;
                builder.push_buffer(slot, &pointer.region)?;
            }
            (ParameterKind::Buffer, Kind::Host(array)) => {
                let length = array.layout.length;
                array
                    .element
                    .check(declared, array.last_axis, length)
                    .map_err(|problem| slot.error(problem))?;
                if slot.parameter.writable && array.access == Access::Read {
                    return refusal(READ_ONLY);
                }
                check_length(slot, length)?;
                let binding = ArrayBinding { slot, array };
                if length == 0 {
                    builder.push_bytes(slot, InlineBytes::new())?;
                } else if binding.can_be_used_in_place()
                    && let Some(region) = pipeline
                        .device
                        .addresses()
                        .find(array.layout.start.addr(), length)
                {
                    builder.push_buffer(slot, &region)?;
                } else {
                    // SAFETY: the caller upholds the same contract.
                    unsafe { builder.push_array(&binding)? };
                }
            }
            _ => return refusal("anymetal cannot bind this kind of parameter"),
        }
    }
    Ok(())
}
