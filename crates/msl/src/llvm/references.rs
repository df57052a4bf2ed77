//! Binds references as Metal does, where our C++ would not.
//!
//! A component of one of Apple's vectors has no address, so a `const` reference to it is bound to a
//! temporary copy. Ours are members of a class, so the copy is made here.
//!
//! ```text
//! const thread float& r = v.x;
//! v.x = 2;    // r keeps the old value
//! ```
//!
//! **Needs** the unoptimised body of a user's function, with debug information, the annotations
//! that `detail/vector.h` puts on components, and the [`Symbols`].
//!
//! **Leaves** a copy for each such reference, and refuses one that it cannot trace. It also refuses
//! a call that reached a `thread` overload through clang's conversion to the generic address space,
//! if Metal could have chosen another.

use std::ops::Range;

use anymetal_reflect::{Diagnostic, Scalar};
use rustc_hash::FxHashMap;

use super::text::{self, Node};
use super::{Module, Patch};
use crate::messages::in_metal_terms;
use crate::reflection::types;
use crate::rewrite::{SELF, Symbols};

/// The annotation on the members of a vector.
const MEMBER_ANNOTATION: &str = "__am_component";
/// The ABI tag of the functions that return a reference to one, as a symbol spells it.
const ACCESSOR_TAG: &str = "B14__am_component";

/// What is known of a pointer.
#[derive(Clone, Copy, Default)]
struct Pointer<'t> {
    is_component: bool,
    /// The number of the address space that it was cast from.
    cast_from: Option<&'t str>,
}

#[derive(Default)]
pub(super) struct Bindings {
    pub patches: Vec<Patch>,
    /// The lines that bind a component to a pointer, or to a reference that is not `const`.
    pub aliasing: Vec<Range<usize>>,
}

impl Bindings {
    pub fn add_function<'t>(
        &mut self,
        module: &Module<'_, 't>,
        symbols: &Symbols,
        body: &'t str,
    ) -> Result<(), Diagnostic> {
        let mut pointers: FxHashMap<&str, Pointer> = FxHashMap::default();
        let mut variables = FxHashMap::default();
        for line in body.lines().map(str::trim_start) {
            let (result, instruction) = match line.starts_with('%') {
                true => line.split_once(" = ").unwrap_or_default(),
                false => ("", line),
            };
            let has_component = || {
                text::names(instruction).any(|name| {
                    pointers
                        .get(name)
                        .is_some_and(|pointer| pointer.is_component)
                })
            };
            let pointer = match instruction.split([' ', '(']).next().unwrap_or_default() {
                "#dbg_declare" => {
                    variables.extend(text::names(line).next().zip(line.split(", ").nth(1)));
                    continue;
                }
                "addrspacecast" if instruction.contains(" to ptr,") => Pointer {
                    is_component: has_component(),
                    cast_from: space_number(instruction),
                },
                "phi" | "select" if instruction.contains(" ptr ") => Pointer {
                    is_component: has_component(),
                    cast_from: None,
                },
                "store" if instruction.starts_with("store ptr ") => {
                    let (stored, place) = instruction.split_once(", ").unwrap_or_default();
                    if let Some(value) = text::names(stored).next().filter(|name| {
                        pointers
                            .get(name)
                            .is_some_and(|pointer| pointer.is_component)
                    }) {
                        let variable = text::names(place)
                            .next()
                            .and_then(|name| variables.get(name));
                        let variable = variable.and_then(|id| Node::new(&module.index, id));
                        // Only a reference to thread memory could be bound to a copy on a Mac.
                        if variable.is_some() || !stored.contains("addrspace") {
                            self.bind(module, line, value, variable)?;
                        }
                    }
                    continue;
                }
                "call" => match text::callee(instruction) {
                    Some((symbol, arguments)) if gives_component(module, symbol, arguments) => {
                        Pointer {
                            is_component: true,
                            cast_from: None,
                        }
                    }
                    Some((symbol, arguments)) => {
                        self.add_call(module, symbols, &pointers, line, symbol, arguments)?;
                        continue;
                    }
                    None if has_component() => return Err(untraceable(module, line)),
                    None => continue,
                },
                _ => continue,
            };
            pointers.insert(result, pointer);
        }
        Ok(())
    }

    fn add_call<'t>(
        &mut self,
        module: &Module<'_, 't>,
        symbols: &Symbols,
        pointers: &FxHashMap<&str, Pointer>,
        line: &'t str,
        symbol: &str,
        arguments: &'t str,
    ) -> Result<(), Diagnostic> {
        if !arguments.contains("addrspacecast")
            && !text::names(arguments).any(|name| pointers.contains_key(name))
        {
            return Ok(());
        }
        let header = module
            .index
            .function(symbol)
            .and_then(|function| function.lines().next());
        let Some(function) = header.and_then(|header| module.debug_node(header)) else {
            return Ok(());
        };
        let name = overload_name(&function.text("name"));
        let class = function
            .child("scope")
            .map(|scope| overload_name(&scope.text("name")))
            .unwrap_or_default();
        let parameters = function.parameters();
        let objects = usize::from(
            parameters
                .first()
                .is_some_and(|first| ["this", SELF].contains(&first.text("name").as_str())),
        );
        // A call's first argument may be the place for its result, so they are matched from the
        // end.
        let arguments: Vec<_> = text::split(arguments).collect();
        for (argument, (position, parameter)) in arguments
            .into_iter()
            .rev()
            .zip(parameters.into_iter().enumerate().rev())
        {
            let value = argument.rsplit(' ').next().unwrap_or_default();
            let pointer = pointers.get(value).copied().unwrap_or_else(|| Pointer {
                is_component: false,
                cast_from: argument
                    .split_once("addrspacecast")
                    .and_then(|(_, cast)| space_number(cast)),
            });
            let is_generic = !argument.starts_with("ptr addrspace") && !argument.contains("byval(");
            if let Some(space) = pointer.cast_from.filter(|_| is_generic).map(space_name) {
                let subject = match position.checked_sub(objects) {
                    Some(position) => (symbols
                        .competes_with_thread_overload(&name, position, space))
                    .then(|| format!("argument {}", position + 1)),
                    None => {
                        (symbols.has_method(&class, &name, space)).then(|| "the object".to_owned())
                    }
                };
                if let Some(subject) = subject {
                    let message = format!(
                        "{subject} of '{name}' is in {space} memory, but the nearest overload is for thread memory; add an exact one for {space} memory, or use a copy"
                    );
                    return Err(module.error(message, line, &name));
                }
            }
            if pointer.is_component {
                self.bind(module, line, value, Some(parameter))?;
            }
        }
        Ok(())
    }

    /// Binds a variable or a parameter to the component that `value`, a part of `line`, points to.
    fn bind<'t>(
        &mut self,
        module: &Module<'_, 't>,
        line: &'t str,
        value: &'t str,
        variable: Option<Node>,
    ) -> Result<(), Diagnostic> {
        let variable = variable.ok_or_else(|| untraceable(module, line))?;
        let reference = types::unqualified(variable.child("type")).node;
        let target = reference
            .filter(|node| node.tag() == "reference_type")
            .and_then(|node| node.child("baseType"));
        let Some(scalar) = types::unqualified(target)
            .node
            .and_then(types::scalar)
            .filter(|_| types::is_const(target))
        else {
            self.aliasing.push(module.range_of(line));
            return Ok(());
        };
        let size = scalar.size();
        let ty = match scalar {
            Scalar::Half | Scalar::BFloat | Scalar::Float => scalar.name().to_owned(),
            _ => format!("i{}", 8 * size),
        };
        let place = module
            .debug_node(line)
            .map(|node| format!(", !dbg {}", node.id))
            .unwrap_or_default();
        let (start, copy) = (
            module.range_of(line).start,
            format!("%copy.{}", self.patches.len()),
        );
        let instructions = format!(
            "{copy} = alloca {ty}, align {size}\n  \
             {copy}.value = load {ty}, ptr {value}, align {size}{place}\n  \
             store {ty} {copy}.value, ptr {copy}, align {size}{place}\n  "
        );
        self.patches
            .extend([(start..start, instructions), (module.range_of(value), copy)]);
        Ok(())
    }
}

/// Whether a call gives the address of a vector's component.
pub(crate) fn gives_component(module: &Module, symbol: &str, arguments: &str) -> bool {
    if symbol.starts_with("llvm.ptr.annotation") {
        let annotation = text::split(arguments)
            .nth(1)
            .and_then(|string| text::pointed_string(&module.index, string));
        annotation.as_deref() == Some(MEMBER_ANNOTATION)
    } else {
        symbol.contains(ACCESSOR_TAG)
    }
}

/// Nothing here says whether a member, or a parameter of a function pointer, is `const`.
fn untraceable<'t>(module: &Module<'_, 't>, line: &'t str) -> Diagnostic {
    let message = "a reference to a vector's component cannot be kept in an object or passed through a function pointer; copy the component to a variable first";
    module.error(message.to_owned(), line, "")
}

/// A function's or a class's name in debug information, without its template arguments.
pub(crate) fn overload_name(name: &str) -> String {
    let least = match name.strip_prefix("operator") {
        Some(rest) if rest.starts_with("<<") => "operator<<".len(),
        Some(rest) if rest.starts_with('<') => "operator<".len(),
        _ => 0,
    };
    let end = name[least..]
        .find('<')
        .map_or(name.len(), |end| least + end);
    in_metal_terms(&name[..end])
}

fn space_number(text: &str) -> Option<&str> {
    text.split_once("addrspace(")?.1.split(')').next()
}

pub(crate) fn space_name(number: &str) -> &'static str {
    match number {
        "1" => "device",
        "3" => "threadgroup",
        _ => "constant",
    }
}
