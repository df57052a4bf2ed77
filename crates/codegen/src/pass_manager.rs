//! Runs passes under their names, so that tools and tests can watch a compile.

use std::time::{Duration, Instant};

use anymetal_ir::{Function, Global, GlobalData, Module, PrimaryMap, llvm};

use crate::Error;

pub(crate) type Globals = PrimaryMap<Global, GlobalData>;

/// A pass that has just finished.
pub struct Step<'a> {
    /// The pass's name. Some passes run more than once.
    pub pass: &'static str,
    /// How long it took.
    pub time: Duration,
    /// What it left.
    pub output: Output<'a>,
}

/// What a pass leaves. Nothing is printed or copied until an observer asks.
#[derive(Clone, Copy)]
pub enum Output<'a> {
    /// Kernel IR before inlining.
    Module(&'a Module),
    /// Kernel IR after inlining: the one function, and the globals that it uses.
    Function(&'a Function, &'a Globals),
    /// A back end's own text, or the findings of an analysis.
    Text(&'a dyn Fn() -> String),
}

impl Output<'_> {
    /// The output as text. Kernel IR is spelled as LLVM's.
    pub fn print(self) -> String {
        match self {
            Self::Module(module) => llvm::print(module),
            Self::Function(function, globals) => llvm::print(&module_of(function, globals)),
            Self::Text(print) => print(),
        }
    }

    /// As [`Self::print`], with a [mark](llvm::LineMark) on each instruction of kernel IR.
    pub fn print_marked(self) -> String {
        match self.to_module() {
            Some(module) => llvm::print_with(llvm::Writer::new(true), &module),
            None => self.print(),
        }
    }

    /// A copy of the output, if it is kernel IR.
    pub fn to_module(self) -> Option<Module> {
        match self {
            Self::Module(module) => Some(module.clone()),
            Self::Function(function, globals) => Some(module_of(function, globals)),
            Self::Text(_) => None,
        }
    }
}

fn module_of(function: &Function, globals: &Globals) -> Module {
    Module {
        functions: [function.clone()].into_iter().collect(),
        globals: globals.clone(),
        ..Module::default()
    }
}

/// Times each pass and shows its output to an observer. The default has no observer.
#[derive(Default)]
pub struct PassManager<'o> {
    observer: Option<&'o mut dyn FnMut(Step)>,
    /// Whether source lines are carried through LLVM. Text from the compile then has
    /// [marks](llvm::LineMark), or `.loc` directives that stand for them, and is only for reading.
    pub keeps_lines: bool,
}

impl<'o> PassManager<'o> {
    /// A manager that calls `observer` after each pass.
    pub fn observed(observer: &'o mut dyn FnMut(Step)) -> Self {
        Self {
            observer: Some(observer),
            keeps_lines: false,
        }
    }

    /// Tells the observer of a pass that ran elsewhere.
    pub fn report(&mut self, pass: &'static str, time: Duration, output: Output) {
        if let Some(observer) = &mut self.observer {
            observer(Step { pass, time, output });
        }
    }

    /// Starts a sequence of passes that change one function in place.
    pub(crate) fn on<'a>(
        &'a mut self,
        function: &'a mut Function,
        globals: &'a Globals,
    ) -> FunctionPasses<'a, 'o> {
        FunctionPasses {
            manager: self,
            function,
            globals,
            latest: "the input",
        }
    }

    /// Runs an analysis or a code generator, whose result `print` turns into text.
    pub(crate) fn produce<T>(
        &mut self,
        pass: &'static str,
        run: impl FnOnce() -> T,
        print: impl Fn(&T) -> String,
    ) -> T {
        let start = Instant::now();
        let result = run();
        self.report(pass, start.elapsed(), Output::Text(&|| print(&result)));
        result
    }

    /// As [`Self::produce`], for a step that can fail.
    pub(crate) fn try_produce<T, E>(
        &mut self,
        pass: &'static str,
        run: impl FnOnce() -> Result<T, E>,
        print: impl Fn(&T) -> String,
    ) -> Result<T, E> {
        let start = Instant::now();
        let result = run()?;
        self.report(pass, start.elapsed(), Output::Text(&|| print(&result)));
        Ok(result)
    }
}

/// A function on its way through a sequence of passes.
pub(crate) struct FunctionPasses<'a, 'o> {
    manager: &'a mut PassManager<'o>,
    function: &'a mut Function,
    globals: &'a Globals,
    latest: &'static str,
}

impl FunctionPasses<'_, '_> {
    pub fn run<T>(&mut self, pass: &'static str, transform: impl FnOnce(&mut Function) -> T) -> T {
        let start = Instant::now();
        let result = transform(self.function);
        self.finish(pass, start);
        result
    }

    /// As [`Self::run`], for a pass that can fail. The observer does not see a failed one.
    pub fn try_run<T, E>(
        &mut self,
        pass: &'static str,
        transform: impl FnOnce(&mut Function) -> Result<T, E>,
    ) -> Result<T, E> {
        let start = Instant::now();
        let result = transform(self.function)?;
        self.finish(pass, start);
        Ok(result)
    }

    /// Runs the verifier, in release builds too: a wrong kernel is worse than a slow compile.
    pub fn verify(&self) -> Result<(), Error> {
        anymetal_ir::verify(self.function)
            .map_err(|error| Error::Internal(format!("after {}, {error}", self.latest)))
    }

    fn finish(&mut self, pass: &'static str, start: Instant) {
        self.latest = pass;
        let output = Output::Function(self.function, self.globals);
        self.manager.report(pass, start.elapsed(), output);
    }
}
