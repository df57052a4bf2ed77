//! Plans how loads and stores are made: as wide as possible, and never misaligned.
//!
//! A misaligned access ends the whole context, and the source's types promise nothing. So an access
//! relies only on the alignment that is proved. Where more is likely, the address is tested.
//!
//! **Needs** the clusters of `form-clusters`. **Leaves** the function as it is.

use anymetal_ir::{Access, Block, EntitySet, Function, Op, Value};
use rustc_hash::FxHashMap;

use super::objects::DeviceObjects;
use super::transfer::{Memory, Space};
use crate::Variant;
use crate::analysis::{Address, Alignments, Origins};
use crate::bounds::failed_guard;
use crate::pass_manager::Globals;
use crate::passes::Cluster;

/// Neighbouring loads, or stores, that are made in a few wide parts if all are aligned and in
/// bounds.
pub(super) struct AccessGroup {
    /// Each access, with the alignment that is proved for it. Their addresses rise.
    pub members: Vec<(Value, u32)>,
    pub parts: Vec<Part>,
    /// Whether the members lie in one object, so that the guards of the outer two imply the others.
    pub is_in_one_object: bool,
    pub memory: Memory,
    /// Where all the objects that it may lie in are.
    pub space: Option<Space>,
    /// The faults of its members, which cannot happen while all guards pass.
    pub faults: Vec<Value>,
}

/// Adjacent members of a group that one instruction makes.
pub(super) struct Part {
    pub members: Vec<Value>,
    /// The alignment that the instruction relies on.
    pub alignment: u32,
    /// Whether it takes a test to know that the address has it.
    pub needs_test: bool,
}

/// The groups of a function. Each access that is not atomic is in one.
pub(super) struct AccessPlan {
    /// By their first member.
    pub by_first: FxHashMap<Value, AccessGroup>,
    /// The faults that groups have taken over.
    pub moved_faults: EntitySet<Value>,
    pub alignments: Alignments,
}

impl AccessPlan {
    pub fn new(
        function: &Function,
        objects: &DeviceObjects,
        mut clusters: FxHashMap<Value, Cluster>,
    ) -> Self {
        let origins = Origins::new(function);
        let of_object = |object| objects.alignment(function, object);
        let likely = Alignments::likely(function, of_object);
        let mut plan = Self {
            by_first: FxHashMap::default(),
            moved_faults: EntitySet::new(),
            alignments: Alignments::proved(function, of_object),
        };
        let mut accesses = function
            .insts()
            .filter_map(|value| match function[value].op {
                Op::Load(access) | Op::Store(access) if !access.atomic => Some((value, access)),
                _ => None,
            });
        while let Some((first, access)) = accesses.next() {
            let cluster = clusters.remove(&first);
            let members = cluster.map_or_else(|| vec![(first, 0)], |cluster| cluster.members);
            accesses.by_ref().take(members.len() - 1).for_each(drop);
            let origin = origins.of(function[first].args[0]);
            let is_read_only = |&root: &Value| objects.is_read_only_global_memory(function, root);
            let memory = match access.volatile {
                true => Memory::Volatile,
                false if !origin.is_unknown && origin.roots.iter().all(is_read_only) => {
                    Memory::ReadOnly
                }
                false => Memory::Ordinary,
            };
            let mut spaces = (origin.roots.iter()).map(|&root| objects.space(function, root));
            let space = spaces.next().flatten();
            let space = space.filter(|_| !origin.is_unknown && spaces.all(|other| other == space));
            let mut parts = Vec::new();
            let mut rest = &members[..];
            while !rest.is_empty() {
                let part = plan.widest_part(function, &likely, rest);
                rest = &rest[part.members.len()..];
                parts.push(part);
            }
            let proved = |&(access, _): &(Value, u64)| {
                (access, plan.alignments.of(function[access].args[0]))
            };
            let group = AccessGroup {
                members: members.iter().map(proved).collect(),
                parts,
                is_in_one_object: !origin.is_unknown,
                memory,
                space,
                faults: Vec::new(),
            };
            plan.by_first.insert(first, group);
        }
        for &block in &function.layout {
            plan.move_faults(function, block);
        }
        plan
    }

    /// One line for each group, in layout order, such as
    /// `load x: 16 bytes (alignment 16 tested), ReadOnly`.
    pub fn describe(&self, function: &Function, globals: &Globals) -> String {
        let describe_part = |part: &Part| {
            let bytes = part.members.len() as u64 * function.accessed_type(part.members[0]).bytes();
            let proof = if part.needs_test { "tested" } else { "proved" };
            format!("{bytes} bytes (alignment {} {proof})", part.alignment)
        };
        let describe_group = |first: Value, group: &AccessGroup| {
            let is_store = function[first].op.writes_memory();
            let kind = if is_store { "store" } else { "load" };
            let object = match function[Address::of(function, function[first].args[0]).base].op {
                Op::Global(global) => &globals[global].name,
                Op::Local(_) => "a local",
                _ => "a pointer",
            };
            let parts: Vec<String> = group.parts.iter().map(describe_part).collect();
            format!(
                "{kind} {object}: {}, {:?}\n",
                parts.join(" + "),
                group.memory
            )
        };
        (function.insts())
            .filter_map(|first| Some(describe_group(first, self.by_first.get(&first)?)))
            .collect()
    }

    /// The most that one instruction can make of these accesses, starting with the first.
    fn widest_part(
        &self,
        function: &Function,
        likely: &Alignments,
        members: &[(Value, u64)],
    ) -> Part {
        let (first, start) = members[0];
        let (pointer, size) = (
            function[first].args[0],
            function.accessed_type(first).bytes(),
        );
        let claimed = match function[first].op {
            Op::Load(Access { align, .. }) | Op::Store(Access { align, .. }) => align,
            _ => 1,
        };
        let claimed = claimed.max(likely.of(pointer));
        let places = (start..start + u64::from(Variant::MAX_ALIGNMENT)).step_by(size as usize);
        let adjacent = members
            .iter()
            .zip(places)
            .take_while(|(member, place)| member.1 == *place)
            .count();
        let proved = self.alignments.of(pointer);
        let part = |count: u32, alignment: u32| Part {
            members: members[..count as usize]
                .iter()
                .map(|member| member.0)
                .collect(),
            alignment,
            needs_test: alignment > proved,
        };
        for count in (0..=adjacent.ilog2()).rev().map(|power| 1 << power) {
            let bytes = count * size as u32;
            if proved >= bytes || claimed >= bytes && self.alignments.may_have(pointer, bytes) {
                return part(count, bytes.max(proved));
            }
        }
        part(1, proved)
    }

    /// Gives each group the earlier faults of its block that happen only where a member's guard
    /// fails.
    fn move_faults(&mut self, function: &Function, block: Block) {
        let mut waiting: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
        for &value in &function[block].insts {
            if let Some(group) = self.by_first.get_mut(&value) {
                let guards = group
                    .members
                    .iter()
                    .filter_map(|member| function[member.0].guard);
                group
                    .faults
                    .extend(guards.filter_map(|guard| waiting.remove(&guard)).flatten());
                self.moved_faults.extend(group.faults.iter().copied());
            } else if function[value].op == Op::Fault
                && let Some(passes) = failed_guard(function, value)
            {
                waiting.entry(passes).or_default().push(value);
            }
        }
    }
}
