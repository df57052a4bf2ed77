//! Writes a function's control flow, with phis for its block parameters. A [`Dialect`] writes the
//! instructions.

use std::ops::Index;

use super::instruction::instruction;
use super::writer::{Label, Operand, Writer, list};
use crate::{Block, Cfg, Edge, Function, SecondaryMap, Terminator, Value};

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

    /// Writes what must come before a block's terminator.
    fn end_block(&mut self, _: &mut Writer, _: &Function, _: Block, _: &mut Operands) {}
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
    let marks = out.marks_of(function);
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
                out.mark = marks.of_value(value);
                let operand = dialect.write(out, function, value, operands);
                operands.set(value, operand);
            }
        }
        dialect.end_block(out, function, block, operands);
        out.mark = marks.of_terminator(function, block);
        body.terminator(out, block, operands);
        out.mark = None;
        texts[block] = out.take_text();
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
