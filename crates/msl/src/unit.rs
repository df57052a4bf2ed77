//! A compiled library.

use std::borrow::Cow;

use anymetal_ir::passes::{self, Observer};
use anymetal_ir::{Kernel, Position, Unsupported};
use anymetal_reflect::{
    BuiltInParameter, CompileError, ConstantValues, Diagnostic, Location, Parameter, Severity,
    Signature, Specialization,
};
use serde::{Deserialize, Serialize};

use crate::left_out::Feature;
use crate::sources::Sources;
use crate::{entry, headers, messages, reflection};

/// A compiled library. It is the same for every device, and can be cached.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unit {
    pub(crate) llvm: String,
    pub(crate) sources: Sources,
    pub(crate) warnings: Vec<Diagnostic>,
    /// How many of the last warnings and notes say what Apple's compiler would refuse.
    pub(crate) refusal_count: usize,
    pub(crate) kernels: Vec<reflection::Entry>,
}

/// How to call a kernel's function. Strings are symbols in the LLVM text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct KernelAbi {
    pub signature: Signature,
    pub symbol: String,
    pub inputs: Vec<Input>,
    /// The variables of the signature's constants, each with its position there. Linked files each
    /// have their own.
    pub constant_symbols: Vec<(usize, String)>,
    /// What must run before the kernel, in order.
    pub initializers: Vec<String>,
    /// For each of the signature's parameters, the function that says whether it is switched on.
    pub conditions: Vec<Option<String>>,
    /// What must run before those, in order.
    pub condition_initializers: Vec<String>,
    /// The parameters that must be switched off, by name, each with the error if it is not.
    pub function_tables: Vec<(String, CompileError)>,
}

/// The function's next argument or, if `global` is set, a variable at program scope.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Input {
    pub global: Option<String>,
    pub source: InputSource,
}

/// Where an input comes from, by positions in the signature's lists.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum InputSource {
    /// One resource, or the members of an array or a struct of them, in order. The function takes
    /// the address of an object, and a pointer as it is.
    Resources {
        positions: Vec<usize>,
        is_object: bool,
    },
    BuiltIn(usize),
}

/// What a kernel declares as one of its inputs.
pub(crate) enum DeclaredInput {
    BuiltIn(BuiltInParameter),
    Resources {
        members: Vec<Parameter>,
        is_object: bool,
        /// The symbol that says whether it is switched on, if it can be off.
        condition: Option<String>,
    },
}

/// Fills a signature's lists from a kernel's inputs, each with its variable if it is at program
/// scope. Gives the inputs, and the condition of each parameter.
pub(crate) fn fill_signature(
    declared: impl IntoIterator<Item = (DeclaredInput, Option<String>)>,
    signature: &mut Signature,
) -> (Vec<Input>, Vec<Option<String>>) {
    let (mut inputs, mut resources) = (Vec::new(), Vec::new());
    for (declared_input, global) in declared {
        let source = match declared_input {
            DeclaredInput::BuiltIn(parameter) => {
                signature.built_ins.push(parameter);
                InputSource::BuiltIn(signature.built_ins.len() - 1)
            }
            DeclaredInput::Resources {
                members,
                is_object,
                condition,
            } => {
                let positions = vec![0; members.len()];
                for (member, parameter) in members.into_iter().enumerate() {
                    resources.push((inputs.len(), member, parameter, condition.clone()));
                }
                InputSource::Resources {
                    positions,
                    is_object,
                }
            }
        };
        inputs.push(Input { global, source });
    }
    resources.sort_by_key(|(.., parameter, _)| (parameter.kind, parameter.index));
    let mut conditions = Vec::new();
    for (position, (input, member, parameter, condition)) in resources.into_iter().enumerate() {
        if let InputSource::Resources { positions, .. } = &mut inputs[input].source {
            positions[member] = position;
        }
        signature.parameters.push(parameter);
        conditions.push(condition);
    }
    (inputs, conditions)
}

impl Unit {
    /// The names of the kernels, in the order of the source.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.kernels.iter().map(|(name, _)| name.as_str())
    }

    /// What the compiler warned of.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Fails if Apple's compiler would refuse the source. The errors are among the warnings too.
    pub fn check_strictly(&self) -> Result<(), CompileError> {
        let mut diagnostics = self.warnings[self.warnings.len() - self.refusal_count..].to_vec();
        if diagnostics.is_empty() {
            return Ok(());
        }
        for diagnostic in &mut diagnostics {
            if diagnostic.severity == Severity::Warning {
                diagnostic.severity = Severity::Error;
            }
        }
        Err(CompileError { diagnostics })
    }

    /// Whether compiling again would include the same files, with the same contents.
    pub fn is_current(&self) -> bool {
        self.sources.is_current()
    }

    /// A kernel's interface, or why that kernel is refused.
    pub fn signature(&self, name: &str) -> Result<&Signature, CompileError> {
        Ok(&self.info(name)?.signature)
    }

    /// A kernel with its function constants fixed; those not in `constants` read as zero.
    ///
    /// Its bindings are the signature's parameters, in order, less those that are switched off,
    /// and then the hidden arguments that a dispatch lists.
    pub fn kernel(&self, name: &str, constants: &ConstantValues) -> Result<Kernel, CompileError> {
        self.specialized_kernel(name, constants, &Specialization::default())
    }

    /// As [`Self::kernel`], for these kinds of textures and with bindings for indirect buffers.
    pub fn specialized_kernel(
        &self,
        name: &str,
        constants: &ConstantValues,
        specialization: &Specialization,
    ) -> Result<Kernel, CompileError> {
        self.observed_kernel(name, constants, specialization, &mut |_, _, _| {})
    }

    /// As [`Self::specialized_kernel`], showing `observer` the module after the step `read` and
    /// after each of the module [`passes`].
    pub fn observed_kernel(
        &self,
        name: &str,
        constants: &ConstantValues,
        specialization: &Specialization,
        observer: Observer,
    ) -> Result<Kernel, CompileError> {
        let info = self.info(name)?;
        let mut llvm = Cow::from(&self.llvm);
        if !info.function_tables.is_empty() {
            // A call through a table that is switched off is a mistake, but only if it is made.
            let marker = Feature::FUNCTION_TABLE.marker();
            *llvm.to_mut() += &format!("\ndefine void @{marker}() {{\n  unreachable\n}}\n");
        }
        let kernel = entry::kernel(&llvm, info, constants, specialization, observer);
        let kernel = kernel.map_err(|error| match error {
            passes::Error::Unsupported(unsupported) => self.explain(&unsupported),
            passes::Error::Invalid { .. } => Diagnostic::error(error.to_string(), None).into(),
        })?;
        let is_on = |name: &str| kernel.bindings.iter().any(|binding| binding.name == name);
        match info.function_tables.iter().find(|(name, _)| is_on(name)) {
            Some((_, error)) => Err(error.clone()),
            None => Ok(kernel),
        }
    }

    /// Reports a construct that a kernel of this unit cannot use, with the user's own lines.
    pub fn explain(&self, unsupported: &Unsupported) -> CompileError {
        let mut locations = (unsupported.positions.iter())
            .filter(|position| !Self::is_library(&position.file))
            .map(|position| self.locate(position, ""));
        let message = messages::reword_unsupported(unsupported);
        let mut diagnostics = vec![Diagnostic::error(message, locations.next())];
        diagnostics.extend(
            locations.map(|location| {
                Diagnostic::new(Severity::Note, "called from here", Some(location))
            }),
        );
        CompileError { diagnostics }
    }

    /// Whether a file that a kernel's IR names is part of our standard library.
    pub fn is_library(file: &str) -> bool {
        file.starts_with(headers::PREFIX)
    }

    /// The user's line at a position of a kernel's IR, pointing at `word` if it stands there. The
    /// position's own column is that of the rewritten source.
    pub fn locate(&self, position: &Position, word: &str) -> Location {
        self.sources
            .locate_word(&position.file, position.line, word)
    }

    fn info(&self, name: &str) -> Result<&KernelAbi, CompileError> {
        match self.kernels.iter().find(|(known, _)| known == name) {
            Some((_, info)) => info.as_ref().map_err(Clone::clone),
            None => {
                Err(Diagnostic::error(format!("there is no kernel named '{name}'"), None).into())
            }
        }
    }
}
