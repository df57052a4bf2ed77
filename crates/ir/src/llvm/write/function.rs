//! Writes the body of a function, one thread's worth.

use std::ops::Index;

use super::branching::Branching;
use super::writer::{Label, Operand, Writer, list};
use crate::{
    Access, BinaryOp, Block, CastOp, Cfg, Edge, FastMath, Function, Op, SecondaryMap, Terminator,
    Type, Unroll, Value,
};

/// The operand that stands for each value written so far.
#[derive(Debug, Default)]
pub struct Operands(SecondaryMap<Value, Option<Operand>>);

impl Operands {
    /// Records the operand of a value.
    pub fn set(&mut self, value: Value, operand: Operand) {
        self.0[value] = Some(operand);
    }

    /// The operand of a value, if it has one yet.
    pub fn get(&self, value: Value) -> Option<&Operand> {
        self.0[value].as_ref()
    }
}

impl Index<Value> for Operands {
    type Output = Operand;

    fn index(&self, value: Value) -> &Operand {
        let operand = self.get(value);
        operand.unwrap_or_else(|| panic!("{value} is used where it is not defined"))
    }
}

/// Decides how values are written.
pub trait Dialect {
    /// Writes an instruction, or at the start of the function the address of a global or local.
    /// It may start new blocks, and may leave the work to [`instruction`].
    ///
    /// It is not asked about a value that it has already [set](Operands::set).
    fn write(
        &mut self,
        out: &mut Writer,
        function: &Function,
        value: Value,
        operands: &mut Operands,
    ) -> Operand;
}

/// The dialect that the [reader](crate::llvm::Reader) reads back.
#[derive(Debug)]
pub(super) struct Portable;

impl Dialect for Portable {
    fn write(
        &mut self,
        out: &mut Writer,
        function: &Function,
        value: Value,
        operands: &mut Operands,
    ) -> Operand {
        instruction(out, function, value, operands)
    }
}

/// Writes a value in the portable dialect, under its guard.
pub fn instruction(
    out: &mut Writer,
    function: &Function,
    value: Value,
    operands: &Operands,
) -> Operand {
    match function[value].guard {
        Some(guard) => out.guarded(&operands[guard], |out| {
            unguarded(out, function, value, operands)
        }),
        None => unguarded(out, function, value, operands),
    }
}

fn unguarded(out: &mut Writer, function: &Function, value: Value, operands: &Operands) -> Operand {
    let inst = &function[value];
    let args: Vec<&Operand> = inst.args.iter().map(|&arg| &operands[arg]).collect();
    let ty = inst.ty;
    match (inst.op, &args[..]) {
        (Op::Const(bits), _) => Operand::constant(ty, 1, bits),
        (Op::Global(global), _) => Operand::named(ty, 1, format_args!("@{global}")),
        (Op::FunctionAddress(id), _) => Operand::named(ty, 1, format_args!("@{id}")),
        (Op::Local(local), _) => {
            let local = &function[local];
            out.assign(
                ty,
                1,
                format_args!("alloca [{} x i8], align {}", local.size, local.align),
            )
        }
        // LLVM would compute the `float` in 16 bits instead. It would then keep `float`'s fast-math
        // flags, or take a conversion of a large integer for exact.
        (Op::Cast(op @ CastOp::FloatTruncate), [x])
            if may_overflow_if_narrowed(function, inst.args[0], 4) =>
        {
            let wide = out.fenced(x);
            out.cast(op, &wide, ty)
        }
        (op, _) => out.operation(op, ty, inst.math, &args),
    }
}

/// Whether an optimiser might find a float to be a sum, product or quotient, or to be converted from
/// an integer of more than 16 bits. It looks `depth` instructions deep.
fn may_overflow_if_narrowed(function: &Function, value: Value, depth: u32) -> bool {
    use BinaryOp::{CopySign, FMax, FMin};
    let inst = &function[value];
    match inst.op {
        Op::Const(_) => false,
        Op::Cast(CastOp::SignedToFloat | CastOp::UnsignedToFloat) => {
            function[inst.args[0]].ty.bits() > 16
        }
        Op::Cast(CastOp::FloatExtend) => function[inst.args[0]].ty == Type::BFloat,
        Op::Unary(_) | Op::Binary(FMin | FMax | CopySign) if depth > 0 => {
            (inst.args.iter()).any(|&arg| may_overflow_if_narrowed(function, arg, depth - 1))
        }
        _ => true,
    }
}

impl Writer {
    /// Writes any operation that stands in a block, on scalars.
    pub fn operation(&mut self, op: Op, ty: Type, math: FastMath, args: &[&Operand]) -> Operand {
        match (op, args) {
            (Op::Load(access), [pointer]) => self.load(ty, 1, pointer, access),
            (Op::Store(access), [pointer, value]) => self.store(pointer, value, access),
            (Op::Atomic(op), [pointer, operand]) => {
                let op = op.spelling();
                self.assign(
                    ty,
                    1,
                    format_args!("atomicrmw {op} {pointer}, {operand} monotonic"),
                )
            }
            (Op::CompareExchange, _) => {
                let text = format_args!("cmpxchg {} monotonic monotonic", list(args));
                let pair = self.assign(ty, 1, text).name;
                self.assign(ty, 1, format_args!("extractvalue {{ {ty}, i1 }} {pair}, 0"))
            }
            (Op::Copy(access) | Op::Fill(access), [to, from, length]) => {
                let name = if from.ty == Type::Ptr {
                    "llvm.memmove"
                } else {
                    "llvm.memset"
                };
                let volatile = Operand::constant(Type::BOOL, 1, access.volatile);
                self.call(name, ty, 1, &[to, from, length, &volatile])
            }
            (Op::Fence, _) => self.assign(ty, 1, "fence seq_cst"),
            (Op::Call(callee), _) => self.call(&callee.to_string(), ty, 1, args),
            (Op::CallIndirect, [pointer, args @ ..]) => {
                let (pointer, args) = (&pointer.name, list(args));
                self.assign(ty, 1, format_args!("call {ty} {pointer}({args})"))
            }
            _ => self.pure(op, ty, math, args),
        }
    }

    /// Writes a load. LLVM takes its alignment as a promise.
    pub fn load(&mut self, ty: Type, lanes: u32, pointer: &Operand, access: Access) -> Operand {
        let (before, after) = access_words(access, ty);
        let loaded = super::writer::full_type(ty, lanes);
        self.assign(
            ty,
            lanes,
            format_args!("load {before}{loaded}, {pointer}{after}"),
        )
    }

    /// Writes a store. LLVM takes its alignment as a promise.
    pub fn store(&mut self, pointer: &Operand, value: &Operand, access: Access) -> Operand {
        let (before, after) = access_words(access, value.ty);
        self.assign(
            Type::Void,
            1,
            format_args!("store {before}{value}, {pointer}{after}"),
        )
    }

    /// The attachment that passes an unrolling request on, for the end of a loop's back edge.
    pub fn loop_attachment(&mut self, request: Unroll) -> String {
        let property = match request {
            Unroll::Rarely => "disable_nonforced\"".to_owned(),
            Unroll::Never => "unroll.disable\"".to_owned(),
            Unroll::Enable => "unroll.enable\"".to_owned(),
            Unroll::Full => "unroll.full\"".to_owned(),
            Unroll::By(count) | Unroll::AtLeast(count) => format!("unroll.count\", i32 {count}"),
        };
        // Unless told what the resulting loops are, LLVM forbids unrolling them.
        let sequel = match request {
            Unroll::AtLeast(_) => {
                r#", !{!"llvm.loop.unroll.followup_all", !{!"anymetal.unrolled"}}"#
            }
            _ => "",
        };
        let (node, request) = (self.unique(), self.unique());
        self.declare(format_args!(
            "!{node} = distinct !{{!{node}, !{request}{sequel}}}"
        ));
        self.declare(format_args!("!{request} = !{{!\"llvm.loop.{property}}}"));
        format!(", !llvm.loop !{node}")
    }
}

fn access_words(access: Access, ty: Type) -> (String, String) {
    let word = |present, word| if present { word } else { "" };
    let before = [
        word(access.atomic, "atomic "),
        word(access.volatile, "volatile "),
    ];
    let align = if access.atomic {
        ty.bytes()
    } else {
        access.align.into()
    };
    let after = format!("{}, align {align}", word(access.atomic, " monotonic"));
    (before.concat(), after)
}

/// Writes a function's blocks, continuing the block that `out` has started. The operands of the
/// function's parameters must be set already.
pub fn body(
    out: &mut Writer,
    function: &Function,
    operands: &mut Operands,
    dialect: &mut dyn Dialect,
) {
    let cfg = Cfg::new(function);
    let mut body = Body {
        function,
        cfg: &cfg,
        labels: SecondaryMap::new(),
        incoming: SecondaryMap::new(),
        loop_attachments: SecondaryMap::new(),
    };
    for &block in cfg.order() {
        body.labels[block] = out.new_label();
        body.loop_attachments[block] = function[block]
            .unroll
            .map(|request| out.loop_attachment(request));
        for value in function.uses_in(block) {
            if function[value].op.is_constant() && operands.get(value).is_none() {
                let operand = dialect.write(out, function, value, operands);
                operands.set(value, operand);
            }
        }
    }
    out.jump(body.labels[function.entry()]);

    // Definitions must be written before their uses, but phis after all their arguments.
    let head = std::mem::take(&mut out.text);
    let mut texts: SecondaryMap<Block, String> = SecondaryMap::new();
    for &block in cfg.order() {
        out.start(body.labels[block]);
        out.text.clear();
        if block != function.entry() {
            for &param in &function[block].params {
                operands.set(param, out.fresh(function[param].ty, 1));
            }
        }
        for &value in &function[block].insts {
            if operands.get(value).is_none() {
                let operand = dialect.write(out, function, value, operands);
                operands.set(value, operand);
            }
        }
        body.terminator(out, block, operands);
        texts[block] = std::mem::take(&mut out.text);
    }
    out.text = head;
    for &block in function.layout.iter().filter(|&&block| cfg.reaches(block)) {
        out.start(body.labels[block]);
        body.phis(out, block, operands);
        out.text.push_str(&texts[block]);
    }
}

struct Body<'f> {
    function: &'f Function,
    cfg: &'f Cfg,
    labels: SecondaryMap<Block, Label>,
    incoming: SecondaryMap<Block, Vec<(Label, &'f [Value])>>,
    loop_attachments: SecondaryMap<Block, Option<String>>,
}

impl<'f> Body<'f> {
    fn terminator(&mut self, out: &mut Writer, block: Block, operands: &Operands) {
        match &self.function[block].terminator {
            Terminator::Return(None) => out.line("ret void"),
            Terminator::Return(Some(value)) => out.line(format_args!("ret {}", operands[*value])),
            Terminator::Jump(edge) => self.jump(out, block, edge),
            Terminator::Branch(condition, [then, otherwise]) if then.target == otherwise.target => {
                // A phi cannot tell two edges from one block apart.
                let labels = [out.new_label(), out.new_label()];
                out.branch(&operands[*condition], labels[0], labels[1]);
                for (label, edge) in labels.into_iter().zip([then, otherwise]) {
                    out.start(label);
                    self.jump(out, block, edge);
                }
            }
            Terminator::Branch(condition, edges) => {
                let [then, otherwise] = edges.each_ref().map(|edge| self.take(out, edge));
                let (condition, attachment) = (&operands[*condition], self.attachment(block));
                out.line(format_args!(
                    "br {condition}, label {then}, label {otherwise}{attachment}"
                ));
            }
        }
    }

    fn jump(&mut self, out: &mut Writer, block: Block, edge: &'f Edge) {
        let target = self.take(out, edge);
        out.line(format_args!("br label {target}{}", self.attachment(block)));
    }

    fn take(&mut self, out: &Writer, edge: &'f Edge) -> Label {
        self.incoming[edge.target].push((out.current(), &edge.args));
        self.labels[edge.target]
    }

    fn attachment(&self, block: Block) -> &str {
        let mut targets = self.function[block].terminator.successors();
        let header = targets.find(|&target| self.cfg.dominates(target, block));
        header
            .and_then(|header| self.loop_attachments[header].as_deref())
            .unwrap_or("")
    }

    fn phis(&self, out: &mut Writer, block: Block, operands: &Operands) {
        if block == self.function.entry() {
            return;
        }
        for (position, &param) in self.function[block].params.iter().enumerate() {
            let pair = |(from, args): &(Label, &[Value])| {
                format!("[ {}, {from} ]", operands[args[position]].name)
            };
            let (phi, pairs) = (
                &operands[param],
                list(self.incoming[block].iter().map(pair)),
            );
            out.line(format_args!("{} = phi {} {pairs}", phi.name, phi.ty));
        }
    }
}
