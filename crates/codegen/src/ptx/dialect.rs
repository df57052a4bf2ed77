//! Writes a kernel as LLVM text for NVPTX.

use std::mem::offset_of;

use anymetal_ir::llvm::{self, Branching, Dialect, Operand, Operands, Writer};
use anymetal_ir::{
    Access, Axis, BinaryOp, Block, Function, IntPredicate, Op, Query, SIMD_WIDTH, SecondaryMap,
    Type, Value,
};
use rustc_hash::FxHashMap;

use super::Target;
use super::abi::{ENTRY_SYMBOL, Launch, SLOT_ALIGN};
use super::access_plan::AccessPlan;
use super::convergence::Lanes;
use super::fault;
use super::math::Math;
use super::memory::Accesses;
use super::objects::{BLOCK, DeviceObjects, parameter};
use super::simd::Members;
use super::small_integers::{write_biased_field, write_unbiasing};
use super::swizzle::Swizzles;
use super::tile_loads::TileLoads;
use super::tiles::Tiles;
use crate::optimize::ATTRIBUTES;

pub(super) struct Nvptx<'a> {
    objects: &'a DeviceObjects<'a>,
    plan: AccessPlan,
    swizzles: Swizzles,
    tiles: Tiles,
    tile_loads: TileLoads,
    math: Math,
    lanes: SecondaryMap<Value, Lanes>,
    target: Target,
    /// What groups have loaded that nothing has used yet, by their first members. Unpacking it
    /// sooner would keep the next loads waiting.
    in_flight: Vec<(Value, Vec<Operand>)>,
    /// For a value that nothing uses but one edge, the block that the edge leaves.
    passed_on_by: FxHashMap<Value, Option<Block>>,
}

impl<'a> Nvptx<'a> {
    pub fn new(
        function: &Function,
        objects: &'a DeviceObjects,
        plan: AccessPlan,
        swizzles: Swizzles,
        (tiles, tile_loads): (Tiles, TileLoads),
        lanes: SecondaryMap<Value, Lanes>,
        target: Target,
    ) -> Self {
        Self {
            math: Math::new(function),
            objects,
            plan,
            swizzles,
            tiles,
            tile_loads,
            lanes,
            target,
            in_flight: Vec::new(),
            passed_on_by: passing_blocks(function),
        }
    }

    /// The whole module.
    pub fn module(mut self, function: &Function, marks_lines: bool) -> String {
        let mut out = Writer::new(marks_lines);
        self.objects.define(&mut out);
        let (bytes, threads) = (
            self.objects.parameters.bytes,
            self.objects.variant.threads(),
        );
        out.top_level(format_args!(
            "define ptx_kernel void @{ENTRY_SYMBOL}(ptr byval([{bytes} x i8]) align {SLOT_ALIGN} \
             \"nvvm.grid_constant\" {BLOCK}) {ATTRIBUTES} \"nvvm.maxntid\"=\"{threads}\" {{"
        ));
        let start = out.new_label();
        out.start(start);
        if self.objects.exposes_parameters(function) {
            // LLVM crashes on a parameter whose address is looked at but does not escape.
            out.line(format_args!(
                "call void asm sideeffect \"\", \"l\"(ptr {BLOCK})"
            ));
        }
        if self.target.starts_early() {
            wait_for_earlier_launch(&mut out);
        }
        llvm::body(&mut out, function, &mut Operands::default(), &mut self);
        out.top_level("}");
        out.finish()
    }

    fn accesses<'b>(&'b self, function: &'b Function, operands: &'b Operands) -> Accesses<'b> {
        Accesses {
            function,
            operands,
            alignments: &self.plan.widths.proved,
            swizzles: &self.swizzles,
        }
    }

    /// The block at whose end a group is first needed, if an edge is all that needs it.
    fn passing_block(&self, first: Value) -> Option<Block> {
        let passed_on_by = |member| self.passed_on_by.get(&member).copied().flatten();
        let mut blocks = self.plan.by_first[&first].accesses().map(passed_on_by);
        let block = blocks.next()?;
        block.filter(|_| blocks.all(|other| other == block))
    }

    /// Defines the members of each group in flight of which one `is_needed`.
    fn unpack(
        &mut self,
        out: &mut Writer,
        function: &Function,
        operands: &mut Operands,
        is_needed: impl Fn(Value) -> bool,
    ) {
        let groups = &self.plan.by_first;
        let has_needed = |(first, _): &mut (Value, _)| groups[first].accesses().any(&is_needed);
        for (first, packed) in Vec::from_iter(self.in_flight.extract_if(.., has_needed)) {
            let loaded =
                (self.accesses(function, operands)).unpacked(out, &groups[&first], &packed);
            for (member, operand) in groups[&first].accesses().zip(loaded) {
                operands.set(member, operand);
            }
        }
    }

    fn members(&self, value: Value, operands: &Operands) -> Members {
        match self.lanes[value] {
            Lanes::All if self.objects.variant.threads().is_multiple_of(SIMD_WIDTH) => {
                Members::Full
            }
            Lanes::All | Lanes::Live => Members::Live,
            Lanes::Mask(mask) => Members::Mask(operands[mask].clone()),
        }
    }

    fn query(&self, out: &mut Writer, query: Query) -> Option<Operand> {
        let mut along =
            |axis: Axis, field| parameter(out, Type::I32, field + axis as usize * size_of::<u32>());
        Some(match query {
            Query::GridSize(axis) => along(axis, offset_of!(Launch, grid)),
            Query::GroupCount(axis) => along(axis, offset_of!(Launch, groups)),
            Query::GroupId(axis) => {
                let first = along(axis, offset_of!(Launch, first_group));
                let register = format!(
                    "llvm.nvvm.read.ptx.sreg.ctaid.{}",
                    ["x", "y", "z"][axis as usize]
                );
                let block = out.call(&register, Type::I32, 1, &[]);
                out.binary(BinaryOp::Add, &block, &first)
            }
            Query::LocalIndex => self.tiles.local_index(out),
            Query::BindingSize(position) => self.objects.binding_size(out, position),
            _ => return None,
        })
    }

    /// Writes an instruction that needs a spelling of our own, apart from a group.
    fn special(
        &self,
        out: &mut Writer,
        function: &Function,
        value: Value,
        operands: &Operands,
    ) -> Option<Operand> {
        let inst = &function[value];
        let arg = |position: usize| &operands[inst.args[position]];
        let members = || self.members(value, operands);
        Some(match inst.op {
            Op::Global(global) => self.objects.address(out, global),
            Op::Local(local) => {
                let (size, align) = (
                    function[local].size,
                    self.objects.alignment(function, inst.op),
                );
                out.assign(
                    Type::Ptr,
                    1,
                    format_args!("alloca [{size} x i8], align {align}"),
                )
            }
            Op::Query(query) => self.query(out, query)?,
            Op::Shuffle => members().shuffle(out, arg(0), arg(1)),
            Op::Ballot => members().ballot(out, arg(0)),
            Op::Reduce(op) => members().reduce(out, self.target, op, arg(0)),
            Op::TileTranspose => self.tiles.transpose(out, &members(), [0, 1, 2].map(arg)),
            Op::SimdBarrier => members().barrier(out),
            Op::Barrier => match inst.guard {
                Some(guard) => out.guarded(&operands[guard], barrier),
                None => barrier(out),
            },
            Op::Fence => out.assign(Type::Void, 1, "fence syncscope(\"device\") seq_cst"),
            Op::Atomic(_)
            | Op::CompareExchange
            | Op::Load(Access { atomic: true, .. })
            | Op::Store(Access { atomic: true, .. }) => {
                self.accesses(function, operands).atomic(out, value)
            }
            // An atomic's guard tests its alignment, which LLVM cannot see through a cast of space.
            Op::Binary(BinaryOp::And)
                if function.bits_of(inst.args[1])?
                    < self.plan.widths.proved.of(inst.args[0]).into() =>
            {
                Operand::constant(inst.ty, 1, 0u8)
            }
            Op::Fault => {
                if !self.plan.moved_faults.contains(value) {
                    fault::write(out, function, &[value], operands);
                }
                out.fresh(Type::Void, 1)
            }
            _ => write_biased_field(out, function, value, operands)
                .or_else(|| write_unbiasing(out, function, value, operands))
                .or_else(|| self.math.write(out, function, value, operands))?,
        })
    }
}

impl Dialect for Nvptx<'_> {
    fn write(
        &mut self,
        out: &mut Writer,
        function: &Function,
        value: Value,
        operands: &mut Operands,
    ) -> Operand {
        let written = match self.plan.by_first.get(&value) {
            Some(group) => group.accesses().collect(),
            None => vec![value],
        };
        let used = Vec::from_iter(written.iter().flat_map(|&it| function[it].operands()));
        self.unpack(out, function, operands, |it| used.contains(&it));
        if function[value].op == Op::TileProduct {
            let members = self.members(value, operands);
            let loads = &mut self.tile_loads;
            if matches!(members, Members::Full) {
                loads.write(out, function, value, &self.swizzles, operands);
            }
            return (self.tiles).write(out, function, value, &members, loads, operands);
        }
        let Some(group) = self.plan.by_first.get(&value) else {
            let special = self.special(out, function, value, operands);
            return special.unwrap_or_else(|| llvm::instruction(out, function, value, operands));
        };
        let packed = self.accesses(function, operands).group(out, group);
        for &member in &written {
            operands.set(member, out.fresh(Type::Void, 1));
        }
        let may_wait = group.has_branch(function) || self.passing_block(value).is_some();
        let is_urgent = !may_wait || packed.is_empty();
        self.in_flight.push((value, packed));
        self.unpack(out, function, operands, |it| is_urgent && it == value);
        operands[value].clone()
    }

    fn end_block(
        &mut self,
        out: &mut Writer,
        function: &Function,
        block: Block,
        operands: &mut Operands,
    ) {
        let firsts = self.in_flight.iter().map(|&(first, _)| first);
        let is_due = |&first: &Value| self.passing_block(first).is_none_or(|it| it == block);
        let due = Vec::from_iter(firsts.filter(is_due));
        self.unpack(out, function, operands, |it| due.contains(&it));
    }
}

fn passing_blocks(function: &Function) -> FxHashMap<Value, Option<Block>> {
    let mut blocks = FxHashMap::default();
    for &block in &function.layout {
        for value in function[block].terminator.operands() {
            let earlier = blocks.entry(value);
            earlier.and_modify(|it| *it = None).or_insert(Some(block));
        }
    }
    for value in function.insts().flat_map(|it| function[it].operands()) {
        blocks.remove(&value);
    }
    blocks
}

/// Waits until the launch ahead has ended.
///
/// Compilers would hoist read-only loads above the wait. They cannot hoist them above an early
/// return, so one follows it that is never taken: no grid is empty.
fn wait_for_earlier_launch(out: &mut Writer) {
    out.line(r#"call void asm sideeffect "griddepcontrol.wait;", "~{memory}"()"#);
    let threads = parameter(out, Type::I32, offset_of!(Launch, grid));
    let is_empty = out.compare(IntPredicate::Eq, &threads, &threads.like(0u8));
    let [leave, go_on] = [(); 2].map(|()| out.new_label());
    out.branch(&is_empty, leave, go_on);
    out.start(leave);
    out.line("ret void");
    out.start(go_on);
}

/// The form that lets lanes arrive apart, as they may after some have returned. It costs nothing
/// where the driver can see that they do not.
fn barrier(out: &mut Writer) -> Operand {
    let number = Operand::constant(Type::I32, 1, 0u8);
    out.call("llvm.nvvm.barrier.cta.sync.all", Type::Void, 1, &[&number])
}
