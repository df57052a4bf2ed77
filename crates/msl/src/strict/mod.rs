//! Finds what Apple's compiler refuses in source that we compile.
//!
//! A rule stands here only if the specification or a public report shows the refusal, and it stays
//! silent where it cannot tell. `tests/language/test_strict.py` cites the evidence for each. No rule
//! changes the code or runs clang again, so a unit is the same whether or not it is compiled strictly.
//!
//! | Reads | Rules |
//! |---|---|
//! | The tokens | `pointers`, `variables`, `cpp`, `versions` |
//! | Clang's warnings | `warnings` |
//! | The LLVM text, which has the types of the functions that are compiled | `spaces`, `bfloat`, `library`, `components` |
//!
//! `names` says what the source declares, and `code` leads from the LLVM text back to tokens.

mod bfloat;
mod code;
mod components;
mod cpp;
mod library;
mod names;
mod pointers;
mod spaces;
mod variables;
mod versions;
pub(crate) mod warnings;

use std::collections::BTreeMap;

use anymetal_reflect::{Diagnostic, LanguageVersion, Severity};

use crate::llvm::Module;
use crate::rewrite::{Rendered, Symbols};
use crate::sources::Sources;
use crate::tokens::{Kind, Tokens};
use names::Names;

/// How many more places of one kind are shown, as notes.
const MAX_NOTES: usize = 4;

/// From this version on, a pointer or a method with no address space takes any.
const GENERIC_POINTERS: u32 = 410;

/// A kind of refusal. Each gives one warning, however often it occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Rule {
    MissingSpace,
    WrongSpace,
    WrongObjectSpace,
    CastBetweenSpaces,
    ComponentAddress,
    ProgramScope,
    LocalStorage,
    ThreadgroupOutsideKernel,
    KernelCall,
    ImplicitBfloat,
    Ambiguous,
    LibraryArgument,
    MissingHeader,
    MissingType,
    ReservedName,
    ForbiddenCpp,
    Narrowing,
    Version,
}

/// The refusals of one source, as they are found.
pub(crate) struct Refusals<'t> {
    tokens: &'t Tokens,
    names: Names<'t>,
    /// As `__METAL_VERSION__` has it.
    version: u32,
    /// Whether each token is exempt: it is ours, or the source has asked for the privileges of
    /// Apple's own headers.
    is_exempt: Vec<bool>,
    /// The first token and message for each rule, file and line.
    found: BTreeMap<(Rule, usize, u32), (usize, String)>,
}

impl<'t> Refusals<'t> {
    /// Starts with those that the tokens show.
    pub fn new(tokens: &'t Tokens, version: LanguageVersion) -> Self {
        let mut refusals = Self {
            tokens,
            names: Names::new(tokens),
            version: version.macro_value(),
            is_exempt: exemptions(tokens),
            found: BTreeMap::new(),
        };
        pointers::check(&mut refusals);
        variables::check(&mut refusals);
        cpp::check(&mut refusals);
        versions::check(&mut refusals);
        refusals
    }

    /// Adds those that the compiled code shows. `aliasing` has the instructions that bind a
    /// vector's component to a pointer or a mutable reference.
    pub fn check_code<'m>(
        &mut self,
        module: &Module<'_, 'm>,
        symbols: &Symbols,
        rendered: &Rendered,
        aliasing: &[&'m str],
    ) {
        let mut code = code::Code::new(module, symbols, self.tokens, rendered);
        let library = library::Usage::new(self.tokens);
        let addresses = components::Addresses::new(self.tokens);
        components::check_bindings(self, &code, aliasing);
        for body in module.user_functions() {
            code.start_function();
            for instruction in body.lines().filter_map(code::Instruction::parse) {
                spaces::check(self, &code, &instruction);
                bfloat::check(self, &code, &instruction);
                library.check(self, &code, &instruction);
                addresses.check(self, &code, &instruction);
                code.record(instruction);
            }
        }
    }

    /// One warning for each rule, in the order of the source, with notes for its other places.
    pub fn into_warnings(self, sources: &Sources) -> Vec<Diagnostic> {
        let mut found = Vec::from_iter(self.found);
        found.sort_by_key(|((rule, ..), (token, _))| (*rule, *token));
        let mut groups = Vec::from_iter(found.chunk_by(|a, b| a.0.0 == b.0.0));
        groups.sort_by_key(|group| group[0].1.0);
        let mut diagnostics = Vec::new();
        for group in groups {
            let first = &group[0].1.1;
            for (position, (_, (token, message))) in group.iter().enumerate().take(1 + MAX_NOTES) {
                let (severity, mut text) = match position {
                    0 => (
                        Severity::Warning,
                        format!("Apple's compiler refuses {message}"),
                    ),
                    _ if message == first => (Severity::Note, "here too".to_owned()),
                    _ => (Severity::Note, format!("it also refuses {message}")),
                };
                if position == MAX_NOTES && group.len() > 1 + MAX_NOTES {
                    text += &format!(" (and {} more like it)", group.len() - 1 - MAX_NOTES);
                }
                let location = self.tokens.locate(*token, sources, false);
                diagnostics.push(Diagnostic::new(severity, text, Some(location)));
            }
        }
        diagnostics
    }

    /// `message` says what is refused and, after a semicolon, what to write instead.
    fn add(&mut self, rule: Rule, token: usize, message: impl Into<String>) {
        if self.is_exempt.get(token) == Some(&false) {
            let place = &self.tokens.list[token];
            (self.found.entry((rule, place.file, place.line)))
                .or_insert_with(|| (token, message.into()));
        }
    }

    /// Refuses `what` if the language is older than `since`.
    fn add_if_before(&mut self, since: u32, token: usize, what: &str) {
        if self.version < since {
            let version = format!("{}.{}", since / 100, since / 10 % 10);
            let message = format!("{what} before Metal {version}; choose that language version");
            self.add(Rule::Version, token, message);
        }
    }
}

fn exemptions(tokens: &Tokens) -> Vec<bool> {
    let mut has_internals = false;
    let is_exempt = |index| {
        let text = tokens.at(index);
        if tokens.is(index, Kind::Directive) && text.contains("METAL internals") {
            has_internals = text.contains("enable");
        }
        has_internals || index < tokens.user_code().start || tokens.is_library(index)
    };
    (0..tokens.len()).map(is_exempt).collect()
}

fn is_address_space(word: &str) -> bool {
    matches!(
        word,
        "thread"
            | "device"
            | "constant"
            | "threadgroup"
            | "threadgroup_imageblock"
            | "ray_data"
            | "object_data"
    )
}
