//! Reads operands: names, constants, and the flags and attributes around them.

use std::rc::Rc;

use smallvec::smallvec;

use super::Result;
use super::body::{Body, Scalars};
use super::cursor::{Cursor, bare, unescape};
use super::types::{Layout, starts_type};
use crate::{FastMath, Inst, Op, Type, Unsupported, Value};

/// The instructions that LLVM also has as constant expressions.
const EXPRESSIONS: [&str; 10] = [
    "getelementptr",
    "addrspacecast",
    "bitcast",
    "ptrtoint",
    "ptrtoaddr",
    "inttoptr",
    "trunc",
    "add",
    "sub",
    "xor",
];

const ZEROS: [&str; 5] = ["zeroinitializer", "undef", "poison", "null", "false"];

impl<'t> Body<'_, '_, 't> {
    /// Skips flags and attributes up to a type, keeping only the fast-math flags that we honour.
    pub fn skip_flags(&mut self, cursor: &mut Cursor<'t>) {
        while !starts_type(cursor.peek()) {
            let word = cursor.next();
            for (flag, spelling) in FastMath::SPELLINGS {
                if word == spelling || word == "fast" {
                    self.math.0 |= flag.0;
                }
            }
            if matches!(
                word,
                "range" | "dereferenceable" | "nofpclass" | "syncscope"
            ) {
                cursor.skip_group();
            }
        }
        // A pragma for safe math clears `reassoc` but not the other flags, so without `reassoc`
        // only `contract` is kept.
        if !self.math.allows(FastMath::REASSOCIATE) {
            self.math.0 &= FastMath::CONTRACT.0;
        }
    }

    pub fn flagged_layout(&mut self, cursor: &mut Cursor<'t>) -> Result<Rc<Layout>> {
        self.skip_flags(cursor);
        self.reader.layout(cursor)
    }

    /// Skips a parameter's attributes, and gives the type of a `byval` one.
    pub fn skip_attributes(&mut self, cursor: &mut Cursor<'t>) -> Result<Option<Rc<Layout>>> {
        let mut copied = None;
        loop {
            let word = cursor.peek();
            if word.starts_with('"') {
                cursor.next();
                if cursor.eat("=") {
                    cursor.next();
                }
                continue;
            }
            let starts_operand = !word.starts_with(|c: char| c.is_ascii_lowercase())
                || matches!(word, "true" | "splat")
                || word.starts_with("c\"")
                || ZEROS.contains(&word)
                || EXPRESSIONS.contains(&word);
            if starts_operand {
                return Ok(copied);
            }
            match cursor.next() {
                "align" => _ = cursor.next(),
                "byval" => {
                    cursor.expect("(")?;
                    copied = Some(self.reader.layout(cursor)?);
                    cursor.expect(")")?;
                }
                _ => cursor.skip_group(),
            }
        }
    }

    pub fn typed_operand(&mut self, cursor: &mut Cursor<'t>) -> Result<(Rc<Layout>, Scalars)> {
        let layout = self.flagged_layout(cursor)?;
        self.skip_attributes(cursor)?;
        let values = self.operand(cursor, &layout)?;
        Ok((layout, values))
    }

    pub fn typed_scalar(&mut self, cursor: &mut Cursor<'t>) -> Result<Value> {
        let ty = self.flagged_layout(cursor)?.as_scalar()?;
        self.scalar(cursor, ty)
    }

    pub fn scalar(&mut self, cursor: &mut Cursor<'t>, ty: Type) -> Result<Value> {
        let start = cursor.clone();
        let values = self.operand(cursor, &Layout::scalar(ty))?;
        values.first().copied().ok_or_else(|| start.unexpected())
    }

    pub fn operand(&mut self, cursor: &mut Cursor<'t>, layout: &Layout) -> Result<Scalars> {
        let start = cursor.clone();
        let token = cursor.next();
        let values = match token {
            _ if token.starts_with('%') => self.named(token, layout)?,
            _ if token.starts_with('@') => match self.reader.function_address(bare(token)) {
                Some(id) => smallvec![self.function.intern(Op::FunctionAddress(id), Type::Ptr)],
                None => {
                    let global = self.reader.global(bare(token))?;
                    smallvec![self.function.global_address(global)]
                }
            },
            _ if token.starts_with("c\"") => {
                let byte = |byte: u8| self.function.constant(Type::I8, byte.into());
                unescape(token).into_iter().map(byte).collect()
            }
            _ if ZEROS.contains(&token) => {
                let fields = layout.fields()?.into_iter();
                fields
                    .map(|field| self.function.constant(field.ty, 0))
                    .collect()
            }
            _ if EXPRESSIONS.contains(&token) => self.constant_expression(token, cursor)?,
            "[" => self.elements(cursor, "]")?,
            "{" => self.elements(cursor, "}")?,
            "<" if cursor.eat("{") => {
                let values = self.elements(cursor, "}")?;
                cursor.expect(">")?;
                values
            }
            "<" => {
                let mut values = self.elements(cursor, ">")?;
                values.truncate(layout.count as usize);
                values
            }
            "splat" => {
                cursor.expect("(")?;
                let value = self.typed_scalar(cursor)?;
                cursor.expect(")")?;
                layout.fields()?.iter().map(|_| value).collect()
            }
            _ => {
                let ty = layout.as_scalar()?;
                let bits = literal(token, ty).ok_or_else(|| start.unexpected())?;
                smallvec![self.function.intern(Op::Const(bits), ty)]
            }
        };
        if values.len() as u64 != layout.count {
            return Err(start.unexpected());
        }
        Ok(values)
    }

    fn named(&mut self, name: &'t str, layout: &Layout) -> Result<Scalars> {
        if let Some(values) = self.names.get(name) {
            return Ok(values.clone());
        }
        let placeholder = |ty| Inst::new(Op::Param, ty, &[]);
        let fields = layout.fields()?.into_iter();
        let values: Scalars = fields
            .map(|field| self.function.values.push(placeholder(field.ty)))
            .collect();
        self.names.insert(name, values.clone());
        Ok(values)
    }

    fn elements(&mut self, cursor: &mut Cursor<'t>, close: &str) -> Result<Scalars> {
        let mut values = Scalars::new();
        while !cursor.eat(close) {
            values.extend(self.typed_operand(cursor)?.1);
            cursor.eat(",");
        }
        Ok(values)
    }

    /// Computes the expression in the entry block, so that a phi may use it too.
    fn constant_expression(&mut self, keyword: &str, cursor: &mut Cursor<'t>) -> Result<Scalars> {
        while !cursor.eat("(") {
            if cursor.next().is_empty() {
                return Err(Unsupported::new("an unfinished constant expression"));
            }
        }
        let block = std::mem::replace(&mut self.block, self.function.entry());
        let values = self.instruction(keyword, cursor)?;
        self.block = block;
        cursor.expect(")")?;
        Ok(values)
    }
}

fn literal(token: &str, ty: Type) -> Option<u128> {
    if let Type::Int(bits) = ty {
        let value: i128 = if token == "true" {
            1
        } else {
            token.parse().ok()?
        };
        return Some(value as u128 & (u128::MAX >> (128 - bits)));
    }
    if let Some(digits) = token.strip_prefix("0xH").or(token.strip_prefix("0xR")) {
        return u16::from_str_radix(digits, 16).ok().map(u128::from);
    }
    // A float is written as the double with the same value.
    let double = match token.strip_prefix("0x") {
        Some(digits) => f64::from_bits(u64::from_str_radix(digits, 16).ok()?),
        None => token.parse().ok()?,
    };
    let bits = double.to_bits();
    let nan = (bits >> 32) as u32 & 0x8000_0000 | 0x7f80_0000 | (bits >> 29) as u32 & 0x007f_ffff;
    let float = if double.is_nan() {
        nan
    } else {
        (double as f32).to_bits()
    };
    (ty == Type::Float).then_some(float.into())
}
