//! What a runtime must know about a kernel before it can launch it.

use serde::{Deserialize, Serialize};

/// What a kernel's code does, as opposed to what its signature says.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Facts {
    /// Whether it uses threadgroup memory or threadgroup barriers.
    pub uses_threadgroup: bool,
    /// Whether it can tell how threads are packed into SIMD-groups.
    pub sees_lanes: bool,
    /// Whether it has a loop before optimisation.
    pub has_loops: bool,
    /// The bytes of threadgroup memory that it declares itself, a multiple of 16.
    pub threadgroup_bytes: u64,
    /// For each binding, whether it may be written.
    pub written: Vec<bool>,
    /// For each binding, whether the code refers to it.
    pub used: Vec<bool>,
    /// Whether it has an access through a pointer that came from memory or from an integer.
    pub follows_pointers: bool,
    /// The names of everything that a write can miss, by [`Fault::object`].
    pub objects: Vec<String>,
    /// The messages of its traps, which [`Fault::object`] numbers after the objects.
    pub traps: Vec<String>,
}

impl Facts {
    /// The [message](anymetal_ir::Trap::message) of the trap that left a fault, unless a write did.
    pub fn trap(&self, fault: &Fault) -> Option<&str> {
        let position = (fault.object as usize).checked_sub(self.objects.len())?;
        self.traps.get(position).map(String::as_str)
    }
}

/// The first write that a launch dropped. Generated code fills it in; it starts as zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Fault {
    /// Not zero once a write was dropped. The thread that swaps it first writes the other fields.
    pub claimed: u32,
    /// A position in [`Facts::objects`] followed by [`Facts::traps`], or [`Fault::UNKNOWN_OBJECT`].
    pub object: u32,
    /// How far the write was from the object's start, in bytes.
    pub offset: i64,
    /// The object's size in bytes.
    pub size: u64,
}

impl Fault {
    /// The object of a pointer that leads into nothing bound. The offset is then the address.
    pub const UNKNOWN_OBJECT: u32 = u32::MAX;
}
