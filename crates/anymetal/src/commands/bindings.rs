//! What a compute encoder has bound, and the dispatch that results from it.

use std::collections::BTreeMap;

use anymetal_hal::{self as hal, Access, InlineBytes};
use anymetal_reflect::ParameterKind;

use super::Validation;
use crate::arguments::{DispatchBuilder, Pointer};
use crate::kernel::Slot;
use crate::memory::Region;
use crate::schedule::Batch;
use crate::{Error, Grid, Kernel, Result, Sampler, Size, Tensor, Texture, grid};

/// Metal's tables of bindings.
#[derive(Clone, Default)]
pub(super) struct Bindings {
    pub(super) kernel: Option<Kernel>,
    pub(super) buffers: BTreeMap<u32, Binding>,
    pub(super) textures: BTreeMap<u32, Texture>,
    pub(super) samplers: BTreeMap<u32, Sampler>,
    pub(super) threadgroup_memory: BTreeMap<u32, usize>,
    pub(super) indirect: Vec<Region>,
    pub(super) stage_in_region: [u32; 6],
}

#[derive(Clone)]
pub(super) enum Binding {
    Buffer {
        whole: Region,
        from_offset: Region,
    },
    Bytes(InlineBytes),
    Tensor(Tensor),
    /// A tensor whose elements the parameter decides.
    Array(Box<Pointer>),
}

/// Which threads run.
pub(super) enum Extent {
    Direct(Grid),
    /// The place of the counts of threadgroups, and the size of each.
    Indirect(Region, Size),
}

impl Bindings {
    /// The batch of one dispatch that can also reach `resident`, and the warnings about it.
    pub(super) fn dispatch(
        &self,
        extent: &Extent,
        validation: Validation,
        resident: &[Region],
    ) -> Result<(Batch, Vec<String>)> {
        let no_kernel =
            || Error::argument("the encoder has no kernel to dispatch; call set_kernel first");
        let pipeline = self.kernel.as_ref().ok_or_else(no_kernel)?.pipeline()?;
        let mut batch = Batch::default();
        let grid = match extent {
            Extent::Direct(grid) => grid.resolve(pipeline)?,
            Extent::Indirect(counts, group_size) => {
                let group_size = grid::check_group_size(pipeline, *group_size)?;
                batch.uses(&counts.allocation, Access::Read);
                Some((hal::Grid::Indirect(counts.range()), group_size))
            }
        };
        let mut builder = DispatchBuilder::new(pipeline, &mut batch);
        builder.has_unknown_lengths = true;
        builder.stage_in_region = self.stage_in_region;
        builder.warnings = (validation == Validation::Lenient).then(Vec::new);
        for slot in pipeline.slots() {
            match (self.push(&mut builder, slot), validation) {
                (Some(outcome), _) => outcome?,
                (None, Validation::Lenient) => push_stand_in(&mut builder, slot)?,
                (None, Validation::Strict) => {
                    let (kind, index) = (slot.parameter.kind.name(), slot.parameter.index);
                    return Err(slot.error(format_args!(
                        "it is unbound; nothing is set at {kind} index {index}"
                    )));
                }
            }
        }
        builder.add_indirect_buffers(&self.indirect)?;
        builder.add_indirect_buffers(resident)?;
        let warnings = builder.warnings.take().unwrap_or_default();
        builder.finish(grid)?;
        Ok((batch, warnings))
    }

    pub(super) fn may_follow_pointers(&self) -> bool {
        let pipeline = self
            .kernel
            .as_ref()
            .and_then(|kernel| kernel.pipeline().ok());
        let usage = pipeline.and_then(|pipeline| pipeline.backend.usage());
        usage.is_none_or(|usage| usage.follows_pointers)
    }

    /// Pushes what is bound for `slot`, or gives `None` if nothing is.
    fn push(&self, builder: &mut DispatchBuilder<'_>, slot: Slot<'_>) -> Option<Result<()>> {
        let index = &slot.parameter.index;
        match slot.parameter.kind {
            ParameterKind::Buffer => {
                return Some(match (self.buffers.get(index)?, &slot.parameter.tensor) {
                    (Binding::Tensor(tensor), _) => builder.push_tensor(slot, tensor),
                    (Binding::Array(array), Some(wanted)) => (array.as_tensor(wanted))
                        .map_err(|problem| slot.error(problem))
                        .and_then(|tensor| builder.push_tensor(slot, &tensor)),
                    (Binding::Array(_), None) => Err(slot.error("it takes a buffer, not a tensor")),
                    (_, Some(_)) => Err(slot.error("it takes a tensor, not a buffer or bytes")),
                    (Binding::Buffer { from_offset, .. }, _) => {
                        builder.push_buffer(slot, from_offset)
                    }
                    (Binding::Bytes(bytes), _) => builder.push_bytes(slot, bytes.clone()),
                });
            }
            ParameterKind::Texture => {
                return Some(builder.push_texture(slot, self.textures.get(index)?));
            }
            ParameterKind::Sampler => builder.push_sampler(self.samplers.get(index)?),
            ParameterKind::Threadgroup => {
                builder.push_threadgroup(*self.threadgroup_memory.get(index)?)
            }
            _ => return None,
        }
        Some(Ok(()))
    }
}

/// Metal needs nothing bound for a parameter that the running threads never reach.
fn push_stand_in(builder: &mut DispatchBuilder<'_>, slot: Slot<'_>) -> Result<()> {
    let (parameter, is_used) = (slot.parameter, slot.is_used());
    // Programs written for Metal bind by index, so the message leads with that.
    let unbound = format!(
        "no {} is bound at index {} for `{}` ({}) of kernel `{}`",
        parameter.kind.name(),
        parameter.index,
        parameter.name,
        parameter.type_name,
        slot.pipeline.name()
    );
    match parameter.kind {
        ParameterKind::Buffer => match &parameter.tensor {
            None => builder.push_bytes(slot, InlineBytes::new())?,
            Some(wanted) if !is_used => builder.push_unused_tensor(slot, wanted)?,
            Some(_) => return Err(Error::argument(unbound)),
        },
        ParameterKind::Threadgroup => builder.push_threadgroup(0),
        ParameterKind::Sampler if !is_used => builder.push_sampler(&Sampler(Default::default())),
        ParameterKind::Texture => builder.push_null_texture(slot)?,
        _ => return Err(Error::argument(unbound)),
    }
    if is_used && let Some(warnings) = &mut builder.warnings {
        warnings.push(format!("{unbound}, so it gets an empty one"));
    }
    Ok(())
}
