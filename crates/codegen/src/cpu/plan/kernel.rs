//! The input of vectorisation, and what it says about the objects that accesses touch.

use anymetal_ir::{
    Access, Block, Function, Global, GlobalData, Op, PrimaryMap, Storage, Unroll, Value,
};

use crate::analysis::{Address, Loops, accessed_object};
use crate::lower::Lowered;
use crate::passes::Cluster;
use crate::{Prepared, Variant};

/// One thread's code for one variant, with what is known about its objects.
#[derive(Clone, Copy)]
pub struct Kernel<'a> {
    lowered: &'a Lowered,
    prepared: &'a Prepared,
    variant: &'a Variant,
}

impl<'a> Kernel<'a> {
    pub fn new(lowered: &'a Lowered, prepared: &'a Prepared, variant: &'a Variant) -> Self {
        Self {
            lowered,
            prepared,
            variant,
        }
    }

    pub fn function(self) -> &'a Function {
        &self.lowered.function
    }

    pub fn loops(self) -> &'a Loops {
        &self.lowered.loops
    }

    pub fn globals(self) -> &'a PrimaryMap<Global, GlobalData> {
        &self.lowered.globals
    }

    pub fn variant(self) -> &'a Variant {
        self.variant
    }

    pub fn is_threadgroup(self, global: Global) -> bool {
        self.prepared.is_threadgroup(global)
    }

    /// Where a threadgroup variable lies within the threadgroup's memory.
    pub fn threadgroup_offset(self, global: Global) -> u64 {
        self.prepared.threadgroup_offsets[global]
    }

    /// Whether a block lies in the guarded copy of a loop, which hardly ever runs.
    pub fn is_cold(self, block: Block) -> bool {
        let around = self.loops().innermost(block);
        around.is_some_and(|each| self.function()[each.header].unroll == Some(Unroll::Cold))
    }

    /// The buffer that an access touches, with its position among the bindings.
    pub fn buffer_of(self, access: Value) -> Option<(Global, u32)> {
        let Op::Global(global) = accessed_object(self.function(), access) else {
            return None;
        };
        let Storage::Binding(position) = self.globals()[global].storage else {
            return None;
        };
        (!self.is_threadgroup(global)).then_some((global, position))
    }

    /// The cluster of neighbouring accesses that starts with this one.
    pub(super) fn cluster_at(self, access: Value) -> Option<&'a Cluster> {
        self.lowered.clusters.get(&access)
    }

    /// Whether the emitted access must be atomic or volatile. One core runs a whole threadgroup, so
    /// nothing in threadgroup memory or in a local needs to be. Any address may be misaligned.
    pub(super) fn access_flags(self, access: Value) -> Access {
        let object = accessed_object(self.function(), access);
        let is_private =
            matches!(object, Op::Local(_)) || self.prepared.is_threadgroup_object(object);
        match self.function()[access].op {
            _ if is_private => Access::plain(1),
            Op::Load(flags) | Op::Store(flags) => Access { align: 1, ..flags },
            _ => Access {
                atomic: true,
                ..Access::plain(1)
            },
        }
    }

    /// Whether a value is a load that cannot fault and reads what no launch changes while it runs.
    pub(super) fn is_invariant_load(self, value: Value) -> bool {
        let (function, inst) = (self.function(), &self.function()[value]);
        if !matches!(inst.op, Op::Load(flags) if flags.is_plain()) {
            return false;
        }
        let address = Address::of(function, inst.args[0]);
        let (Op::Global(global), Some(offset @ 0..)) =
            (function[address.base].op, address.fixed_offset())
        else {
            return false;
        };
        let Storage::Binding(position) = self.globals()[global].storage else {
            return false;
        };
        let is_safe = match self.variant.fixed_size(position) {
            Some(size) => offset as u64 + inst.ty.bytes() <= size,
            None => inst.guard.is_some() && !self.variant.overlapping,
        };
        is_safe && self.prepared.unchanging_globals.contains(global) && !self.is_threadgroup(global)
    }
}
