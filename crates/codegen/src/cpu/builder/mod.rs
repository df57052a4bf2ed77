//! Writes LLVM vector code for one instruction set.
//!
//! It works on LLVM operands, and knows nothing of the kernel's values, blocks or plan. Where an
//! instruction set lacks an operation, such as a masked store or a scatter, it writes the fallback.

mod arithmetic;
mod branches;
mod doubles;
mod masks;
mod moves;
mod outlined;
mod per_lane;
mod shuffles;
mod slots;

use std::ops::{Deref, DerefMut};

use anymetal_ir::llvm::{Operand, Writer};
use anymetal_ir::{Access, CastOp, Type};

pub use masks::Mask;
pub use moves::zeros;
pub use shuffles::LaneSource;
pub use slots::{Region, Slots, Temporary, frame};

use self::slots::Storage;
use super::target::Isa;

/// Any address may be misaligned.
pub const UNALIGNED: Access = Access::plain(1);

/// A parameter of the kernel's function, or a value that its outer loops define.
pub fn named(ty: Type, name: &str) -> Operand {
    Operand::named(ty, 1, format_args!("%{name}"))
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
}

impl Builder {
    /// The first `frame_bytes` of each chunk's frame are taken already.
    pub fn new(isa: Isa, width: u32, optimizes_for_size: bool, frame_bytes: u64) -> Self {
        Self {
            writer: Writer::default(),
            isa,
            width,
            optimizes_for_size,
            is_cold: false,
            has_absolute_addresses: false,
            storage: Storage::new(frame_bytes),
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

    /// Takes the text written since the last call, so that the caller can reorder sections.
    pub fn take_text(&mut self) -> String {
        std::mem::take(&mut self.writer.text)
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
