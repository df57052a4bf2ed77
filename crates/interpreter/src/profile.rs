//! Counts, for each line of the user's source, what a launch does there.

use std::collections::BTreeMap;

use anymetal_ir::{CastOp, File, Kernel, Location, Op, Position, Unsupported};

use crate::decode::Marks;
use crate::hooks::{Context, Hooks};
use crate::lanes::{Mask, WIDTH};
use crate::launch::Threadgroup;
use crate::memory::Memory;
use crate::program::{Instruction, Register, Step, StepIndex};
use crate::requests::{MAX_BYTES, Request};
use crate::{Annotations, Fault, Launch, Program, Space};

/// How many of a line's latest requests a new one may be merged with.
const MERGE_WINDOW: usize = 16;

/// In the time that a GPU's core moves a sector or makes a pass through its banks, it could issue
/// about this many operations.
const MEMORY_WEIGHT: u64 = 4;

/// What one line did, with the library functions that it called.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LineCounts {
    /// How often a SIMD-group ran it.
    pub runs: u64,
    /// The share of their lanes that were active, where its parts count by their cost.
    pub active_lanes: f64,
    /// Arithmetic and SIMD-group operations, counted once for each SIMD-group.
    pub operations: u64,
    /// The bytes that threads read from device memory and textures.
    pub bytes_read: u64,
    /// Those that they wrote there.
    pub bytes_written: u64,
    /// The bytes that threads read from and wrote to threadgroup memory.
    pub threadgroup_bytes: u64,
    /// The sectors of device memory that SIMD-groups asked for.
    pub sectors: u64,
    /// The sectors that would have held the same bytes.
    pub fewest_sectors: u64,
    /// The passes through the banks of threadgroup memory.
    pub passes: u64,
    /// Those of them that were needed only because lanes met in a bank.
    pub bank_conflicts: u64,
}

/// A kernel decoded for a profiled [run](Profiler::run).
#[derive(Debug)]
pub struct Profiler(Program);

impl Profiler {
    /// Decodes a kernel as the front end made it.
    pub fn new(kernel: &Kernel, annotations: &Annotations) -> Result<Self, Unsupported> {
        Program::annotated(kernel, Marks::None, annotations).map(Self)
    }

    /// Runs the kernel as [`Program::run`] does. Gives the lines that ran, in order, too.
    pub fn run(&self, launch: &Launch) -> (Vec<(Position, LineCounts)>, Option<Fault>) {
        let program = &self.0;
        let memory = Memory::new(program, launch.arguments);
        let mut counter = Counter {
            program,
            steps: vec![LineCounts::default(); program.steps.len()],
            lanes: vec![0; program.steps.len()],
            pending: Vec::new(),
            place: None,
        };
        let _ = program.run_with_hooks(launch, &memory, &mut counter);
        counter.settle(0);
        (counter.lines(), program.first_fault(&memory))
    }
}

struct Counter<'a> {
    program: &'a Program,
    /// The counts of each of the user's steps.
    steps: Vec<LineCounts>,
    /// The lanes that took each, in all.
    lanes: Vec<u64>,
    /// The latest requests, each with its site. A compiler would merge those of one statement.
    pending: Vec<(StepIndex, Request)>,
    /// The line that made them.
    place: Option<(File, u32)>,
}

impl Counter<'_> {
    /// Counts the pending requests, but for the last `kept`.
    fn settle(&mut self, kept: usize) {
        let count = self.pending.len().saturating_sub(kept);
        for (site, request) in self.pending.drain(..count) {
            let counts = &mut self.steps[site as usize];
            if request.is_threadgroup {
                let (passes, fewest) = request.passes();
                counts.threadgroup_bytes += request.bytes();
                counts.passes += passes;
                counts.bank_conflicts += passes - fewest;
            } else {
                let (sectors, fewest) = request.sectors();
                *counts.device_bytes(request.is_write) += request.bytes();
                counts.sectors += sectors;
                counts.fewest_sectors += fewest;
            }
        }
    }

    fn add_plain(&mut self, site: StepIndex, mut request: Request) {
        if self.pending.iter().any(|(_, it)| it.covers(&request)) {
            return;
        }
        while let Some((position, joined)) = (self.pending.iter().enumerate())
            .find_map(|(position, (_, it))| Some((position, it.joined(&request)?)))
        {
            self.pending.remove(position);
            request = joined;
        }
        self.pending.push((site, request));
        self.settle(MERGE_WINDOW);
    }

    /// Counts the accesses of the active lanes through one pointer.
    fn access(
        &mut self,
        context: Context,
        instruction: &Instruction,
        pointer: Register,
        is_write: bool,
    ) {
        let registers = &context.threads.registers;
        let (is_plain, widest) = match instruction.op {
            Op::Load(access) | Op::Store(access) => (access.is_plain(), instruction.ty.bytes()),
            Op::Copy(access) | Op::Fill(access) => (true, MAX_BYTES.min(access.align.into())),
            _ => (false, instruction.ty.bytes()),
        };
        let site = self.program.site(context.lane_group.calls(), context.index);
        let (mut sizes, mut lanes_in) = ([0; WIDTH], [Mask(0); 2]);
        for lane in context.lane_group.lanes {
            sizes[lane] = match instruction.op {
                Op::Copy(_) | Op::Fill(_) => registers[instruction.args[2]][lane],
                _ => widest,
            };
            let target = context.resolve(pointer, lane, sizes[lane]);
            if target.view.range(target.offset, sizes[lane]).is_none() {
                continue;
            }
            match (self.program.objects.get(target.origin.0 as usize)).map(|it| it.space) {
                Some(Space::Device | Space::Indirect) => lanes_in[0].0 |= 1 << lane,
                Some(Space::Threadgroup) => lanes_in[1].0 |= 1 << lane,
                // A GPU lays texels out in its own way, so they have no sectors to count.
                Some(Space::Texture) => {
                    *self.steps[site as usize].device_bytes(is_write) += sizes[lane]
                }
                _ => {}
            }
        }
        for (lanes, is_threadgroup) in lanes_in.into_iter().zip([false, true]) {
            let longest = lanes.map(|lane| sizes[lane]).max().unwrap_or(0);
            let mut done = 0;
            while done < longest {
                let size = widest.max(1).min(1 << (longest - done).ilog2());
                let request = Request {
                    lanes: lanes.filtered(|lane| sizes[lane] > done),
                    addresses: lanes.compute(|lane| registers[pointer][lane] + done),
                    size,
                    is_write,
                    is_threadgroup,
                };
                if is_plain {
                    self.add_plain(site, request);
                } else {
                    self.pending.push((site, request));
                    self.settle(0);
                }
                done += size;
            }
        }
    }

    fn lines(&self) -> Vec<(Position, LineCounts)> {
        // A line has many steps in a function, but a template has a function for each instance.
        let mut runs = BTreeMap::<_, u64>::new();
        let mut lines = BTreeMap::<_, (LineCounts, f64)>::new();
        for (step, (counts, &lanes)) in (0..).zip(self.steps.iter().zip(&self.lanes)) {
            if counts.runs > 0
                && let Some(Location { file, line, .. }) = self.program.locations[step as usize]
            {
                let (sum, weights) = lines.entry((file, line)).or_default();
                sum.add(counts);
                // Steps that cost nothing decide only for a line that has no others.
                let weight = counts.cost() as f64 + counts.runs as f64 / 1024.0;
                sum.active_lanes += weight * lanes as f64 / (WIDTH as u64 * counts.runs) as f64;
                *weights += weight;
                let most = runs.entry(((file, line), self.program.function_of(step)));
                let most = most.or_default();
                *most = counts.runs.max(*most);
            }
        }
        for ((line, _), most) in runs {
            lines.entry(line).or_default().0.runs += most;
        }
        let column = 0;
        let position = |(file, line)| self.program.position(Location { file, line, column });
        let finish = |(line, (mut counts, weights)): (_, (LineCounts, f64))| {
            counts.active_lanes /= weights;
            (position(line), counts)
        };
        lines.into_iter().map(finish).collect()
    }
}

impl LineCounts {
    /// A rough weight, by which lines can be ranked.
    pub fn cost(&self) -> u64 {
        self.operations + MEMORY_WEIGHT * (self.sectors + self.passes)
    }

    fn device_bytes(&mut self, is_write: bool) -> &mut u64 {
        match is_write {
            true => &mut self.bytes_written,
            false => &mut self.bytes_read,
        }
    }

    fn add(&mut self, other: &Self) {
        self.operations += other.operations;
        self.bytes_read += other.bytes_read;
        self.bytes_written += other.bytes_written;
        self.threadgroup_bytes += other.threadgroup_bytes;
        self.sectors += other.sectors;
        self.fewest_sectors += other.fewest_sectors;
        self.passes += other.passes;
        self.bank_conflicts += other.bank_conflicts;
    }
}

impl Hooks for Counter<'_> {
    /// Whether the SIMD-group has yet to take its first step.
    type Shadow = bool;

    fn shadow(_: &Threadgroup) -> bool {
        true
    }

    fn start(is_new: &mut bool, _: &Threadgroup) {
        *is_new = true;
    }

    fn before(&mut self, is_new: &mut bool, context: Context, step: &Step) {
        let program = self.program;
        let mut ends_statement = std::mem::take(is_new);
        if let Some(Location { file, line, .. }) = program.own_location(context.index) {
            ends_statement |= self.place.replace((file, line)) != Some((file, line));
            self.steps[context.index as usize].runs += 1;
            self.lanes[context.index as usize] +=
                u64::from(context.lane_group.lanes.0.count_ones());
        }
        ends_statement |= match step {
            Step::Barrier => true,
            Step::Jump(transfer) => {
                transfer.target <= context.index && program.is_user_code(context.index)
            }
            _ => false,
        };
        if ends_statement {
            self.settle(0);
        }
        let Step::Run(instruction) = step else { return };
        let [first, second, _] = instruction.args;
        match instruction.op {
            Op::Load(_) => self.access(context, instruction, first, false),
            Op::Copy(_) => {
                self.access(context, instruction, second, false);
                self.access(context, instruction, first, true);
            }
            op if op.writes_memory() => self.access(context, instruction, first, true),
            // These become part of an address or of a register's name.
            Op::Offset
            | Op::Query(_)
            | Op::HasNativeMath
            | Op::Cast(
                CastOp::Bitcast | CastOp::Truncate | CastOp::ZeroExtend | CastOp::SignExtend,
            ) => {}
            _ => {
                let site = program.site(context.lane_group.calls(), context.index);
                self.steps[site as usize].operations += 1;
            }
        }
    }
}
