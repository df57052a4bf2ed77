//! Chooses the form of each load, store and atomic: the cheapest that its address's shape allows.

use anymetal_ir::{Access, BinaryOp, Function, Op, Type, Value};
use rustc_hash::FxHashMap;

use super::addressing::StrideProof;
use super::coalescing::{Coalesced, Footprint, Words};
use super::kernel::Kernel;
use super::lane_offsets::lane_offsets;
use super::locals::{Indexing, LocalLayout, Locals};
use super::values::{Place, ValuePlan};
use crate::analysis::{Probe, Sample, ThreadValues, accessed_object};
use crate::cpu::target::Isa;

/// With more elements between neighbouring lanes, shuffling is no faster than gathering.
const MAX_STRIDE_ELEMENTS: i64 = 8;
/// How deep an address's expression is searched for the `xor` of a butterfly.
const MAX_BUTTERFLY_DEPTH: u32 = 6;

/// The code that an access becomes. In the examples, `i` is the thread's index and `n` is uniform.
#[derive(Debug)]
pub enum Form {
    /// A load of what never changes, such as `params.n`, made once in the prologue.
    Hoisted,
    /// `x[n]`: one scalar load or store.
    Uniform,
    /// A load from a uniform address that only some lanes may make, or from one that is only
    /// likely to be uniform, such as `x[i / n]`: one scalar load, then a broadcast.
    Broadcast(StrideProof),
    /// `x[i]`: one vector load or store.
    Contiguous(StrideProof),
    /// `x[4 * i + 1]`, or the components of a `float4`: a few vector moves and shuffles.
    Strided(Strided),
    /// `x[i / 4 * n + i % 4]`, or a whole record for each lane: one move for each segment of memory
    /// that the lanes touch, and shuffles.
    Coalesced(Coalesced),
    /// `x[i ^ distance]`: one vector move and a permutation.
    Butterfly { distance: Value },
    /// `x[index[i]]`: a gather or scatter.
    Gather,
    /// An access to a local whose copies are interleaved.
    Interleaved {
        layout: LocalLayout,
        granule: u64,
        indexing: Indexing,
    },
    /// An atomic in a kernel that runs one thread at a time.
    Scalar,
    /// An atomic update of a uniform address: the lanes' updates are combined, and applied with one
    /// compare-and-swap.
    AggregatedAtomic,
    /// Any other atomic or volatile access: one scalar access for each active lane.
    PerLane,
}

/// Accesses to some fields of an array of short structures, one structure for each lane.
#[derive(Debug)]
pub struct Strided {
    /// The elements from one lane's structure to the next.
    pub stride: u32,
    /// For each access, the index of its element, counted from the first access's.
    pub fields: Vec<u32>,
    pub proof: StrideProof,
}

/// Accesses that are emitted as one. Only strided and coalesced groups have several members.
#[derive(Debug)]
pub struct AccessGroup {
    /// Consecutive instructions, with rising addresses.
    pub members: Vec<Value>,
    /// Whether the emitted access is atomic or volatile.
    pub flags: Access,
    pub form: Form,
}

impl AccessGroup {
    pub fn leader(&self) -> Value {
        self.members[0]
    }
}

/// The group of every access.
pub struct Accesses {
    by_leader: FxHashMap<Value, AccessGroup>,
}

impl Accesses {
    pub(super) fn new<'a>(
        kernel: Kernel<'a>,
        values: &ValuePlan<'a>,
        locals: &Locals,
        probe: &mut Probe<'a>,
        isa: Isa,
    ) -> Self {
        let function = kernel.function();
        let mut classifier = Classifier {
            kernel,
            function,
            values,
            locals,
            probe,
            isa,
            threads: ThreadValues::new(values.lanes().count() * values.lanes().chunks),
        };
        let mut by_leader = FxHashMap::default();
        let mut accesses = function
            .insts()
            .filter(|&value| function[value].op.is_access());
        while let Some(access) = accesses.next() {
            let alone = [(access, 0)];
            let mut rest = kernel
                .cluster_at(access)
                .map_or(&alone[..], |cluster| &cluster.members);
            accesses.by_ref().take(rest.len() - 1).for_each(drop);
            while let [(leader, _), ..] = *rest {
                let (count, form) = classifier.first_group(rest);
                let members = rest[..count].iter().map(|member| member.0).collect();
                let flags = kernel.access_flags(leader);
                by_leader.insert(
                    leader,
                    AccessGroup {
                        members,
                        flags,
                        form,
                    },
                );
                rest = &rest[count..];
            }
        }
        Self { by_leader }
    }

    /// The group that starts with an instruction. A group's other members have none of their own.
    pub fn led_by(&self, value: Value) -> Option<&AccessGroup> {
        self.by_leader.get(&value)
    }
}

/// An access, with its distance in bytes from the start of its cluster.
type Member = (Value, u64);

struct Classifier<'a, 'b> {
    kernel: Kernel<'a>,
    function: &'a Function,
    values: &'b ValuePlan<'a>,
    locals: &'b Locals,
    probe: &'b mut Probe<'a>,
    isa: Isa,
    threads: ThreadValues,
}

impl Classifier<'_, '_> {
    /// How many of some neighbouring accesses, from the first on, are made together, and how.
    fn first_group(&mut self, members: &[Member]) -> (usize, Form) {
        let first = members[0].0;
        if self.values.place(first) == Place::Prologue {
            return (1, Form::Hoisted);
        }
        // A pixel's bytes are cut from its word more cheaply than they are shuffled.
        let is_pixel = members.len() == 4
            && self.function.accessed_type(first).bytes() == 1
            && self.values.likely_stride(first) == Some(4);
        if let Some(strided) = self.strided(members).filter(|_| !is_pixel) {
            return (strided.fields.len(), Form::Strided(strided));
        }
        if members.len() > 1
            && let Some(coalesced) = self.coalesced(members)
        {
            return (members.len(), Form::Coalesced(coalesced));
        }
        match self.coalesced(&members[..1]) {
            Some(coalesced) => (1, Form::Coalesced(coalesced)),
            None => (1, self.single(first)),
        }
    }

    /// Whether an access is a plain load or store of something other than a local, so that it may
    /// be part of a wider move.
    fn may_be_widened(&self, access: Value) -> bool {
        matches!(self.function[access].op, Op::Load(_) | Op::Store(_))
            && self.kernel.access_flags(access).is_plain()
            && !matches!(accessed_object(self.function, access), Op::Local(_))
    }

    /// Takes the members that lie within one stride of the first, if that stride is short.
    fn strided(&self, members: &[Member]) -> Option<Strided> {
        let (leader, start) = members[0];
        let stride = self.values.likely_stride(leader)?;
        let bytes = self.function.accessed_type(leader).bytes();
        let elements = stride / bytes as i64;
        let is_short = stride % bytes as i64 == 0 && (2..=MAX_STRIDE_ELEMENTS).contains(&elements);
        (is_short && self.may_be_widened(leader)).then(|| Strided {
            stride: elements as u32,
            fields: (members.iter().map(|member| member.1 - start))
                .take_while(|&distance| distance < stride as u64 && distance.is_multiple_of(bytes))
                .map(|distance| (distance / bytes) as u32)
                .collect(),
            proof: StrideProof::of(self.kernel, self.values, leader),
        })
    }

    /// Takes all the members, if moving segments promises to beat gathers or scatters.
    fn coalesced(&mut self, members: &[Member]) -> Option<Coalesced> {
        let (leader, start) = members[0];
        let (ty, width) = (
            self.function.accessed_type(leader),
            self.values.lanes().width,
        );
        let is_irregular = width >= 4
            && self.may_be_widened(leader)
            && ![Some(0), Some(ty.bytes() as i64)].contains(&self.values.likely_stride(leader))
            && self.butterfly_distance(leader).is_none();
        if !is_irregular {
            return None;
        }
        let distances: Vec<u64> = members.iter().map(|member| member.1 - start).collect();
        let is_store = self.function[leader].op.writes_memory();
        let words = Words::new(ty.as_int(), &distances, is_store)?;
        let footprints: Vec<Footprint> = (self.values.parts())
            .map(|part| self.footprint(leader, part, &words))
            .collect();
        let has_wide_words = members.len() > 1 && words.ty != Type::I8;
        let saves_moves = has_wide_words || footprints[0].segments.len() <= width as usize / 2;
        saves_moves.then(|| {
            let offsets = lane_offsets(self.function, self.values, &mut self.threads, leader);
            let proved_offsets = offsets.filter(|offsets| {
                let mut parts = footprints
                    .iter()
                    .zip(offsets.of_lanes.chunks(width as usize));
                parts.all(|(footprint, lanes)| footprint.fits(lanes, words.ty.bytes() as i64))
            });
            Coalesced {
                words,
                footprints,
                proved_offsets,
            }
        })
    }

    /// Guesses a part's footprint from its addresses in two unrelated, made-up launches.
    fn footprint(&mut self, access: Value, part: u32, words: &Words) -> Footprint {
        let lanes = self.values.lanes();
        let address = |lane| {
            [(0, 0), (1, lanes.chunks - 1)].map(|(seed, chunk)| {
                let thread = chunk * lanes.count() + part * lanes.width + lane;
                let group = 1 + seed;
                self.probe.address(
                    access,
                    Sample {
                        seed,
                        thread,
                        group,
                    },
                )
            })
        };
        let addresses: Vec<[i64; 2]> = (0..lanes.width).map(address).collect();
        let (bytes, positions) = (words.ty.bytes() as i64, &words.positions);
        let whole = Footprint::new(&addresses, bytes, positions);
        let has_slow_shuffles = self.isa != Isa::Avx512 && i64::from(lanes.width) * bytes == 32;
        (has_slow_shuffles && whole.segments.len() > 1 && positions.len() > 1)
            .then(|| Footprint::in_halves(&addresses, bytes, positions))
            .flatten()
            .unwrap_or(whole)
    }

    /// The form of an access that is neither strided nor coalesced.
    fn single(&mut self, access: Value) -> Form {
        let (inst, values) = (&self.function[access], self.values);
        if let Op::Local(local) = accessed_object(self.function, access)
            && let layout = self.locals.layout(local)
            && let Some(granule) = layout.granule
        {
            let offset = self.function[inst.args[0]].args.get(1).copied();
            let indexing = Indexing::of(values, offset, layout.size, granule);
            return Form::Interleaved {
                layout,
                granule,
                indexing,
            };
        }
        let flags = self.kernel.access_flags(access);
        let has_uniform_address = values.is_uniform(inst.args[0]);
        let has_uniform_guard = inst.guard.is_none_or(|guard| values.is_uniform(guard));
        match inst.op {
            Op::Load(_) | Op::Store(_) if has_uniform_address && has_uniform_guard => Form::Uniform,
            _ if values.lanes().width == 1 => Form::Scalar,
            Op::Load(_) | Op::Store(_) if flags.is_plain() => self.vector_move(access),
            Op::Atomic(_) if flags.atomic && has_uniform_address => Form::AggregatedAtomic,
            _ => Form::PerLane,
        }
    }

    /// The form of a plain load or store whose lanes may differ in address or guard.
    fn vector_move(&mut self, access: Value) -> Form {
        let bytes = self.function.accessed_type(access).bytes() as i64;
        let is_load = matches!(self.function[access].op, Op::Load(_));
        let proof = || StrideProof::of(self.kernel, self.values, access);
        match self.values.likely_stride(access) {
            Some(stride) if stride == bytes => Form::Contiguous(proof()),
            Some(0) if is_load => Form::Broadcast(proof()),
            _ => match self.butterfly_distance(access) {
                Some(distance) => Form::Butterfly { distance },
                None => Form::Gather,
            },
        }
    }

    /// The `d` of an index `i ^ d`, if the lanes seem to cover one contiguous vector between them.
    fn butterfly_distance(&mut self, access: Value) -> Option<Value> {
        let distance = self.find_xor_operand(self.function[access].args[0], MAX_BUTTERFLY_DEPTH)?;
        let mut addresses: Vec<i64> = (0..self.values.lanes().width)
            .map(|thread| self.probe.address(access, Sample::thread(thread)))
            .collect();
        addresses.sort_unstable();
        let bytes = self.function.accessed_type(access).bytes() as i64;
        let is_contiguous =
            (addresses.windows(2)).all(|pair| pair[1].wrapping_sub(pair[0]) == bytes);
        is_contiguous.then_some(distance)
    }

    /// The uniform operand of an `xor` in a varying expression.
    fn find_xor_operand(&self, value: Value, depth: u32) -> Option<Value> {
        let inst = &self.function[value];
        let mut args = inst.args.iter().copied();
        match inst.op {
            op if depth == 0 || !op.is_pure() || self.values.is_uniform(value) => None,
            Op::Binary(BinaryOp::Xor) => args.find(|&arg| self.values.is_uniform(arg)),
            _ => args.find_map(|arg| self.find_xor_operand(arg, depth - 1)),
        }
    }
}
