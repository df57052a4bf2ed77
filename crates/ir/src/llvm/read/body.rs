//! Reads one function: its parameters, its blocks and the edges between them.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::cursor::{Cursor, bare};
use super::types::Layout;
use super::{Reader, Result};
use crate::{
    Access, Block, Builder, FastMath, Field, Function, FunctionId, IntPredicate, LocalData,
    Location, Op, SecondaryMap, Terminator, Type, Unsupported, Value,
};

/// A local with more scalars than this is never kept in registers.
const MAX_FIELDS: u64 = 1024;

/// The scalars of one LLVM value.
pub type Scalars = SmallVec<[Value; 2]>;

pub struct Body<'r, 'i, 't> {
    pub reader: &'r mut Reader<'i, 't>,
    pub function: Function,
    pub block: Block,
    pub location: Option<Location>,
    pub math: FastMath,
    /// Includes placeholders for names that were used before they were defined.
    pub names: FxHashMap<&'t str, Scalars>,
    placeholders: FxHashMap<Value, Value>,
    labels: FxHashMap<&'t str, Block>,
    /// For a block that a switch was split into, the block that held the switch.
    split_from: FxHashMap<Block, Block>,
    /// What a block's phis take from a predecessor.
    incoming: FxHashMap<(Block, Block), Vec<Value>>,
    result_pointer: Option<Value>,
}

impl<'r, 'i, 't> Body<'r, 'i, 't> {
    pub fn new(reader: &'r mut Reader<'i, 't>, name: &str) -> Self {
        let function = Function::new(name, Type::Void);
        Self {
            reader,
            block: function.entry(),
            function,
            location: None,
            math: FastMath::default(),
            names: FxHashMap::default(),
            placeholders: FxHashMap::default(),
            labels: FxHashMap::default(),
            split_from: FxHashMap::default(),
            incoming: FxHashMap::default(),
            result_pointer: None,
        }
    }

    /// Reads the text of the function that was declared as `id`.
    pub fn read(reader: &'r mut Reader<'i, 't>, id: FunctionId, text: &'t str) -> Result<Function> {
        let name = reader.module.functions[id].name.clone();
        let mut body = Self::new(reader, &name);
        let (header, mut rest) = text.split_once('\n').unwrap_or((text, ""));
        body.header(&mut Cursor::new(header))?;
        // A recursive call is checked against the function's type before its body is complete.
        body.reader.module.functions[id] =
            Function::with_params(name, body.function.result, &body.function.param_types());
        let mut at_start = true;
        while !rest.is_empty() {
            let is_switch = rest.trim_ascii_start().starts_with("switch ");
            let last_line = if is_switch { rest.find("  ]") } else { None }.unwrap_or(0);
            let end = rest[last_line..].find('\n');
            let (statement, after) =
                rest.split_at(end.map_or(rest.len(), |end| last_line + end + 1));
            rest = after;
            if matches!(Cursor::new(statement).peek(), "" | ";") {
                continue;
            }
            let outcome = body.statement(statement, at_start);
            if outcome.is_err() && body.location.is_none() {
                body.location = body.reader.declaration_location(text, statement);
            }
            let position = body.location.map(|at| (at, &body.reader.module));
            outcome.map_err(|error| error.at(position.map(|(at, module)| module.position(at))))?;
            at_start = false;
        }
        body.finish()
    }

    pub fn build(&mut self) -> Builder<'_> {
        Builder {
            function: &mut self.function,
            block: self.block,
            location: self.location,
            math: self.math,
        }
    }

    fn header(&mut self, cursor: &mut Cursor<'t>) -> Result<()> {
        let entry = self.block;
        let result = self.flagged_layout(cursor)?;
        match result.as_scalar() {
            Ok(ty) => self.function.result = ty,
            Err(_) => self.result_pointer = Some(self.function.add_param(entry, Type::Ptr)),
        }
        cursor.next();
        cursor.expect("(")?;
        while !cursor.eat(")") {
            if cursor.peek() == "..." {
                return Err(Unsupported::new("a variadic function"));
            }
            let layout = self.reader.layout(cursor)?;
            let copied = self.skip_attributes(cursor)?;
            let fields = layout.fields()?.into_iter();
            let add_param = |field: Field| self.function.add_param(entry, field.ty);
            let mut values: Scalars = fields.map(add_param).collect();
            if let (Some(copied), [pointer]) = (copied, &mut values[..]) {
                let access = Access::plain(copied.align as u32);
                let copy = self.add_local(&copied, access.align)?;
                let size = self.function.constant(Type::I64, copied.size);
                self.build()
                    .push(Op::Copy(access), Type::Void, &[copy, *pointer, size]);
                *pointer = copy;
            }
            self.define(cursor.next(), values)?;
            cursor.eat(",");
        }
        Ok(())
    }

    pub fn add_local(&mut self, layout: &Layout, align: u32) -> Result<Value> {
        let mut fields = Vec::new();
        if layout.count <= MAX_FIELDS {
            let mut end = 0;
            for field in layout.fields()? {
                fill_padding(&mut fields, end, field.offset);
                fields.push(field);
                end = field.offset + field.ty.bytes();
            }
            fill_padding(&mut fields, end, layout.size);
        }
        Ok(self.function.add_local(LocalData {
            name: Arc::default(),
            size: layout.size,
            align,
            fields: fields.into(),
            strides: layout.strides(),
            declaration: None,
            debug_node: None,
        }))
    }

    fn define(&mut self, name: &'t str, values: Scalars) -> Result<()> {
        let placeholders = self.names.insert(name, values.clone()).unwrap_or_default();
        for (placeholder, value) in placeholders.into_iter().zip(values) {
            if placeholder == value || self.function[placeholder].op != Op::Param {
                return Err(Unsupported::new(format!("the definition of `{name}`")));
            }
            self.placeholders.insert(placeholder, value);
        }
        Ok(())
    }

    fn statement(&mut self, text: &'t str, at_start: bool) -> Result<()> {
        let mut cursor = Cursor::new(text);
        let mut keyword = cursor.next();
        if cursor.eat(":") {
            if at_start {
                self.labels.insert(bare(keyword), self.block);
            } else {
                self.block = self.label(keyword);
                self.function.layout.push(self.block);
            }
            return Ok(());
        }
        if keyword.starts_with("#dbg_") {
            self.name_local(keyword, cursor);
            return Ok(());
        }
        let name = cursor
            .eat("=")
            .then(|| std::mem::replace(&mut keyword, cursor.next()));
        self.location = self.reader.location(text);
        self.math = FastMath::default();
        let cursor = &mut cursor;
        let values = match keyword {
            "phi" => self.phi(cursor)?,
            "br" => return self.branch(cursor),
            "switch" => return self.switch(cursor),
            "ret" => return self.ret(cursor),
            "unreachable" => {
                let ty = self.function.result;
                let zero = (ty != Type::Void).then(|| self.function.constant(ty, 0));
                self.function[self.block].terminator = Terminator::Return(zero);
                return Ok(());
            }
            _ => self.instruction(keyword, cursor)?,
        };
        name.map_or(Ok(()), |name| self.define(name, values))
    }

    fn name_local(&mut self, record: &str, mut cursor: Cursor<'t>) {
        if record == "#dbg_declare"
            && let Some(name) = cursor.after("ptr")
            && let Some(&[address]) = self.names.get(name).map(|values| &values[..])
            && let Op::Local(local) = self.function[address].op
        {
            while !matches!(cursor.next(), "," | "") {}
            let node = cursor.next();
            let name = self.reader.variable_name(node);
            self.function[local].name = name.unwrap_or_default().into();
            self.function[local].debug_node = super::debug::node_number(node);
            if !self.reader.is_parameter(node) {
                let position = self.function[self.block].insts.len();
                self.function[local].declaration = Some((self.block, position));
            }
        }
    }

    fn label(&mut self, name: &'t str) -> Block {
        let new_block = || self.function.new_block();
        *self.labels.entry(bare(name)).or_insert_with(new_block)
    }

    fn target(&mut self, cursor: &mut Cursor<'t>) -> Result<Block> {
        cursor.eat(",");
        cursor.expect("label")?;
        Ok(self.label(cursor.next()))
    }

    fn phi(&mut self, cursor: &mut Cursor<'t>) -> Result<Scalars> {
        let layout: Rc<Layout> = self.flagged_layout(cursor)?;
        let mut seen = Vec::new();
        while cursor.eat("[") {
            let values = self.operand(cursor, &layout)?;
            cursor.expect(",")?;
            let from = self.label(cursor.next());
            cursor.expect("]")?;
            cursor.eat(",");
            if !seen.contains(&from) {
                seen.push(from);
                let edge = self.incoming.entry((from, self.block));
                edge.or_default().extend(values);
            }
        }
        let add_param = |field: Field| self.function.add_param(self.block, field.ty);
        Ok(layout.fields()?.into_iter().map(add_param).collect())
    }

    fn branch(&mut self, cursor: &mut Cursor<'t>) -> Result<()> {
        if cursor.peek() == "label" {
            let target = self.target(cursor)?;
            self.build().jump(target, &[]);
        } else {
            let condition = self.typed_scalar(cursor)?;
            let (then, otherwise) = (self.target(cursor)?, self.target(cursor)?);
            self.build().branch(condition, then, otherwise);
        }
        if let Some(request) = self.reader.unroll_request(cursor.rest()) {
            let terminator = &self.function[self.block].terminator;
            let is_behind = |target: &Block| self.function.layout.contains(target);
            let header = terminator.successors().find(is_behind);
            if let Some(header) = header {
                self.function[header].unroll = Some(request);
            }
        }
        Ok(())
    }

    fn switch(&mut self, cursor: &mut Cursor<'t>) -> Result<()> {
        let origin = self.block;
        let selector = self.typed_scalar(cursor)?;
        let default = self.target(cursor)?;
        cursor.expect("[")?;
        while !cursor.eat("]") {
            let case = self.typed_scalar(cursor)?;
            let target = self.target(cursor)?;
            let next = self.function.append_block();
            let mut builder = self.build();
            let matches = builder.compare(IntPredicate::Eq, selector, case);
            builder.branch(matches, target, next);
            self.split_from.insert(next, origin);
            self.block = next;
        }
        self.build().jump(default, &[]);
        Ok(())
    }

    fn ret(&mut self, cursor: &mut Cursor<'t>) -> Result<()> {
        let mut result = None;
        if !cursor.eat("void") {
            let (layout, values) = self.typed_operand(cursor)?;
            match self.result_pointer {
                Some(pointer) => self.store(pointer, &layout, &values, layout.natural_access())?,
                None => result = values.first().copied(),
            }
        }
        self.function[self.block].terminator = Terminator::Return(result);
        Ok(())
    }

    fn finish(mut self) -> Result<Function> {
        let mut is_placed = SecondaryMap::new();
        for &block in &self.function.layout {
            is_placed[block] = true;
        }
        // An entry block without a label has an implicit number, which only phis mention.
        let entry = self.function.entry();
        for ((from, to), values) in std::mem::take(&mut self.incoming) {
            let from = if is_placed[from] { from } else { entry };
            self.incoming.insert((from, to), values);
        }
        for block in self.function.layout.clone() {
            let origin = self.split_from.get(&block).copied().unwrap_or(block);
            for edge in self.function[block].terminator.edges_mut() {
                if !is_placed[edge.target] {
                    return Err(Unsupported::new("a branch to a missing block"));
                }
                let args = self.incoming.get(&(origin, edge.target));
                edge.args = args.cloned().unwrap_or_default();
            }
        }
        let placeholders = &self.placeholders;
        self.function.map_uses(|value| {
            let chain =
                std::iter::successors(Some(value), |value| placeholders.get(value).copied());
            chain.take(placeholders.len() + 1).last().unwrap_or(value)
        });
        Ok(self.function)
    }
}

/// Covers the bytes from `start` to `end` with aligned integers.
fn fill_padding(fields: &mut Vec<Field>, mut start: u64, end: u64) {
    while start < end {
        let fits = |&size: &u64| start.is_multiple_of(size) && start + size <= end;
        let size = [4, 2].into_iter().find(fits).unwrap_or(1);
        fields.push(Field {
            offset: start,
            ty: Type::int_of_bytes(size),
        });
        start += size;
    }
}
