//! Reads the LLVM text that clang prints, one call graph at a time.
//!
//! Aggregates are split into scalars, address spaces are dropped, and so is every flag that would
//! let an optimiser assume anything. Whatever is unknown is an error that names it.
//!
//! Recursion, indirect calls and function addresses are read as they stand. The module
//! [passes](crate::passes) lower them.

mod body;
mod calls;
mod cursor;
mod debug;
mod index;
mod instructions;
mod intrinsics;
mod operands;
mod types;
mod vectors;

use std::collections::VecDeque;
use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use index::Index;

use self::body::Body;
use self::cursor::Cursor;
use self::types::Layout;
use crate::{
    EntitySet, File, Function, FunctionId, Global, GlobalData, Initializer, Module, Op, Storage,
    Type, Unsupported, Value,
};

type Result<T> = std::result::Result<T, Unsupported>;

const THREADGROUP_SPACE: &str = "3";
const MAX_GLOBAL_BYTES: u64 = 1 << 28;
const MAX_NESTING: u32 = 200;

/// Fills a [`Module`] with the parts of an [`Index`] that are asked for.
pub struct Reader<'i, 't> {
    /// What has been read so far.
    pub module: Module,
    index: &'i Index<'t>,
    functions: FxHashMap<&'t str, FunctionId>,
    /// The functions whose bodies have been read, or are being read.
    defined: EntitySet<FunctionId>,
    /// The symbols of the functions whose address is taken, once for each mention.
    address_taken: VecDeque<&'t str>,
    has_indirect_calls: bool,
    globals: FxHashMap<String, Global>,
    overrides: FxHashMap<String, Global>,
    layouts: FxHashMap<&'t str, Rc<Layout>>,
    scopes: FxHashMap<&'t str, File>,
    depth: u32,
}

impl<'i, 't> Reader<'i, 't> {
    /// A reader whose module is empty.
    pub fn new(index: &'i Index<'t>) -> Self {
        Self {
            module: Module {
                is_optimized: index.is_air(),
                ..Module::default()
            },
            index,
            functions: FxHashMap::default(),
            defined: EntitySet::new(),
            address_taken: VecDeque::new(),
            has_indirect_calls: false,
            globals: FxHashMap::default(),
            overrides: FxHashMap::default(),
            layouts: FxHashMap::default(),
            scopes: FxHashMap::default(),
            depth: 0,
        }
    }

    /// The module with all that was read, and with all that its indirect calls may reach.
    ///
    /// Without an indirect call, a function that is only pointed to can never run. It keeps an
    /// empty body, so that nothing in it is refused.
    pub fn into_module(mut self) -> Result<Module> {
        while self.has_indirect_calls
            && let Some(symbol) = self.address_taken.pop_front()
        {
            self.function(symbol)?;
        }
        Ok(self.module)
    }

    /// Makes a symbol stand for a global of the module, whatever the text says about it.
    pub fn define_global(&mut self, symbol: &str, global: Global) {
        self.overrides.insert(symbol.to_owned(), global);
    }

    /// Reads a function and all that it uses.
    ///
    /// Aggregate parameters become one parameter for each scalar, and an aggregate result is
    /// written through an extra first parameter. After an error the module is incomplete.
    pub fn function(&mut self, symbol: &str) -> Result<FunctionId> {
        let Some((&symbol, &text)) = self.index.functions.get_key_value(symbol) else {
            return match self.aliased(symbol) {
                Some(target) => self.nested(|reader| reader.function(target)),
                None => Err(Unsupported::new(format!(
                    "a call of `{symbol}`, which has no definition,"
                ))),
            };
        };
        let id = self.declare(symbol);
        if self.defined.insert(id) {
            self.module.functions[id] = self.nested(|reader| Body::read(reader, id, text))?;
        }
        Ok(id)
    }

    /// Runs a recursive step, refusing input so deep that it would exhaust the stack.
    fn nested<T>(&mut self, step: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(Unsupported::new(format!(
                "nesting calls or types more than {MAX_NESTING} deep"
            )));
        }
        self.depth += 1;
        let result = step(self);
        self.depth -= 1;
        result
    }

    /// The function for a symbol, which is empty until its body is read.
    fn declare(&mut self, symbol: &'t str) -> FunctionId {
        let add = || (self.module.functions).push(Function::new(symbol, Type::Void));
        *self.functions.entry(symbol).or_insert_with(add)
    }

    /// The function whose address a symbol stands for, unless it names a variable.
    fn function_address(&mut self, symbol: &str) -> Option<FunctionId> {
        let symbol = self.aliased(symbol).unwrap_or(symbol);
        let (&symbol, _) = self.index.functions.get_key_value(symbol)?;
        self.address_taken.push_back(symbol);
        Some(self.declare(symbol))
    }

    fn aliased(&self, symbol: &str) -> Option<&'t str> {
        Cursor::new(self.index.globals.get(symbol)?).after("alias")?;
        self.index.references(symbol).pop()
    }

    /// Reads a global and all that its initialiser points to.
    pub fn global(&mut self, symbol: &str) -> Result<Global> {
        if let Some(&global) = self.globals.get(symbol).or(self.overrides.get(symbol)) {
            self.globals.insert(symbol.to_owned(), global);
            return Ok(global);
        }
        let text = self.index.globals.get(symbol);
        let undefined = || {
            Unsupported::new(format!(
                "the address of `{symbol}`, which has no definition,"
            ))
        };
        let text = text.ok_or_else(undefined)?;
        let node = self.global_node(text);
        let name = node.and_then(|node| self.variable_name(node));
        let name = name.unwrap_or_else(|| symbol.to_owned());

        let mut cursor = Cursor::new(text);
        let (mut is_external, mut space) = (false, "0");
        let is_constant = loop {
            match cursor.next() {
                "constant" => break true,
                "global" => break false,
                "external" | "extern_weak" => is_external = true,
                "addrspace" if cursor.eat("(") => space = cursor.next(),
                "" => return Err(undefined()),
                _ => {}
            }
        };
        if is_external {
            let construct = format!("the variable `{name}`, which has no definition,");
            return Err(Unsupported::new(construct));
        }
        let layout = self.layout(&mut cursor)?;
        let align = cursor.after("align").and_then(|align| align.parse().ok());
        let global = self.module.globals.push(GlobalData {
            name,
            storage: Storage::Threadgroup,
            size: layout.size,
            align: align.unwrap_or(layout.align as u32),
            strides: layout.strides(),
            debug_node: node.and_then(debug::node_number),
        });
        self.globals.insert(symbol.to_owned(), global);
        if space != THREADGROUP_SPACE {
            let initializer = self.nested(|reader| reader.initializer(&mut cursor, &layout))?;
            self.module.globals[global].storage = match is_constant {
                true => Storage::Constant(initializer),
                false => Storage::Private(initializer),
            };
        }
        Ok(global)
    }

    fn initializer(&mut self, cursor: &mut Cursor<'t>, layout: &Layout) -> Result<Initializer> {
        if layout.size > MAX_GLOBAL_BYTES {
            return Err(Unsupported::new(format!(
                "a variable of {} bytes",
                layout.size
            )));
        }
        let mut body = Body::new(self, "");
        let values = body.operand(cursor, layout)?;
        let mut initializer = Initializer {
            bytes: vec![0; layout.size as usize],
            ..Initializer::default()
        };
        for (field, value) in layout.fields()?.into_iter().zip(values) {
            let (base, bits) = link_time_value(&body.function, value)?;
            let size = field.ty.bytes() as usize;
            if base.is_some() && size != 8 {
                return Err(Unsupported::new(format!("an address of type {}", field.ty)));
            }
            initializer.bytes[field.offset as usize..][..size]
                .copy_from_slice(&bits.to_le_bytes()[..size]);
            match base {
                Some(Op::Global(global)) => initializer.pointers.push((field.offset, global)),
                Some(Op::FunctionAddress(id)) => initializer.functions.push((field.offset, id)),
                _ => {}
            }
        }
        Ok(initializer)
    }
}

/// A constant, as bits that are added to the address of a global or function if there is one.
fn link_time_value(function: &Function, value: Value) -> Result<(Option<Op>, u128)> {
    let inst = &function[value];
    match (inst.op, &inst.args[..]) {
        (Op::Const(bits), _) => Ok((None, bits)),
        (base @ (Op::Global(_) | Op::FunctionAddress(_)), _) => Ok((Some(base), 0)),
        (Op::Cast(_), &[source]) if inst.ty.as_int() == Type::I64 => {
            link_time_value(function, source)
        }
        (Op::Offset, &[pointer, bytes]) => {
            let (base, start) = link_time_value(function, pointer)?;
            Ok((base, start + link_time_value(function, bytes)?.1))
        }
        _ => Err(Unsupported::new(
            "arithmetic on an address in an initialiser",
        )),
    }
}
