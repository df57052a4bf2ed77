//! One kernel of a unit with its constants, and the messages about it.

use std::sync::Arc;

use anymetal_ir::{self as ir, Position, Unsupported};
use anymetal_msl::Unit;
use anymetal_reflect::{ConstantValues, Parameter, Signature, Specialization};

use super::DiskCache;
use super::cache::Key;
use crate::{Bounds, Error, KernelInfo, Limits, Result};

/// What a back end builds a kernel from.
pub(crate) struct Function {
    pub(crate) unit: Arc<Unit>,
    pub(super) signature: Signature,
    pub(super) constants: ConstantValues,
    pub(super) specialization: Specialization,
    pub(crate) bounds: Bounds,
    pub(super) cache: DiskCache,
    /// Stands for the kernel's IR.
    pub(super) key: Option<Key>,
}

/// A write that a guard dropped.
pub(crate) struct StrayWrite<'a> {
    /// The name of what the pointer came from.
    pub(crate) object: Option<&'a str>,
    /// Its distance in bytes from the object's start, or else its address.
    pub(crate) offset: i64,
    /// The object's size in bytes.
    pub(crate) size: u64,
    pub(crate) position: Option<&'a Position>,
}

impl Function {
    pub(crate) fn lower(&self) -> Result<ir::Kernel> {
        Ok(self.unit.specialized_kernel(
            &self.signature.name,
            &self.constants,
            &self.specialization,
        )?)
    }

    /// The parameters that stand for the kernel's first bindings, in the same order.
    pub(crate) fn parameters(&self, kernel: &ir::Kernel) -> Result<Vec<Parameter>> {
        let mut declared = self.signature.parameters.iter();
        let others = usize::from(self.signature.logs) + self.specialization.indirect_buffers;
        let found = kernel.bindings[..kernel.bindings.len() - others]
            .iter()
            .map(|binding| {
                declared
                    .find(|parameter| parameter.name == binding.name)
                    .cloned()
            });
        found.collect::<Option<_>>().ok_or_else(|| {
            Error::Device(format!(
                "internal compiler error: the bindings of `{}` are not its parameters",
                kernel.name
            ))
        })
    }

    /// Describes the kernel. `synchronises` is whether it uses threadgroup memory or barriers.
    pub(crate) fn info(
        &self,
        parameters: Vec<Parameter>,
        writes: Vec<bool>,
        synchronises: bool,
        threadgroup_bytes: u64,
    ) -> KernelInfo {
        let Signature {
            name,
            built_ins,
            max_threads_per_group,
            ..
        } = &self.signature;
        let limits = Limits::apple(0);
        KernelInfo {
            name: name.clone(),
            parameters,
            writes,
            is_confined: true,
            logs: self.signature.logs,
            built_ins: built_ins.clone(),
            needs_group_size: synchronises
                || built_ins
                    .iter()
                    .any(|parameter| parameter.built_in.tells_group_size()),
            static_threadgroup_memory: threadgroup_bytes as usize,
            max_threads_per_group: limits
                .max_threads_per_group
                .min(max_threads_per_group.unwrap_or(u32::MAX)),
            execution_width: limits.execution_width,
        }
    }

    pub(crate) fn unsupported(&self, error: Unsupported) -> Error {
        self.unit.explain(&error).into()
    }

    pub(crate) fn stray_write(&self, write: StrayWrite<'_>) -> Error {
        let StrayWrite {
            object,
            offset,
            size,
            position,
        } = write;
        let kernel = &self.signature.name;
        if let Some(deed) = object.and_then(anymetal_ir::trap::deed) {
            return Error::Kernel(format!("kernel `{kernel}` {deed}"));
        }
        let what = match object {
            Some(name) => {
                format!("out of bounds of `{name}`: offset {offset}, size {size} (in bytes)")
            }
            None => format!(
                "out of bounds, to the address {offset:#x}, which is in nothing bound to it"
            ),
        };
        let place = position.map_or_else(String::new, |Position { file, line, .. }| {
            format!(" at {file}:{line}")
        });
        Error::Kernel(format!(
            "kernel `{kernel}` wrote {what}; the write{place} was dropped"
        ))
    }
}
