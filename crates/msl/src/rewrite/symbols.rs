//! A symbol table by unqualified name, without scopes or types, for the rewrites to consult.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::declaration::{self, Declaration, Form, parts, split};
use super::{address_spaces, members, methods};
use crate::tokens::{Kind, Tokens};

/// The type of a parameter, or that of an alias.
#[derive(Clone, Copy, Default)]
pub(super) struct Parameter<'t> {
    /// The address space that it points or refers to, if it names one.
    pub space: Option<&'t str>,
    pub is_const: bool,
    pub is_reference: bool,
    is_character: bool,
}

impl Parameter<'_> {
    pub fn is_thread(&self) -> bool {
        self.space == Some("thread")
    }

    /// Whether it adds `const` to memory that could be written.
    pub fn adds_const(&self) -> bool {
        self.is_const && matches!(self.space, Some("device" | "threadgroup"))
    }
}

/// One declaration of a function.
pub(super) struct Overload<'t> {
    pub parameters: Vec<Parameter<'t>>,
    pub is_template: bool,
    /// Whether it stands outside its class or namespace.
    is_qualified: bool,
    /// For a method that is not for `thread` objects, its class and their address space.
    object: Option<(&'t str, &'t str)>,
}

#[derive(Default)]
pub(crate) struct Symbols<'t> {
    functions: FxHashMap<String, Vec<Overload<'t>>>,
    /// The non-static members of every class.
    pub(super) members: FxHashSet<&'t str>,
    pub(super) bit_fields: FxHashSet<&'t str>,
    local_classes: Vec<Range<usize>>,
    /// The aliases for pointers and references.
    aliases: FxHashMap<&'t str, Parameter<'t>>,
    /// The functions that are called inside a `decltype`.
    pub(super) called_in_decltype: FxHashSet<&'t str>,
    pub(super) has_pack_pragma: bool,
}

impl<'t> Symbols<'t> {
    pub(super) fn new(tokens: &'t Tokens) -> Self {
        let mut symbols = Self::default();
        let mut decltype_end = 0;
        for index in tokens.user_code() {
            match tokens.at(index) {
                "typedef" | "using" => symbols.add_alias(tokens, index),
                "decltype" => decltype_end = decltype_end.max(tokens.skip(index + 1)),
                word if index < decltype_end && tokens.at(index + 1) == "(" => {
                    _ = symbols.called_in_decltype.insert(word)
                }
                text if tokens.is(index, Kind::Directive) => {
                    symbols.has_pack_pragma |= text.contains("pack")
                }
                _ => {}
            }
        }
        symbols.add_scope(tokens, tokens.user_code(), "");
        symbols
    }

    fn add_alias(&mut self, tokens: &'t Tokens, keyword: usize) {
        let end = declaration::statement_end(tokens, keyword..tokens.len()) - 1;
        let (name, start) = match tokens.at(keyword) {
            "using" => (keyword + 1, keyword + 3),
            _ => (end.saturating_sub(1), keyword + 1),
        };
        let aliased = self.type_in(tokens, start..end);
        if aliased.space.is_some() {
            self.aliases.insert(tokens.at(name), aliased);
        }
    }

    /// The type that a declaration starts with.
    fn type_in(&self, tokens: &'t Tokens, range: Range<usize>) -> Parameter<'t> {
        let (mut found, mut pending) = (Parameter::default(), None);
        for word in parts(tokens, range)
            .map(|index| tokens.at(index))
            .take_while(|word| *word != "=")
        {
            match word {
                "*" | "&" | "&&" => {
                    (found.space, found.is_reference) = (pending.take(), word != "*")
                }
                "(" | "[" => found.space = pending.or(found.space),
                "const" => found.is_const = true,
                "char" => found.is_character = true,
                _ if address_spaces::spelling(word).is_some() => pending = Some(word),
                _ if found.space.is_none() => {
                    found = self.aliases.get(word).copied().unwrap_or(found)
                }
                _ => {}
            }
        }
        found
    }

    /// The parameters of a function, which start at `open`.
    pub(super) fn parameters(&self, tokens: &'t Tokens, open: usize) -> Vec<Parameter<'t>> {
        (split(tokens, tokens.inside(open)).into_iter())
            .map(|range| self.type_in(tokens, range))
            .collect()
    }

    fn add_scope(&mut self, tokens: &'t Tokens, range: Range<usize>, class: &'t str) {
        let mut declarations = declaration::all(tokens, range);
        declarations.sort_by_key(|each| each.name.is_some_and(|name| tokens.at(name) == class));
        for declaration in declarations {
            match declaration.form {
                Form::Namespace { body } => self.add_scope(tokens, tokens.inside(body), ""),
                Form::Class { body } => self.add_class(tokens, &declaration, body),
                Form::Function { parameters, body } => {
                    self.add_function(tokens, &declaration, parameters, class);
                    let statements = body.map_or(0..0, |body| tokens.inside(body));
                    for (local, body) in declaration::local_classes(tokens, statements) {
                        self.add_class(tokens, &local, body);
                        self.local_classes.push(local.range);
                    }
                }
                Form::Other => {}
            }
        }
    }

    fn add_class(&mut self, tokens: &'t Tokens, class: &Declaration, body: usize) {
        for name in members::names(tokens, body) {
            self.members.insert(tokens.at(name));
            if tokens.at(name + 1) == ":" {
                self.bit_fields.insert(tokens.at(name));
            }
        }
        self.add_scope(tokens, tokens.inside(body), class.class_name(tokens));
    }

    fn add_function(
        &mut self,
        tokens: &'t Tokens,
        function: &Declaration,
        open: usize,
        class: &'t str,
    ) {
        let name = function_name(tokens, function, open);
        // A copy constructor or assignment must accept every address space, so it does not compete.
        let copies = (name == class || name == "operator=")
            && tokens.inside(open).any(|index| tokens.at(index) == class);
        // One constructor serves every address space. Its own space matters only if it calls a
        // method that has a version for that space.
        let space = methods::own_space(tokens, function).filter(|space| {
            name != class
                || (open..function.range.end)
                    .any(|index| self.has_method(class, tokens.at(index), space))
        });
        let parameters = self.parameters(tokens, open);
        if !copies {
            self.functions.entry(name).or_default().push(Overload {
                parameters,
                is_template: function.is_template(),
                object: space.map(|space| (class, space)),
                is_qualified: function
                    .name
                    .is_some_and(|name| tokens.before(name) == "::"),
            });
        }
    }

    pub(super) fn overloads(&self, name: &str) -> &[Overload<'t>] {
        self.functions.get(name).map_or(&[], Vec::as_slice)
    }

    /// Whether a function is no template, but could be made one by a change to this declaration.
    pub(super) fn may_become_template(&self, name: &str, function: &Declaration) -> bool {
        !function.is_template()
            && !self.overloads(name).iter().any(|other| other.is_qualified)
            && !(self.local_classes.iter()).any(|class| class.contains(&function.range.start))
    }

    /// Whether a class has a method of this name for objects in `space`.
    pub fn has_method(&self, class: &str, name: &str, space: &str) -> bool {
        (self.overloads(name).iter()).any(|method| method.object == Some((class, space)))
    }

    /// The parameters that the functions of a name have at a position.
    fn parameters_at(&self, name: &str, position: usize) -> impl Iterator<Item = &Parameter<'t>> {
        let overloads = self.overloads(name).iter();
        overloads.filter_map(move |overload| overload.parameters.get(position))
    }

    /// Whether one function of this name takes `thread` memory at a position, and another does not.
    pub(super) fn differs_by_space(&self, name: &str, position: usize) -> bool {
        self.parameters_at(name, position).any(Parameter::is_thread)
            && !self.parameters_at(name, position).all(Parameter::is_thread)
    }

    /// Whether there are functions of this name, and each takes `thread` memory at a position.
    pub fn takes_only_thread(&self, name: &str, position: usize) -> bool {
        let takes = |it: &Overload| {
            it.parameters
                .get(position)
                .is_some_and(Parameter::is_thread)
        };
        !self.overloads(name).is_empty() && self.overloads(name).iter().all(takes)
    }

    /// Whether one function of this name takes `thread` memory at a position, where another might
    /// take memory in `space`.
    pub fn competes_with_thread_overload(&self, name: &str, position: usize, space: &str) -> bool {
        self.parameters_at(name, position).any(Parameter::is_thread)
            && (self.parameters_at(name, position))
                .any(|other| other.space.is_none_or(|own| own == space))
    }

    /// Whether a function of this name takes characters in `constant` memory at a position.
    pub(super) fn takes_string(&self, name: &str, position: usize) -> bool {
        // A pack is the last parameter.
        let deduces = |overload: &Overload| {
            let parameter = (overload.parameters.get(position)).or(overload.parameters.last());
            overload.is_template
                && parameter.is_some_and(|it| it.space.is_none() && !it.is_reference)
        };
        let is_string = |other: &Parameter| other.is_character && other.space == Some("constant");
        self.parameters_at(name, position).any(is_string)
            || self.overloads(name).iter().any(deduces)
    }
}

/// The name that overloads share, such as `load` or `operator+`. `open` starts the parameters.
pub(super) fn function_name(tokens: &Tokens, function: &Declaration, open: usize) -> String {
    match function.name {
        Some(name) if tokens.at(name) == "operator" => (name..open)
            .filter(|&index| index == name || !tokens.is(index, Kind::Word))
            .map(|index| tokens.at(index))
            .collect(),
        name => name.map_or("", |name| tokens.at(name)).to_owned(),
    }
}
