//! Binds a launch's arguments, checking each against its parameter's type.

use anymetal_hal::{Access, InlineBytes};
use anymetal_reflect::{ParameterKind, Shape};

use super::argument::Kind;
use super::arrange::Placed;
use super::builder::check_length;
use super::host_memory::ArrayBinding;
use super::pack::Packer;
use super::{DispatchBuilder, ElementType, Value};
use crate::Result;
use crate::memory::TensorShape;

const READ_ONLY: &str = "the kernel can write to it, but the array is read-only";

/// Binds a launch's arguments, one for each slot, by the rules on types and writability.
///
/// # Safety
///
/// The builder's batch is finished or dropped within the lifetime of the host arrays.
pub(crate) unsafe fn bind_all<'a>(
    builder: &mut DispatchBuilder<'a>,
    arguments: &'a [Option<Placed<'a, 'a>>],
) -> Result<()> {
    let pipeline = builder.pipeline;
    if let Some((slot, _)) = pipeline.slots().zip(arguments).find(|it| it.1.is_none()) {
        return Err(slot.error("the argument is missing"));
    }
    for (bare_slot, argument) in pipeline.slots().zip(arguments.iter().flatten()) {
        let mut slot = bare_slot;
        slot.given = Some(&argument.0);
        let mismatch = |element: &ElementType, problem: String| {
            let names_it = problem.contains(&format!("holds {element}"));
            (if names_it { bare_slot } else { slot }).error(problem)
        };
        let (declared, tensor) = (&slot.parameter.element, slot.parameter.tensor.as_ref());
        let refusal = |problem: &str| Err(slot.error(problem));
        let describe = |builder: &mut DispatchBuilder<'_>, shape, length| {
            let Some(wanted) = tensor else { return Ok(()) };
            let shape = TensorShape::of_array(wanted, shape, length);
            builder.describe_tensor(slot, shape.map_err(|error| slot.error(error))?)
        };
        match (slot.parameter.kind, &argument.0) {
            (_, Kind::Refused(problem)) => return Err(bare_slot.error(problem)),
            (ParameterKind::Threadgroup, Kind::Threadgroup(length)) => {
                builder.push_threadgroup(*length)
            }
            (ParameterKind::Threadgroup, _) => {
                return refusal("it takes a size of threadgroup memory: threadgroup(bytes)");
            }
            (ParameterKind::Texture, Kind::Value(Value::Texture(texture))) => {
                builder.push_texture(slot, texture)?
            }
            (ParameterKind::Texture, _) => {
                return refusal("it takes a texture, made by the device's `texture`");
            }
            (ParameterKind::Sampler, Kind::Value(Value::Sampler(sampler))) => {
                builder.push_sampler(sampler)
            }
            (ParameterKind::Sampler, _) => {
                return refusal("it takes a sampler, made by the device's `sampler`");
            }
            (ParameterKind::Buffer, Kind::Value(Value::Texture(_) | Value::Sampler(_)))
                if !matches!(declared.shape, Shape::Texture(_) | Shape::Sampler) =>
            {
                return refusal(
                    "it takes a buffer; textures and then samplers come after all the buffers",
                );
            }
            (ParameterKind::Buffer, Kind::Threadgroup(_)) => {
                return refusal("it takes a buffer, not threadgroup memory");
            }
            (ParameterKind::Buffer, Kind::Value(Value::Tensor(given)))
                if !matches!(declared.shape, Shape::Tensor(_)) =>
            {
                builder.push_tensor(slot, given)?
            }
            (ParameterKind::Buffer, Kind::Value(_) | Kind::Bytes(..)) if tensor.is_some() => {
                return refusal("it takes a tensor, or an array or a buffer of that shape");
            }
            (ParameterKind::Buffer, Kind::Value(_) | Kind::Bytes(..))
                if slot.parameter.writable =>
            {
                return refusal(
                    "the kernel can write to it, so it takes an array or a buffer; a plain value would lose the result",
                );
            }
            (ParameterKind::Buffer, Kind::Value(value)) => {
                let mut packer = Packer {
                    device: Some(&pipeline.device),
                    reached: Vec::new(),
                };
                let bytes = packer.pack_elements(declared, value);
                let bytes = bytes.map_err(|problem| slot.error(problem))?;
                builder
                    .add_indirect_buffers(&packer.reached)
                    .map_err(|error| slot.error(error))?;
                builder.push_bytes(slot, bytes)?;
            }
            (ParameterKind::Buffer, Kind::Bytes(bytes, element)) => {
                if let Some((element, last_axis)) = element {
                    let checked = element.check(declared, *last_axis, bytes.len());
                    checked.map_err(|problem| mismatch(element, problem))?;
                }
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
                    .map_err(|problem| mismatch(&pointer.element, problem))?;
                describe(builder, &pointer.shape, pointer.region.length)?;
                builder.push_buffer(slot, &pointer.region)?;
            }
            (ParameterKind::Buffer, Kind::Host(array)) => {
                let length = array.layout.length;
                array
                    .element
                    .check(declared, array.last_axis, length)
                    .map_err(|problem| mismatch(&array.element, problem))?;
                if slot.parameter.writable && array.access == Access::Read {
                    return refusal(READ_ONLY);
                }
                check_length(slot, length)?;
                describe(builder, &array.shape, length)?;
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
