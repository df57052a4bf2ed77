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
        if count == 1 {
            return vec![loaded];
        }
        let extract = |lane| out.assign(ty, 1, format_args!("extractelement {loaded}, i32 {lane}"));
        (0..count).map(extract).collect()
    }

    /// Stores adjacent integers. A lone one may have less than its natural alignment.
    pub fn store(self, out: &mut Writer, pointer: &Operand, values: &[Operand], align: u32) {
        let (ty, count) = (values[0].ty, values.len() as u32);
        if u64::from(align) < ty.bytes() {
            return self.store_in_pieces(out, pointer, &values[0], align);
        }
        let insert = |vector: Operand, (lane, value)| {
            out.assign(
                ty,
                count,
                format_args!("insertelement {vector}, {value}, i32 {lane}"),
            )
        };
        let stored = match values {
            [scalar] => scalar.clone(),
            _ => values
                .iter()
                .enumerate()
                .fold(Operand::named(ty, count, "poison"), insert),
        };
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

/// Loads an aligned integer from [`Memory::ReadOnly`] where `guard` holds, and is zero elsewhere.
///
/// A predicate does it without the branch that would keep neighbouring loads from being merged and
/// their addresses from being shared. The clobber keeps it from being run speculatively.
pub(super) fn load_read_only_if(
    out: &mut Writer,
    guard: &Operand,
    pointer: &Operand,
    ty: Type,
) -> Operand {
    let (bits, register) = (ty.bits(), Type::Int(ty.bits().max(16) as u8));
    let (width, letter) = (register.bits(), register_letter(register));
    let global = out.assign(
        Type::Ptr,
        1,
        format_args!("addrspacecast {pointer} to ptr addrspace(1)"),
    );
    let call = format_args!(
        "call {register} asm \"mov.b{width} $0, 0; @$2 ld.global.nc.u{bits} $0, [$1];\", \
         \"=&{letter},l,b,~{{memory}}\"(ptr addrspace(1) {}, {guard}) nounwind willreturn memory(none)",
        global.name,
    );
    let loaded = out.assign(register, 1, call);
    out.cast(CastOp::Truncate, &loaded, ty)
}

/// How inline assembly asks for a register of this width.
pub(super) fn register_letter(ty: Type) -> char {
    match ty.bits() {
        16 => 'h',
        32 => 'r',
        _ => 'l',
    }
}
