//! Reads from the source what Apple's reflection leaves out of a kernel's declaration.
//!
//! Preprocessor conditions are not evaluated, and templates are not instantiated. So several
//! declarations may match a kernel, and only what all of them agree on is taken as known.

use std::collections::{BTreeMap, BTreeSet};

use anymetal_reflect::{BuiltIn, BuiltInParameter, Scalar};

use super::tokens::{Tokens, end_of_group, is_name, split_outside_groups};

/// Where a buffer parameter points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressSpace {
    Constant,
    Device,
}

/// The declarations of one library.
#[derive(Default)]
pub struct Declarations {
    kernels: Vec<Kernel>,
    /// The tokens in the types of each struct's fields, with whether the field is a pointer.
    fields: BTreeMap<String, Vec<(String, bool)>>,
    /// The tokens in the initialiser of each `constant` variable.
    initializers: BTreeMap<String, Vec<String>>,
}

struct Kernel {
    /// More than one piece if a macro pastes them together.
    name: Vec<String>,
    parameters: Vec<Parameter>,
    has_barrier: bool,
}

struct Parameter {
    name: String,
    /// The tokens outside its attributes and template arguments.
    plain: Vec<String>,
    attributes: Vec<String>,
}

/// The declarations that fit one kernel.
pub struct Candidates<'a> {
    library: &'a Declarations,
    kernels: Vec<&'a Kernel>,
}

impl Declarations {
    pub fn new(text: &str) -> Self {
        let tokens = Tokens::new(text);
        let mut found = Self::default();
        for (position, token) in tokens.list.iter().enumerate() {
            let rest = &tokens.list[position + 1..];
            match (token.as_str(), rest) {
                ("kernel", _) => found.kernels.extend(read_kernel(rest, &tokens)),
                ("struct" | "class", [name, open, ..]) if open == "{" => {
                    let body = &rest[2..end_of_group(rest, 1)];
                    let fields = found.fields.entry(name.clone()).or_default();
                    fields.extend(read_fields(body));
                }
                ("constant", _) => {
                    let length = rest.iter().take_while(|token| is_name(token)).count();
                    if let ([.., name], [equals, value @ ..]) = rest.split_at(length)
                        && equals == "="
                    {
                        let value = value.iter().take_while(|token| *token != ";");
                        (found.initializers).insert(name.clone(), value.cloned().collect());
                    }
                }
                _ => {}
            }
        }
        found
    }

    /// The declarations that may be of this kernel: those with its name, or else those whose pasted
    /// name could be it, or else all.
    pub fn of(&self, name: &str) -> Candidates<'_> {
        let name = name.rsplit("::").next().unwrap_or(name);
        let is_exact = |kernel: &Kernel| kernel.name == [name];
        let is_pasted = |kernel: &Kernel| match &kernel.name[..] {
            [first, .., last] => name.starts_with(first) || name.ends_with(last),
            _ => false,
        };
        let tests: [&dyn Fn(&Kernel) -> bool; 3] = [&is_exact, &is_pasted, &|_| true];
        let fitting = tests.map(|test| Vec::from_iter(self.kernels.iter().filter(|it| test(it))));
        Candidates {
            library: self,
            kernels: (fitting.into_iter().find(|kernels| !kernels.is_empty())).unwrap_or_default(),
        }
    }

    /// The structs that can be reached from these tokens through fields, and the tokens themselves.
    fn reachable_types<'a>(&'a self, tokens: impl Iterator<Item = &'a str>) -> BTreeSet<&'a str> {
        transitive_closure(tokens, |token| {
            let fields = self.fields.get(token).into_iter().flatten();
            fields.map(|(token, _)| token.as_str())
        })
    }

    fn points_to_itself(&self, name: &str) -> bool {
        let fields = self.fields.get(name).into_iter().flatten();
        let targets = fields.filter(|(_, is_pointer)| *is_pointer);
        (self.reachable_types(targets.map(|(token, _)| token.as_str()))).contains(name)
    }
}

impl Candidates<'_> {
    /// Keeps those that have a parameter for each of these names.
    pub fn with_parameters<'n>(mut self, names: impl Iterator<Item = &'n str>) -> Self {
        for name in names {
            (self.kernels).retain(|kernel| kernel.parameter(name).is_some());
        }
        self
    }

    pub fn address_space(&self, parameter: &str) -> Option<AddressSpace> {
        self.agreed(|kernel| {
            let named = kernel.parameters.iter().filter(|it| it.name == parameter);
            unanimous(named.map(Parameter::address_space))?
        })?
    }

    pub fn built_ins(&self) -> Vec<BuiltInParameter> {
        self.agreed(Kernel::built_ins).unwrap_or_default()
    }

    /// Whether the kernel waits at a barrier, or can tell the size of its threadgroups.
    pub fn needs_group_size(&self) -> bool {
        let needs = |kernel: &Kernel| {
            let built_ins = kernel.built_ins();
            kernel.has_barrier
                || built_ins
                    .iter()
                    .any(|it| it.built_in.depends_on_group_size())
        };
        self.agreed(needs) == Some(true)
    }

    /// Whether a function constant switches a parameter on and off, directly or through others.
    pub fn is_switch(&self, constant: &str) -> bool {
        let is_switch = |kernel: &Kernel| {
            let conditions = kernel.parameters.iter().flat_map(Parameter::condition);
            let sources = |token| self.library.initializers.get(token).into_iter().flatten();
            transitive_closure(conditions, |token| sources(token).map(String::as_str))
                .contains(constant)
        };
        self.agreed(is_switch) == Some(true)
    }

    /// A parameter whose type leads to a struct that points to its own type, and that struct.
    pub fn recursive_parameter(&self) -> Option<(String, String)> {
        let library = self.library;
        self.agreed(|kernel| {
            kernel.parameters.iter().find_map(|parameter| {
                let reached = library.reachable_types(parameter.plain.iter().map(String::as_str));
                let name = reached.iter().find(|it| library.points_to_itself(it))?;
                Some((parameter.name.clone(), (*name).to_owned()))
            })
        })?
    }

    fn agreed<T: PartialEq>(&self, fact: impl Fn(&Kernel) -> T) -> Option<T> {
        unanimous(self.kernels.iter().map(|kernel| fact(kernel)))
    }
}

impl Kernel {
    fn parameter(&self, name: &str) -> Option<&Parameter> {
        self.parameters.iter().find(|it| it.name == name)
    }

    /// If two branches of an `#if` declare the same built-in, the wider type counts.
    fn built_ins(&self) -> Vec<BuiltInParameter> {
        let all = Vec::from_iter(self.parameters.iter().filter_map(Parameter::built_in));
        let is_widest = |one: &&BuiltInParameter| {
            let mut duplicates = all.iter().filter(|other| other.built_in == one.built_in);
            duplicates.all(|other| other.scalar.size() <= one.scalar.size())
        };
        all.iter().filter(is_widest).cloned().collect()
    }
}

impl Parameter {
    fn new(tokens: &[String]) -> Option<Self> {
        let (mut plain, mut attributes) = (Vec::new(), Vec::new());
        let mut position = 0;
        while let Some(token) = tokens.get(position) {
            let end = end_of_group(tokens, position);
            if token == "[" && tokens.get(position + 1) == Some(token) {
                attributes.extend_from_slice(&tokens[position..end]);
            } else if is_name(token) {
                plain.push(token.clone());
            }
            position = end;
        }
        Some(Self {
            name: plain.pop()?,
            plain,
            attributes,
        })
    }

    fn address_space(&self) -> Option<AddressSpace> {
        // In `device float* constant* table`, the last one is the parameter's own.
        self.plain.iter().rev().find_map(|token| match &**token {
            "constant" => Some(AddressSpace::Constant),
            "device" => Some(AddressSpace::Device),
            _ => None,
        })
    }

    fn built_in(&self) -> Option<BuiltInParameter> {
        let built_in = (self.attributes.iter()).find_map(|token| BuiltIn::from_name(token))?;
        let short = self.plain.iter().find_map(|token| match &**token {
            "ushort" | "uint16_t" => Some(1),
            "ushort2" => Some(2),
            "ushort3" => Some(3),
            _ => None,
        });
        Some(BuiltInParameter {
            name: self.name.clone(),
            built_in,
            scalar: short.map_or(Scalar::UInt, |_| Scalar::UShort),
            // Only those of a short type limit the grid.
            components: short.unwrap_or(3),
        })
    }

    /// The tokens in its `function_constant(...)`.
    fn condition(&self) -> impl Iterator<Item = &str> {
        let tokens = &self.attributes;
        let start = tokens.iter().position(|token| token == "function_constant");
        let group = start.map_or(0..0, |start| start + 1..end_of_group(tokens, start + 1));
        tokens[group].iter().map(String::as_str)
    }
}

/// `rest` follows the token `kernel`.
fn read_kernel(rest: &[String], tokens: &Tokens) -> Option<Kernel> {
    let mut head = rest
        .iter()
        .take_while(|token| !matches!(&***token, ";" | "{"));
    let mut position = head.position(|token| token == "void")? + 1;
    let mut name = Vec::new();
    while rest.get(position)? != "(" {
        name.extend(
            Some(&rest[position])
                .filter(|token| is_name(token))
                .cloned(),
        );
        position = end_of_group(rest, position);
    }
    let end = end_of_group(rest, position);
    let list = tokens.expand(rest.get(position + 1..end - 1)?);
    let open = (end..rest.len()).find(|&at| matches!(&*rest[at], "{" | ";"))?;
    // An instantiation or a prototype has no body, and may leave names and attributes out.
    (rest[open] == "{").then(|| Kernel {
        name,
        parameters: (split_outside_groups(&list, ",").into_iter())
            .filter_map(Parameter::new)
            .collect(),
        has_barrier: (rest[open..end_of_group(rest, open)].iter())
            .any(|token| token == "threadgroup_barrier"),
    })
}

fn read_fields(body: &[String]) -> Vec<(String, bool)> {
    let mut types = Vec::new();
    for statement in split_outside_groups(body, ";") {
        // A method's body ends with no semicolon.
        let start = statement.iter().rposition(|token| token == "}");
        let statement = &statement[start.map_or(0, |brace| brace + 1)..];
        let declarator = statement.split(|token| token == "[" || token == "=").next();
        let Some([tokens @ .., _name]) = declarator else {
            continue;
        };
        let is_field = |token: &String| {
            !matches!(
                &**token,
                "(" | "static" | "using" | "typedef" | "friend" | "operator"
            )
        };
        if tokens.iter().all(is_field) {
            let is_pointer = tokens.iter().any(|token| token == "*");
            types.extend(tokens.iter().map(|token| (token.clone(), is_pointer)));
        }
    }
    types
}

fn unanimous<T: PartialEq>(mut values: impl Iterator<Item = T>) -> Option<T> {
    let first = values.next()?;
    values.all(|value| value == first).then_some(first)
}

fn transitive_closure<'a, Next: Iterator<Item = &'a str>>(
    roots: impl Iterator<Item = &'a str>,
    next: impl Fn(&'a str) -> Next,
) -> BTreeSet<&'a str> {
    let (mut pending, mut reached) = (Vec::from_iter(roots), BTreeSet::new());
    while let Some(token) = pending.pop() {
        if reached.insert(token) {
            pending.extend(next(token));
        }
    }
    reached
}

#[cfg(test)]
mod tests {
    use super::AddressSpace::{Constant, Device};
    use super::*;

    const SOURCE: &str = r#"
        #define AT [[thread_position_in_grid]]
        #define PAIR const device float* a, constant pair<int, device float*>& b
        constant bool biased [[function_constant(0)]];
        constant int mode [[function_constant(1)]];
        constant float gain [[function_constant(2)]];
        constant bool masked = mode > 1;
        kernel void plain(PAIR, /* constant */ device float* out [[buffer(3)]], ushort2 at AT) {}
        [[kernel, max_total_threads_per_threadgroup(64)]] void swapped(constant float* a,
            float const device* b [[function_constant(biased)]],
            constant int& mask [[buffer(4), function_constant(masked)]]) {
            threadgroup_barrier(mem_flags::mem_device);
        }
        template <typename T> kernel void fold(const device T* terms, constant T* a,
            uint group [[threadgroup_position_in_grid]]) {}
        template [[host_name("fold_f32")]] kernel void fold<float>(const device float*, constant float*, uint);
    "#;

    #[test]
    fn address_spaces_are_those_of_the_kernel_with_that_name() {
        let library = Declarations::new(SOURCE);
        let spaces = |kernel| ["a", "b"].map(|name| library.of(kernel).address_space(name));
        assert_eq!(spaces("plain"), [Some(Device), Some(Constant)]);
        assert_eq!(spaces("outer::swapped"), [Some(Constant), Some(Device)]);
        assert_eq!(spaces("fold_f32"), [None, None]);
        let fold = (library.of("fold_f32")).with_parameters(["terms", "a"].into_iter());
        assert_eq!(fold.address_space("a"), Some(Constant));
        assert!(fold.needs_group_size());
    }

    #[test]
    fn pasted_names_tell_the_kernels_of_a_macro_apart() {
        let library = Declarations::new(
            "#define BOTH(name) kernel void name##_arrays(const device int* a) {} \\
                 kernel void name##_number(constant int& a) {}
             BOTH(add)",
        );
        assert_eq!(library.of("add_arrays").address_space("a"), Some(Device));
        assert_eq!(library.of("add_number").address_space("a"), Some(Constant));
    }

    #[test]
    fn built_ins_and_barriers_are_found() {
        let library = Declarations::new(SOURCE);
        let [at] = &library.of("plain").built_ins()[..] else {
            panic!("there is one built-in")
        };
        assert_eq!(
            (&*at.name, at.built_in, at.scalar, at.components),
            ("at", BuiltIn::ThreadPositionInGrid, Scalar::UShort, 2)
        );
        assert!(!library.of("plain").needs_group_size());
        assert!(library.of("swapped").needs_group_size());
    }

    #[test]
    fn switches_are_followed_through_other_constants() {
        let library = Declarations::new(SOURCE);
        let switches =
            |kernel| ["biased", "mode", "gain"].map(|it| library.of(kernel).is_switch(it));
        assert_eq!(switches("swapped"), [true, true, false]);
        assert_eq!(switches("plain"), [false; 3]);
    }

    #[test]
    fn only_a_cycle_of_pointers_is_recursive() {
        let library = Declarations::new(
            "struct Node { Node twice() const { return *this; } device Node* next [[id(0)]]; int value; };
             struct List { int length; Node head; };
             struct Flat { device float* Flat_data; device Flat* self() device; static constant Flat* none; };
             kernel void walk(constant List& list) {}
             kernel void flat(constant Flat& flat, device void* nodes) {}",
        );
        assert_eq!(
            library.of("walk").recursive_parameter(),
            Some(("list".to_owned(), "Node".to_owned()))
        );
        assert_eq!(library.of("flat").recursive_parameter(), None);
    }

    #[test]
    fn source_that_is_cut_anywhere_is_read_without_a_panic() {
        let source = format!("struct A {{ device A* a[2]; }}; {SOURCE}");
        for end in 0..source.len() {
            let library = Declarations::new(&source[..end]);
            assert_eq!(library.of("plain").recursive_parameter(), None);
            assert!(!library.of("swapped").is_switch("gain"));
        }
    }
}
