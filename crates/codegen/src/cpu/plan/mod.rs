//! The decisions of vectorisation, made before any code is written.
//!
//! Everything here is an analysis of the scalar IR. Nothing here knows LLVM text, and a [`Plan`]
//! can be printed, so a test can check a decision without reading the code that follows from it.

mod accesses;
mod addressing;
mod coalescing;
mod kernel;
mod lane_offsets;
mod lanes;
mod locals;
mod order;
mod print;
mod streams;
mod tiles;
mod values;

pub use accesses::{AccessGroup, Accesses, Form, Strided};
pub use addressing::{AddressMode, ScalarGuard, StrideProof};
pub use coalescing::{Coalesced, Footprint, Segment, Words};
pub use kernel::Kernel;
pub use lanes::Lanes;
pub use locals::{Indexing, LocalLayout, Locals};
pub use order::Run;
pub use streams::{CACHE_LINE, PrefetchedLines, Streams};
pub use tiles::{ELEMENT_BYTES, OCTET, Packing, Panel, TilePlan, left_copies};
pub use values::{Place, Repr, ValuePlan};

use anymetal_ir::{Block, Function, Value};

use super::target::Isa;
use crate::analysis::Probe;

/// The instructions, times parts, from which compile time matters more than the fastest code.
const LARGE_KERNEL: usize = 3000;

/// How one variant of a kernel is to be vectorised.
pub struct Plan<'a> {
    kernel: Kernel<'a>,
    isa: Isa,
    optimizes_for_size: bool,
    values: ValuePlan<'a>,
    locals: Locals,
    streams: Streams<'a>,
    accesses: Accesses,
    tiles: TilePlan,
}

impl<'a> Plan<'a> {
    /// The function must have been through the CPU's own [passes](super::passes).
    pub fn new(kernel: Kernel<'a>, lanes: Lanes, isa: Isa) -> Self {
        let function = kernel.function();
        let optimizes_for_size = function.insts().count() * lanes.parts as usize > LARGE_KERNEL;
        let values = ValuePlan::new(kernel, lanes);
        let locals = Locals::new(function, &values);
        let mut probe = Probe::new(function);
        let streams = Streams::new(kernel, &values, &mut probe, isa, optimizes_for_size);
        let accesses = Accesses::new(kernel, &values, &locals, &mut probe, isa);
        Self {
            kernel,
            isa,
            optimizes_for_size,
            values,
            locals,
            streams,
            accesses,
            tiles: TilePlan::new(function, lanes.width),
        }
    }

    pub fn kernel(&self) -> Kernel<'a> {
        self.kernel
    }

    pub fn function(&self) -> &'a Function {
        self.kernel.function()
    }

    pub fn isa(&self) -> Isa {
        self.isa
    }

    pub fn lanes(&self) -> Lanes {
        self.values.lanes()
    }

    /// Whether the kernel is so large that compiling it takes seconds.
    pub fn optimizes_for_size(&self) -> bool {
        self.optimizes_for_size
    }

    pub fn values(&self) -> &ValuePlan<'a> {
        &self.values
    }

    pub fn locals(&self) -> &Locals {
        &self.locals
    }

    pub fn streams(&self) -> &Streams<'a> {
        &self.streams
    }

    pub fn accesses(&self) -> &Accesses {
        &self.accesses
    }

    pub fn tiles(&self) -> &TilePlan {
        &self.tiles
    }

    /// A block's instructions, in the order in which they are written.
    pub fn runs(&self, block: Block) -> Vec<Run> {
        order::runs(
            self.function(),
            &self.values,
            block,
            self.isa.vector_registers(),
        )
    }

    /// How the addresses of an access's lanes are computed, where each lane needs its own.
    pub fn address_mode(&self, access: Value) -> AddressMode {
        AddressMode::of(self.kernel, &self.values, access)
    }

    /// One scalar comparison that shows that a guard holds in every lane of a part, if there is one
    /// and it is worth the second copy of the access.
    pub fn scalar_guard(&self, guard: Value) -> Option<ScalarGuard> {
        // With AVX-512, the mask costs less than the branch.
        let is_worthwhile = self.isa != Isa::Avx512 && !self.optimizes_for_size;
        ScalarGuard::of(self.function(), &self.values, guard).filter(|_| is_worthwhile)
    }
}
