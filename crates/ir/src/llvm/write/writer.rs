//! Typed operands, labels and lines of LLVM text.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Write};
use std::rc::Rc;

use super::lines::{LineMark, LineMarks};
use crate::{Function, Type};

/// A scalar or vector in LLVM text. `Display` gives its type and then its name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    /// The type of each lane.
    pub ty: Type,
    /// The number of lanes; 1 is a scalar.
    pub lanes: u32,
    /// Its name or literal.
    pub name: Rc<str>,
    /// The bits of every lane, if it is that constant.
    pub bits: Option<u128>,
}

impl Operand {
    /// An operand with this name or literal.
    pub fn named(ty: Type, lanes: u32, name: impl Display) -> Self {
        Self {
            ty,
            lanes,
            name: name.to_string().into(),
            bits: None,
        }
    }

    /// The constant with these bits, cut to the type's width, in every lane.
    pub fn constant(ty: Type, lanes: u32, bits: impl Into<u128>) -> Self {
        let bits = bits.into() & (u128::MAX >> (128 - ty.bits().max(1)));
        let scalar = match ty {
            Type::Half => format!("0xH{bits:04X}"),
            Type::BFloat => format!("0xR{bits:04X}"),
            Type::Float => format!("0x{:016X}", float_as_double(bits as u32)),
            Type::Ptr if bits == 0 => "null".to_owned(),
            Type::Ptr => format!("inttoptr (i64 {bits} to ptr)"),
            Type::BOOL => (bits != 0).to_string(),
            _ => {
                let unused = 128 - ty.bits().max(1);
                ((bits << unused) as i128 >> unused).to_string()
            }
        };
        let name = match lanes {
            1 => scalar,
            _ => format!("splat ({ty} {scalar})"),
        };
        Self {
            bits: Some(bits),
            ..Self::named(ty, lanes, name)
        }
    }

    /// The constant vector with these bits in its lanes.
    pub fn constants(ty: Type, lanes: impl IntoIterator<Item = u64>) -> Self {
        let lanes: Vec<_> = lanes
            .into_iter()
            .map(|bits| Self::constant(ty, 1, bits))
            .collect();
        match &lanes[..] {
            [scalar] => scalar.clone(),
            _ => Self::named(ty, lanes.len() as u32, format_args!("<{}>", list(&lanes))),
        }
    }

    /// The constant of this operand's type that has these bits in every lane.
    #[must_use]
    pub fn like(&self, bits: impl Into<u128>) -> Self {
        Self::constant(self.ty, self.lanes, bits)
    }

    /// Its type in LLVM text.
    pub fn full_type(&self) -> impl Display + use<> {
        full_type(self.ty, self.lanes)
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.full_type(), self.name)
    }
}

pub(super) fn full_type(ty: Type, lanes: u32) -> impl Display {
    fmt::from_fn(move |f| match lanes {
        1 => ty.fmt(f),
        _ => write!(f, "<{lanes} x {ty}>"),
    })
}

pub(super) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    items.join(", ")
}

/// Widens with integer operations, since a float conversion would make a signalling NaN quiet or,
/// in some modes, flush a denormal.
fn float_as_double(bits: u32) -> u64 {
    let sign = u64::from(bits >> 31) << 63;
    let fraction = u64::from(bits & 0x007f_ffff);
    match u64::from(bits >> 23 & 0xff) {
        0 => sign | (fraction as f64 * 2f64.powi(-149)).to_bits(),
        0xff => sign | 0x7ff << 52 | fraction << 29,
        exponent => sign | (exponent + 1023 - 127) << 52 | fraction << 29,
    }
}

/// The name of a basic block. `Display` gives it as a branch names it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Label(u32);

impl Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "%L{}", self.0)
    }
}

/// A growing LLVM module. LLVM's intrinsics need neither declaring nor type suffixes.
#[derive(Debug, Default)]
pub struct Writer {
    /// The text so far.
    pub text: String,
    declarations: BTreeSet<String>,
    /// The type and lanes of each numbered name. Those of labels mean nothing.
    names: Vec<(Type, u32)>,
    current: Label,
    marks_lines: bool,
    /// What the next instructions are marked with.
    pub mark: Option<LineMark>,
    /// How much of the text is marks.
    mark_bytes: usize,
}

impl Writer {
    /// An empty module, whose instructions get [marks](LineMark) if `marks_lines`.
    pub fn new(marks_lines: bool) -> Self {
        Self {
            marks_lines,
            ..Self::default()
        }
    }

    /// Whether its instructions get marks.
    pub fn marks_lines(&self) -> bool {
        self.marks_lines
    }

    /// What to mark a function's instructions with, which is nothing unless it marks lines.
    pub fn marks_of(&self, function: &Function) -> LineMarks {
        match self.marks_lines {
            true => LineMarks::of(function),
            false => LineMarks::default(),
        }
    }

    /// The length that the text would have without marks.
    pub fn unmarked_len(&self) -> usize {
        self.text.len() - self.mark_bytes
    }

    /// Takes the text written since the last call, so that the caller can reorder sections.
    pub fn take_text(&mut self) -> String {
        self.mark_bytes = 0;
        std::mem::take(&mut self.text)
    }

    /// The whole module.
    pub fn finish(mut self) -> String {
        for declaration in std::mem::take(&mut self.declarations) {
            self.top_level(declaration);
        }
        self.text
    }

    /// Adds a line to the end of the module, once however often it is asked for.
    pub fn declare(&mut self, line: impl Display) {
        self.declarations.insert(line.to_string());
    }

    /// Writes a line that is not an instruction.
    pub fn top_level(&mut self, line: impl Display) {
        writeln!(self.text, "{line}").expect("strings accept all text");
    }

    /// Writes an instruction that gives no value.
    pub fn line(&mut self, instruction: impl Display) {
        self.top_level(format_args!("  {instruction}"));
        if let Some(mark) = self.mark {
            let unmarked = self.text.len();
            self.text.pop();
            mark.append_to(&mut self.text);
            self.text.push('\n');
            self.mark_bytes += self.text.len() - unmarked;
        }
    }

    /// A number that no other name in the module has.
    pub(super) fn unique(&mut self) -> u32 {
        self.number(Type::Void, 1)
    }

    fn number(&mut self, ty: Type, lanes: u32) -> u32 {
        self.names.push((ty, lanes));
        self.names.len() as u32
    }

    /// A name for a value that is defined elsewhere.
    pub fn fresh(&mut self, ty: Type, lanes: u32) -> Operand {
        Operand::named(ty, lanes, format_args!("%t{}", self.number(ty, lanes)))
    }

    /// The operand that [`Self::fresh`] gave this name, if it did.
    pub fn find(&self, name: &str) -> Option<Operand> {
        let number: usize = name.strip_prefix("%t")?.parse().ok()?;
        let &(ty, lanes) = self.names.get(number - 1)?;
        Some(Operand::named(ty, lanes, name))
    }

    /// Writes an instruction and gives its value.
    pub fn assign(&mut self, ty: Type, lanes: u32, instruction: impl Display) -> Operand {
        let result = self.fresh(ty, lanes);
        match ty {
            Type::Void => self.line(instruction),
            _ => self.line(format_args!("{} = {instruction}", result.name)),
        }
        result
    }

    /// Writes a call.
    pub fn call(&mut self, symbol: &str, ty: Type, lanes: u32, args: &[&Operand]) -> Operand {
        let (result, args) = (full_type(ty, lanes), list(args));
        self.assign(ty, lanes, format_args!("call {result} @{symbol}({args})"))
    }

    /// Writes a phi.
    pub(super) fn phi(&mut self, incoming: &[(&Operand, Label)]) -> Operand {
        let first = incoming[0].0;
        let pairs = incoming.iter();
        let pairs = list(pairs.map(|(value, from)| format!("[ {}, {from} ]", value.name)));
        self.assign(
            first.ty,
            first.lanes,
            format_args!("phi {} {pairs}", first.full_type()),
        )
    }

    /// A label for a block that is yet to be started.
    pub fn new_label(&mut self) -> Label {
        Label(self.unique())
    }

    /// The block that is being written.
    pub(super) fn current(&self) -> Label {
        self.current
    }

    /// Starts a block.
    pub fn start(&mut self, label: Label) {
        self.current = label;
        self.top_level(format_args!("L{}:", label.0));
    }

    /// Ends the block with a jump.
    pub fn jump(&mut self, target: Label) {
        self.line(format_args!("br label {target}"));
    }

    /// Ends the block with a branch.
    pub fn branch(&mut self, condition: &Operand, then: Label, otherwise: Label) {
        self.line(format_args!(
            "br {condition}, label {then}, label {otherwise}"
        ));
    }
}
