//! Writes single loads and stores of integers, or of vectors of them.

use anymetal_ir::llvm::{Operand, Writer};
use anymetal_ir::{Access, BinaryOp, CastOp, Type};

/// What is known of the memory that an access reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Memory {
    Ordinary,
    Volatile,
    /// Global memory that nothing writes while the kernel runs. Loads from it go through the
    /// read-only cache, and may pass stores and barriers.
    ReadOnly,
}

impl Memory {
    /// Loads `count` adjacent integers. A lone one may have less than its natural alignment.
    pub fn load(
        self,
        out: &mut Writer,
        pointer: &Operand,
        ty: Type,
        count: u32,
        align: u32,
    ) -> Vec<Operand> {
        if u64::from(align) < ty.bytes() {
            return vec![self.load_in_pieces(out, pointer, ty, align)];
        }
        let loaded = if self == Self::ReadOnly {
            let whole = Operand::named(ty, count, "").full_type();
            let load =
                format_args!("load {whole}, {pointer}, align {align}, !invariant.load !{{}}");
            out.assign(ty, count, load)
        } else {
            out.load(ty, count, pointer, self.access(align))
        };
        unpack(out, &loaded)
    }

    /// Stores adjacent scalars. A lone one may have less than its natural alignment.
    pub fn store(self, out: &mut Writer, pointer: &Operand, values: &[Operand], align: u32) {
        let stored = pack(out, values);
        if u64::from(align) < stored.ty.bytes() {
            return self.store_in_pieces(out, pointer, &stored, align);
        }
        out.store(pointer, &stored, self.access(align));
    }

    // LLVM could cut these up itself, but it would first merge them with their aligned twins.

    fn load_in_pieces(self, out: &mut Writer, pointer: &Operand, ty: Type, align: u32) -> Operand {
        let mut whole = Operand::constant(ty, 1, 0u8);
        for offset in (0..ty.bytes()).step_by(align as usize) {
            let address = out.offset_by(pointer, offset);
            let piece = self.load(out, &address, Type::int_of_bytes(align.into()), 1, align);
            let wide = out.cast(CastOp::ZeroExtend, &piece[0], ty);
            let placed = out.binary_with(BinaryOp::Shl, &wide, 8 * offset);
            whole = out.binary(BinaryOp::Or, &whole, &placed);
        }
        whole
    }

    fn store_in_pieces(self, out: &mut Writer, pointer: &Operand, value: &Operand, align: u32) {
        for offset in (0..value.ty.bytes()).step_by(align as usize) {
            let address = out.offset_by(pointer, offset);
            let low = out.binary_with(BinaryOp::LShr, value, 8 * offset);
            let piece = out.cast(CastOp::Truncate, &low, Type::int_of_bytes(align.into()));
            self.store(out, &address, &[piece], align);
        }
    }

    fn access(self, align: u32) -> Access {
        Access {
            volatile: self == Self::Volatile,
            ..Access::plain(align)
        }
    }
}

/// Scalars of one size as a vector of integers, or a lone one as an integer.
pub(super) fn pack(out: &mut Writer, elements: &[Operand]) -> Operand {
    let bits = |element: &Operand| out.cast(CastOp::Bitcast, element, element.ty.as_int());
    let bits: Vec<Operand> = elements.iter().map(bits).collect();
    out.vector(&bits)
}

pub(super) fn unpack(out: &mut Writer, vector: &Operand) -> Vec<Operand> {
    (0..vector.lanes)
        .map(|lane| out.lane(vector, lane))
        .collect()
}

/// An address space that instructions can name.
///
/// Its accesses take a predicate. A branch in its place would keep neighbouring loads from being in
/// flight together, and the added blocks would take up most of the compile time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Space {
    Global = 1,
    Shared = 3,
}

impl Space {
    /// Loads an aligned integer where `guard` holds, and is zero elsewhere.
    pub fn load_if(
        self,
        out: &mut Writer,
        memory: Memory,
        guard: &Operand,
        pointer: &Operand,
        ty: Type,
    ) -> Operand {
        let (bits, register) = (ty.bits(), register_for(ty));
        let (width, letter) = (register.bits(), register_letter(register));
        let (space, pointer) = (self.name(), self.cast(out, pointer));
        // The clobber keeps it from being run speculatively.
        let (cache, effect) = match memory {
            Memory::ReadOnly => (".nc", "none"),
            _ => ("", "read"),
        };
        // Knowing that the high bits are zero spares a mask where the value is widened.
        let range = match ty == register {
            true => String::new(),
            false => format!("range({register} 0, {}) ", ty.mask() + 1),
        };
        let call = format_args!(
            "call {range}{register} asm \"mov.b{width} $0, 0; @$2 ld.{space}{cache}.u{bits} $0, [$1];\", \
             \"=&{letter},l,b,~{{memory}}\"({pointer}, {guard}) nounwind willreturn memory({effect})"
        );
        let loaded = out.assign(register, 1, call);
        out.cast(CastOp::Truncate, &loaded, ty)
    }

    /// Stores an aligned integer where `guard` holds.
    pub fn store_if(self, out: &mut Writer, guard: &Operand, pointer: &Operand, value: &Operand) {
        let bits = value.ty.bits();
        let value = out.cast(CastOp::ZeroExtend, value, register_for(value.ty));
        let (space, pointer, letter) = (
            self.name(),
            self.cast(out, pointer),
            register_letter(value.ty),
        );
        out.line(format_args!(
            "call void asm sideeffect \"@$2 st.{space}.u{bits} [$0], $1;\", \
             \"l,{letter},b,~{{memory}}\"({pointer}, {value}, {guard}) nounwind willreturn"
        ));
    }

    fn name(self) -> &'static str {
        match self {
            Self::Global => "global",
            Self::Shared => "shared",
        }
    }

    /// A generic pointer as one into this space, with its type.
    pub fn cast(self, out: &mut Writer, pointer: &Operand) -> String {
        let ty = format!("ptr addrspace({})", self as u32);
        let cast = out.assign(
            Type::Ptr,
            1,
            format_args!("addrspacecast {pointer} to {ty}"),
        );
        format!("{ty} {}", cast.name)
    }
}

fn register_for(ty: Type) -> Type {
    Type::Int(ty.bits().max(32) as u8)
}

/// How inline assembly asks for a register of this width.
pub(super) fn register_letter(ty: Type) -> char {
    match ty.bits() {
        16 => 'h',
        32 => 'r',
        _ => 'l',
    }
}
