//! Brings together accesses that lie a constant distance apart, such as the parts of a `float4`,
//! so that a back end can make them as one.
//!
//! **Needs** the guards in place and the control flow final.
//!
//! **Leaves** the members of each [`Cluster`] as consecutive instructions, in the order of their
//! addresses. No access has moved past one that it may alias.

use anymetal_ir::{Block, Function, Op, SecondaryMap, Value};
use rustc_hash::FxHashMap;

use crate::analysis::{Address, DefiningBlocks};

/// The most groups that wait for members at once.
const MAX_OPEN: usize = 64;

/// The bytes of far-flung loads that a cluster takes, all of which occupy registers at once.
const MAX_FAR_BYTES: u64 = 128;

/// How far apart the members of a cluster may be, in bytes.
#[derive(Clone, Copy, Debug)]
pub struct Reach {
    /// Accesses this far apart gain nothing from each other,
    pub near: u64,
    /// unless they are guarded loads, which can share one test.
    pub far: u64,
}

/// Loads, or stores, of one size that do not overlap. They are consecutive instructions.
#[derive(Clone, Debug)]
pub struct Cluster {
    /// Each access, with its distance in bytes from the first. The distances rise.
    pub members: Vec<(Value, u64)>,
}

/// Accesses that may still gain a member.
struct Open {
    /// Their address but for its constant.
    address: Address,
    is_store: bool,
    bytes: u64,
    members: Vec<(Value, i64)>,
}

/// Gives each cluster by its first member. Two globals may share bytes only if `overlapping`.
pub fn form_clusters(
    function: &mut Function,
    overlapping: bool,
    reach: Reach,
) -> FxHashMap<Value, Cluster> {
    let definitions = DefiningBlocks::new(function);
    let mut clusters = FxHashMap::default();
    for block in function.layout.clone() {
        let groups = find_groups(function, block, overlapping, reach);
        if !groups.is_empty() {
            let formed = reorder(function, &definitions, block, groups);
            clusters.extend(
                formed
                    .into_iter()
                    .map(|cluster| (cluster.members[0].0, cluster)),
            );
        }
    }
    clusters
}

fn find_groups(function: &Function, block: Block, overlapping: bool, reach: Reach) -> Vec<Open> {
    let are_apart = |a: Value, b: Value| match (function[a].op, function[b].op) {
        (Op::Global(_), Op::Global(_)) if overlapping => false,
        (first, second) => a != b && first.is_constant() && second.is_constant(),
    };
    let (mut open, mut closed): (Vec<Open>, _) = (Vec::new(), Vec::new());
    for &value in &function[block].insts {
        let op = function[value].op;
        let (Op::Load(access) | Op::Store(access)) = op else {
            if op.has_effect() && op != Op::Fault {
                closed.append(&mut open);
            }
            continue;
        };
        if !access.is_plain() {
            closed.append(&mut open);
            continue;
        }
        let mut address = Address::of(function, function[value].args[0]);
        let constant = std::mem::take(&mut address.offset.constant);
        let (is_store, bytes) = (op.writes_memory(), function.accessed_type(value).bytes());
        let admits = |group: &Open| {
            let may_be_far = |load: Value| !is_store && function[load].guard.is_some();
            let has_room = (group.members.len() as u64) * bytes < MAX_FAR_BYTES;
            let fits = |&(member, other): &(Value, i64)| {
                let is_far = has_room && may_be_far(value) && may_be_far(member);
                let limit = if is_far { reach.far } else { reach.near };
                (bytes..limit).contains(&other.abs_diff(constant))
            };
            (&group.address, group.is_store, group.bytes) == (&address, is_store, bytes)
                && group.members.iter().all(fits)
        };
        let nearness = |group: &Open| group.members.iter().map(|it| it.1.abs_diff(constant)).min();
        let admitting = (0..open.len()).rev().filter(|&at| admits(&open[at]));
        let nearest = admitting.min_by_key(|&at| nearness(&open[at]));
        let joined = nearest.map(|position| open.remove(position));
        let conflicts = |group: &mut Open| {
            (is_store || group.is_store) && !are_apart(group.address.base, address.base)
        };
        closed.extend(open.extract_if(.., conflicts));
        if open.len() > MAX_OPEN {
            closed.push(open.remove(0));
        }
        let mut group = joined.unwrap_or(Open {
            address,
            is_store,
            bytes,
            members: Vec::new(),
        });
        group.members.push((value, constant));
        open.push(group);
    }
    closed.append(&mut open);
    closed.retain(|group| group.members.len() > 1);
    closed
}

/// Moves loads up to their group's first and stores down to its last.
fn reorder(
    function: &mut Function,
    definitions: &DefiningBlocks,
    block: Block,
    groups: Vec<Open>,
) -> Vec<Cluster> {
    let mut group_of = FxHashMap::default();
    for (position, group) in groups.iter().enumerate() {
        group_of.extend(group.members.iter().map(|member| (member.0, position)));
    }
    let mut clusters = Vec::new();
    let mut order = Vec::new();
    let mut is_placed = SecondaryMap::<Value, bool>::new();
    function[block]
        .params
        .iter()
        .for_each(|&param| is_placed[param] = true);
    for &value in &function[block].insts {
        let mut members = vec![(value, 0)];
        if let Some(group) = group_of.get(&value).map(|&position| &groups[position]) {
            let anchor = if group.is_store {
                group.members.last()
            } else {
                group.members.first()
            };
            if anchor.is_some_and(|anchor| anchor.0 == value) {
                members.clone_from(&group.members);
            } else if group.is_store {
                continue;
            }
        }
        // A load's address and guard come along with it, unless they depend on something else.
        members.retain(|&(member, _)| {
            let is_ready = |operand, is_placed: &SecondaryMap<Value, bool>| {
                is_placed[operand] || definitions.of(operand) != Some(block)
            };
            let mut pending: Vec<Value> = function[member].operands().collect();
            while let Some(&operand) = pending.last() {
                let missing = function[operand]
                    .operands()
                    .find(|&needed| !is_ready(needed, &is_placed));
                match missing {
                    _ if is_ready(operand, &is_placed) => _ = pending.pop(),
                    _ if !function[operand].op.is_pure() => return false,
                    Some(needed) => pending.push(needed),
                    None => {
                        is_placed[operand] = true;
                        order.push(operand);
                    }
                }
            }
            !is_placed[member]
        });
        members.sort_unstable_by_key(|member| member.1);
        for &(member, _) in &members {
            is_placed[member] = true;
            order.push(member);
        }
        if let [(_, first), _, ..] = members[..] {
            let distances = members
                .iter()
                .map(|&(member, constant)| (member, constant.abs_diff(first)));
            clusters.push(Cluster {
                members: distances.collect(),
            });
        }
    }
    function[block].insts = order;
    clusters
}
