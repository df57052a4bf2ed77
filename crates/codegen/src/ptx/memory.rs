//! Writes loads, stores and atomics: as wide as possible, and never misaligned.
//!
//! A misaligned access ends the whole context, and the source's types promise nothing. So an access
//! claims only the alignment that is proved. Where its type suggests more, the address is tested,
//! and a cold path takes the parts one by one.

use anymetal_ir::llvm::{Operand, Operands, Writer};
use anymetal_ir::{
    Access, BinaryOp, Block, CastOp, EntitySet, Function, Inst, IntPredicate, Op, Type, Value,
};
use rustc_hash::FxHashMap;

use super::alignment::Alignments;
use super::fault;
use super::objects::Objects;
use crate::Variant;
use crate::analysis::{Address, Origins};
use crate::passes::Cluster;

/// Adjacent loads, or stores, that one instruction can make if they are aligned and in bounds.
struct Run {
    members: Vec<Member>,
    /// Whether it takes a test to know that the address is a multiple of the run's size.
    needs_test: bool,
    /// Whether the members lie in one object, so that the outer two vouch for the others.
    is_in_one_object: bool,
    is_read_only: bool,
    /// The faults of its members, which only the cold path need look at.
    faults: Vec<Value>,
}

#[derive(Clone, Copy)]
struct Member {
    access: Value,
    /// The alignment that is proved.
    alignment: u32,
}

/// How each access of a function is to be made.
pub(super) struct Accesses {
    /// By their first member.
    runs: FxHashMap<Value, Run>,
    /// The faults that runs have taken over.
    moved_faults: EntitySet<Value>,
    alignments: Alignments,
}

impl Accesses {
    pub fn new(
        function: &Function,
        objects: &Objects,
        mut clusters: FxHashMap<Value, Cluster>,
    ) -> Self {
        let origins = Origins::new(function);
        let mut accesses = Self {
            runs: FxHashMap::default(),
            moved_faults: EntitySet::new(),
            alignments: Alignments::new(function, |object| objects.alignment(function, object)),
        };
        let mut ordinary = function
            .insts()
            .filter(|&value| ordinary_access(function, value).is_some());
        while let Some(first) = ordinary.next() {
            let members = clusters
                .remove(&first)
                .map_or_else(|| vec![(first, 0)], |cluster| cluster.members);
            ordinary.by_ref().take(members.len() - 1).for_each(drop);
            let origin = origins.of(function[first].args[0]);
            let is_read_only = |&root: &Value| objects.is_read_only(function, root);
            let mut rest = &members[..];
            while !rest.is_empty() {
                let (count, needs_test) = accesses.longest_run(function, rest);
                let member = |&(access, _): &(Value, u64)| Member {
                    access,
                    alignment: accesses.alignments.of(function[access].args[0]),
                };
                let run = Run {
                    members: rest[..count].iter().map(member).collect(),
                    needs_test,
                    is_in_one_object: !origin.is_unknown,
                    is_read_only: !origin.is_unknown && origin.roots.iter().all(is_read_only),
                    faults: Vec::new(),
                };
                accesses.runs.insert(rest[0].0, run);
                rest = &rest[count..];
            }
        }
        for &block in &function.layout {
            accesses.move_faults(function, block);
        }
        accesses
    }

    /// Gives each run the earlier faults of its block that happen only where a member's guard fails.
    fn move_faults(&mut self, function: &Function, block: Block) {
        let mut waiting: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
        for &value in &function[block].insts {
            if let Some(run) = self.runs.get_mut(&value) {
                let guards = run
                    .members
                    .iter()
                    .filter_map(|member| function[member.access].guard);
                run.faults
                    .extend(guards.filter_map(|guard| waiting.remove(&guard)).flatten());
                self.moved_faults.extend(run.faults.iter().copied());
            } else if let (Op::Fault, Some(fails)) = (function[value].op, function[value].guard)
                && let (Op::Binary(BinaryOp::Xor), &[passes, one]) =
                    (function[fails].op, &function[fails].args[..])
                && function.bits_of(one) == Some(1)
            {
                waiting.entry(passes).or_default().push(value);
            }
        }
    }

    /// How many of the first members to make as one, and whether their address must be tested.
    fn longest_run(&self, function: &Function, members: &[(Value, u64)]) -> (usize, bool) {
        let (first, start) = members[0];
        let (pointer, size) = (
            function[first].args[0],
            function.accessed_type(first).bytes(),
        );
        let claimed = ordinary_access(function, first).map_or(1, |access| access.align);
        let is_adjacent =
            |&(&(_, distance), index): &(&(Value, u64), u64)| distance == start + index * size;
        let adjacent = members
            .iter()
            .zip(0..u64::from(Variant::MAX_ALIGNMENT) / size)
            .take_while(is_adjacent)
            .count();
        for count in (0..=adjacent.ilog2()).rev().map(|power| 1 << power) {
            let bytes = count * size as u32;
            if self.alignments.of(pointer) >= bytes {
                return (count as usize, false);
            }
            if claimed >= bytes && self.alignments.may_have(pointer, bytes) {
                return (count as usize, true);
            }
        }
        (1, false)
    }

    /// Writes an access, together with the rest of its run, or a test of alignment whose answer is
    /// known. Other instructions give `None`.
    pub fn write(
        &self,
        out: &mut Writer,
        function: &Function,
        value: Value,
        operands: &mut Operands,
    ) -> Option<Operand> {
        let inst = &function[value];
        if let Some(run) = self.runs.get(&value) {
            let results = self.write_run(out, function, run, operands);
            for (member, result) in run.members.iter().zip(results) {
                operands.set(member.access, result);
            }
            return Some(operands[value].clone());
        }
        if self.moved_faults.contains(value) {
            return Some(out.fresh(Type::Void, 1));
        }
        if inst.op == Op::Binary(BinaryOp::And) {
            let mask = function.bits_of(inst.args[1])?;
            return (mask < self.alignments.of(inst.args[0]).into())
                .then(|| Operand::constant(inst.ty, 1, 0u8));
        }
        is_atomic(inst.op).then(|| {
            under_guard(out, function, value, operands, |out| {
                atomic(out, function, value, operands)
            })
        })
    }

    /// Gives the value of each member.
    fn write_run(
        &self,
        out: &mut Writer,
        function: &Function,
        run: &Run,
        operands: &Operands,
    ) -> Vec<Operand> {
        let one_by_one = |out: &mut Writer| {
            for &fault in &run.faults {
                fault::write(out, function, fault, operands);
            }
            let write = |member: &Member| {
                let members = std::slice::from_ref(member);
                let single = |out: &mut _| {
                    run.transfer(out, function, members, member.alignment, operands)
                        .remove(0)
                };
                under_guard(out, function, member.access, operands, single)
            };
            run.members.iter().map(write).collect::<Vec<_>>()
        };
        if run.members.len() == 1 && !run.needs_test {
            return one_by_one(out);
        }

        let first = run.members[0].access;
        let bytes = function.accessed_type(first).bytes() as u32 * run.members.len() as u32;
        let as_one = |out: &mut _| run.transfer(out, function, &run.members, bytes, operands);
        let last = run.members.len() - 1;
        let vouching = run
            .members
            .iter()
            .enumerate()
            .filter(|&(index, _)| !run.is_in_one_object || index == 0 || index == last);
        let guards = vouching.filter_map(|(_, member)| function[member.access].guard);
        let mut conditions: Vec<_> = guards.map(|guard| operands[guard].clone()).collect();
        conditions.extend(
            run.needs_test
                .then(|| self.test(out, function, function[first].args[0], bytes, operands)),
        );
        let Some(all) = conditions
            .into_iter()
            .reduce(|a, b| out.binary(BinaryOp::And, &a, &b))
        else {
            return as_one(out);
        };
        let all = likely(out, &all, true);
        // Without these marks LLVM would merge the two paths, keeping the lesser alignment.
        let cold = |out: &mut Writer| {
            out.call("llvm.sideeffect", Type::Void, 1, &[]);
            let results = one_by_one(out);
            out.call("llvm.sideeffect", Type::Void, 1, &[]);
            results
        };
        if !function[first].op.writes_memory() {
            return out.choose(&all, as_one, cold);
        }
        out.choose(
            &all,
            |out| {
                as_one(out);
                Vec::new()
            },
            cold,
        );
        vec![out.fresh(Type::Void, 1); run.members.len()]
    }

    /// Whether a pointer is a multiple of `alignment`. It leaves out the parts that are known to
    /// be, so that one test serves many accesses and all the iterations of a loop.
    fn test(
        &self,
        out: &mut Writer,
        function: &Function,
        pointer: Value,
        alignment: u32,
        operands: &Operands,
    ) -> Operand {
        let Address { base, offset } = Address::of(function, pointer);
        let mask = u64::from(alignment) - 1;
        let mut sum = Operand::constant(Type::I32, 1, offset.constant as u64 & mask);
        let terms = offset
            .terms
            .iter()
            .map(|term| (term.value, term.extension(), term.factor as u64));
        for (value, extension, factor) in terms.chain([(base, CastOp::ZeroExtend, 1)]) {
            if factor.wrapping_mul(self.alignments.of(value).into()) & mask != 0 {
                let whole = out.cast(
                    CastOp::Bitcast,
                    &operands[value],
                    function[value].ty.as_int(),
                );
                let low = out.resize(extension, &whole, Type::I32);
                let scaled = out.binary_with(BinaryOp::Mul, &low, factor & mask);
                sum = out.binary(BinaryOp::Add, &sum, &scaled);
            }
        }
        let remainder = out.binary_with(BinaryOp::And, &sum, mask);
        out.compare(IntPredicate::Eq, &remainder, &remainder.like(0u8))
    }
}

impl Run {
    /// Writes one load or store for adjacent members, and gives their values.
    fn transfer(
        &self,
        out: &mut Writer,
        function: &Function,
        members: &[Member],
        align: u32,
        operands: &Operands,
    ) -> Vec<Operand> {
        let first = members[0].access;
        let (pointer, lanes) = (&operands[function[first].args[0]], members.len() as u32);
        let volatile = ordinary_access(function, first).is_some_and(|access| access.volatile);
        let access = Access {
            volatile,
            ..Access::plain(align)
        };
        let ty = function.accessed_type(first).as_int();
        let vector = |name: &str| Operand::named(ty, lanes, name);
        let insts = members
            .iter()
            .map(|member| &function[member.access])
            .zip(0..);

        if function[first].op.writes_memory() {
            let mut stored = vector("poison");
            for (inst, lane) in insts {
                let bits = out.cast(CastOp::Bitcast, &operands[inst.args[1]], ty);
                stored = if lanes == 1 {
                    bits
                } else {
                    out.assign(
                        ty,
                        lanes,
                        format_args!("insertelement {stored}, {bits}, i32 {lane}"),
                    )
                };
            }
            return vec![out.store(pointer, &stored, access); members.len()];
        }
        let loaded = if self.is_read_only && !volatile {
            // This takes it through the read-only cache, and lets it pass stores and barriers.
            let ty_text = vector("").full_type();
            out.assign(
                ty,
                lanes,
                format_args!("load {ty_text}, {pointer}, align {align}, !invariant.load !{{}}"),
            )
        } else {
            out.load(ty, lanes, pointer, access)
        };
        let extract = |(inst, lane): (&Inst, u32)| {
            let bits = if lanes == 1 {
                loaded.clone()
            } else {
                out.assign(ty, 1, format_args!("extractelement {loaded}, i32 {lane}"))
            };
            out.cast(CastOp::Bitcast, &bits, inst.ty)
        };
        insts.map(extract).collect()
    }
}

fn ordinary_access(function: &Function, value: Value) -> Option<Access> {
    match function[value].op {
        Op::Load(access) | Op::Store(access) if !access.atomic => Some(access),
        _ => None,
    }
}

fn is_atomic(op: Op) -> bool {
    matches!(
        op,
        Op::Atomic(_)
            | Op::CompareExchange
            | Op::Load(Access { atomic: true, .. })
            | Op::Store(Access { atomic: true, .. })
    )
}

/// Writes an atomic among the threads of this GPU; its guard has ruled out misalignment.
fn atomic(out: &mut Writer, function: &Function, value: Value, operands: &Operands) -> Operand {
    const ORDER: &str = "syncscope(\"device\") monotonic";
    let inst = &function[value];
    let arg = |position: usize| &operands[inst.args[position]];
    let (ty, align) = (inst.ty, function.accessed_type(value).bytes());
    let text = match inst.op {
        Op::Load(_) => format!("load atomic {ty}, {} {ORDER}, align {align}", arg(0)),
        Op::Store(_) => format!("store atomic {}, {} {ORDER}, align {align}", arg(1), arg(0)),
        Op::Atomic(op) => format!("atomicrmw {} {}, {} {ORDER}", op.spelling(), arg(0), arg(1)),
        _ => {
            let exchange = format_args!(
                "cmpxchg {}, {}, {} {ORDER} monotonic",
                arg(0),
                arg(1),
                arg(2)
            );
            format!(
                "extractvalue {{ {ty}, i1 }} {}, 0",
                out.assign(ty, 1, exchange).name
            )
        }
    };
    out.assign(ty, 1, text)
}

fn under_guard(
    out: &mut Writer,
    function: &Function,
    access: Value,
    operands: &Operands,
    write: impl FnOnce(&mut Writer) -> Operand,
) -> Operand {
    let Some(guard) = function[access].guard else {
        return write(out);
    };
    let passes = likely(out, &operands[guard], true);
    out.guarded(&passes, write)
}

/// The condition, with a hint that it nearly always has this value.
pub(super) fn likely(out: &mut Writer, condition: &Operand, value: bool) -> Operand {
    out.call(
        "llvm.expect",
        Type::BOOL,
        1,
        &[condition, &condition.like(value)],
    )
}
