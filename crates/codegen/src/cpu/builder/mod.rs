//! Writes LLVM vector code for one instruction set.
//!
//! It works on LLVM operands, and knows nothing of the kernel's values, blocks or plan. Where an
//! instruction set lacks an operation, such as a masked store or a scatter, it writes the fallback.

mod arithmetic;
mod bounded_copy;
mod branches;
mod doubles;
mod masks;
mod moves;
mod outlined;
mod per_lane;
mod shuffles;
mod slots;

use std::ops::{Deref, DerefMut};

use anymetal_ir::llvm::{Label, Operand, Writer};
use anymetal_ir::{Access, CastOp, Type};

pub use bounded_copy::{MAX_COPIED_BYTES, Window};
pub use masks::Mask;
pub use moves::zeros;
pub use shuffles::LaneSource;
pub use slots::{Region, Slots, StackSlot, Temporary, allocas, frame, size_and_alignment};

use self::slots::Storage;
use super::target::Isa;

/// Follows the label that starts a segment, and is followed by its depth in loops.
pub const SEGMENT_MARK: &str = "; depth ";
/// How much text a segment has before it ends at the next chance.
const SEGMENT_BYTES: usize = 4000;

/// Any address may be misaligned.
pub const UNALIGNED: Access = Access::plain(1);

/// A parameter of the kernel's function, or a value that its outer loops define.
pub fn named(ty: Type, name: &str) -> Operand {
    Operand::named(ty, 1, format_args!("%{name}"))
}

/// Where products of tiles pack their factors. The chunks' frames follow it.
pub fn workspace() -> Operand {
    named(Type::Ptr, "frames")
}

/// One address for each lane.
#[derive(Clone, Debug)]
pub struct Addresses {
    pub base: Operand,
    /// Signed, in bytes.
    pub offsets: Operand,
}

/// A [`Writer`] that also writes vector operations of one width.
pub struct Builder {
    writer: Writer,
    isa: Isa,
    width: u32,
    optimizes_for_size: bool,
    is_cold: bool,
    has_absolute_addresses: bool,
    storage: Storage,
    /// Where the last segment starts in the text, if segments are marked.
    segment_start: Option<usize>,
}

impl Builder {
    /// The first `frame_bytes` of each chunk's frame are taken already.
    pub fn new(
        writer: Writer,
        isa: Isa,
        width: u32,
        optimizes_for_size: bool,
        frame_bytes: u64,
    ) -> Self {
        Self {
            writer,
            isa,
            width,
            optimizes_for_size,
            is_cold: false,
            has_absolute_addresses: false,
            storage: Storage::new(frame_bytes),
            segment_start: None,
        }
    }

    /// From now on, marks the segments between which the function may be split.
    pub fn mark_segments(&mut self) {
        self.segment_start = Some(0);
    }

    /// Starts a block that has no phis and may be entered from afar, at this depth in loops.
    pub fn start_segment(&mut self, label: Label, depth: u32) {
        self.start(label);
        if let Some(start) = &mut self.segment_start {
            self.writer.text.pop();
            self.writer
                .top_level(format_args!(" {SEGMENT_MARK}{depth}"));
            *start = self.writer.unmarked_len();
        }
    }

    /// Starts another segment if this one is long. It must come between the code of instructions.
    pub fn limit_segment(&mut self, depth: u32) {
        if (self.segment_start).is_some_and(|start| self.unmarked_len() > start + SEGMENT_BYTES) {
            let label = self.new_label();
            self.jump(label);
            self.start_segment(label, depth);
        }
    }

    pub fn isa(&self) -> Isa {
        self.isa
    }

    /// The lanes of one vector.
    pub fn width(&self) -> u32 {
        self.width
    }

    /// Whether the code being written hardly ever runs, so that it should be short.
    pub fn is_cold(&self) -> bool {
        self.is_cold
    }

    pub fn set_cold(&mut self, is_cold: bool) {
        self.is_cold = is_cold;
    }

    /// The whole module.
    pub fn finish(self) -> String {
        self.writer.finish()
    }

    /// Defines the base of [absolute addresses](Self::absolute_addresses). It is address zero,
    /// hidden from LLVM, which would take any offset from a null pointer to be undefined.
    pub fn define_absolute_base(&mut self) {
        self.line(r#"%anywhere = call ptr asm "", "=r,0"(ptr null) memory(none)"#);
    }

    /// Pointers that share no base, as offsets from address zero.
    pub fn absolute_addresses(&mut self, pointers: &Operand) -> Addresses {
        self.has_absolute_addresses = true;
        Addresses {
            base: named(Type::Ptr, "anywhere"),
            offsets: self.cast(CastOp::Bitcast, pointers, Type::I64),
        }
    }

    /// Whether some access uses addresses that LLVM cannot trace to the object that they lie in.
    pub fn has_absolute_addresses(&self) -> bool {
        self.has_absolute_addresses
    }

    fn prefers_short_code(&self) -> bool {
        self.is_cold || self.optimizes_for_size
    }
}

impl Deref for Builder {
    type Target = Writer;

    fn deref(&self) -> &Writer {
        &self.writer
    }
}

impl DerefMut for Builder {
    fn deref_mut(&mut self) -> &mut Writer {
        &mut self.writer
    }
}
