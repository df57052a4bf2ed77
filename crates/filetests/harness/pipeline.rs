//! Runs passes on a test's kernel, and keeps what they leave.

use anyhow::{Context, Result, ensure};
use anymetal_codegen::{self as codegen, Output, PassManager, Prepared, Step, cpu, ptx};
use anymetal_ir::{Kernel, Module, llvm, passes, verify};
use anymetal_toolchain::Toolchain;

use crate::header::{Header, Target};
use crate::input::Input;
use crate::interpret::interpret;

/// What one run of one pass left.
struct Snapshot {
    pass: String,
    text: String,
    module: Option<Module>,
}

/// What the passes that a test names left.
pub struct Outputs<'a> {
    header: &'a Header,
    /// As the module passes left it, which is the reference for the interpreter.
    kernel: Kernel,
    snapshots: Vec<Snapshot>,
}

impl Outputs<'_> {
    /// The text that directives are matched against.
    pub fn text(self) -> Result<String> {
        let mut text = String::new();
        for snapshot in &self.snapshots {
            text += &format!("; after {}\n{}\n", snapshot.pass, snapshot.text);
        }
        let Some(words) = self.header.interpreted_words else {
            return Ok(text);
        };
        let group = self.header.variant(&[]).group;
        let before = interpret(&self.kernel, &self.kernel.module, group, words)?;
        for Snapshot { pass, module, .. } in &self.snapshots {
            let module = (module.as_ref()).with_context(|| format!("{pass} leaves no IR"))?;
            let after = interpret(&self.kernel, module, group, words)?;
            ensure!(
                before == after,
                "{pass} changed\n{before}into\n{after}in\n{text}"
            );
        }
        Ok(text + &before)
    }
}

/// Runs just these passes on what the reader made, and keeps the last one's output.
pub fn run_alone<'a>(
    names: &[String],
    input: Input,
    header: &'a Header,
    toolchain: &Toolchain,
) -> Result<Outputs<'a>> {
    let mut first = None;
    let mut keep_first = |_, module: &Module, _| _ = first.get_or_insert_with(|| module.clone());
    let kernel = input.kernel(header.math, toolchain, &mut keep_first)?;
    let mut module = first.context("nothing was read")?;
    for name in names {
        if let Some(pass) = passes::PIPELINE.iter().find(|pass| pass.name == name) {
            pass.run(&mut module)?;
        } else {
            let function = &mut module.functions[kernel.entry];
            codegen::standalone_pass(name, function)?;
            verify(function).with_context(|| format!("after {name}"))?;
        }
    }
    let snapshots = vec![Snapshot {
        pass: names.join(","),
        text: llvm::print(&module),
        module: Some(module),
    }];
    Ok(Outputs {
        header,
        kernel,
        snapshots,
    })
}

/// Runs the pipeline far enough for each of these passes to have run, and keeps their outputs.
pub fn run_until<'a>(
    names: &[String],
    input: Input,
    header: &'a Header,
    toolchain: &Toolchain,
) -> Result<Outputs<'a>> {
    let mut recorder = Recorder::new(Some(names));
    let kernel = run(input, header, toolchain, &mut recorder)?;
    ensure!(recorder.is_done(), "the passes are {:?}", recorder.passes);
    Ok(Outputs {
        header,
        kernel,
        snapshots: recorder.snapshots,
    })
}

/// Runs the whole pipeline, and gives the names of its passes.
pub fn run_all(input: Input, header: &Header, toolchain: &Toolchain) -> Result<Vec<&'static str>> {
    let mut recorder = Recorder::new(None);
    run(input, header, toolchain, &mut recorder)?;
    Ok(recorder.passes)
}

/// Stops after the front end or after preparing, if the recorder has all that it wants by then.
fn run(
    input: Input,
    header: &Header,
    toolchain: &Toolchain,
    recorder: &mut Recorder,
) -> Result<Kernel> {
    let kernel = input.kernel(header.math, toolchain, &mut |pass, module, time| {
        let output = Output::Module(module);
        recorder.record(Step { pass, time, output });
    })?;
    if recorder.is_done() {
        return Ok(kernel);
    }
    let prepared = &recorder.watch(|manager| Prepared::new(kernel.clone(), manager))?;
    if recorder.is_done() {
        return Ok(kernel);
    }
    let variant = &header.variant(&kernel.bindings);
    recorder.watch(|manager| match header.target {
        Target::Cpu(isa) => {
            let (lanes, stage) = (header.lanes, cpu::Stage::Assembly);
            cpu::text(
                prepared,
                variant,
                &cpu::Target { isa, lanes },
                toolchain,
                stage,
                manager,
            )
            .map(drop)
        }
        Target::Ptx(gpu) => ptx::generate(prepared, variant, gpu, toolchain, manager).map(drop),
    })?;
    Ok(kernel)
}

struct Recorder<'a> {
    /// The passes whose output is kept. With `None` nothing is, and the pipeline runs to its end.
    wanted: Option<&'a [String]>,
    passes: Vec<&'static str>,
    snapshots: Vec<Snapshot>,
    first_malformed: Result<()>,
}

impl<'a> Recorder<'a> {
    fn new(wanted: Option<&'a [String]>) -> Self {
        Self {
            wanted,
            passes: Vec::new(),
            snapshots: Vec::new(),
            first_malformed: Ok(()),
        }
    }

    fn watch<T>(
        &mut self,
        compile: impl FnOnce(&mut PassManager) -> Result<T, codegen::Error>,
    ) -> Result<T> {
        let result = compile(&mut PassManager::observed(&mut |step| self.record(step)));
        std::mem::replace(&mut self.first_malformed, Ok(()))?;
        Ok(result?)
    }

    fn record(&mut self, Step { pass, output, .. }: Step) {
        self.passes.push(pass);
        if let (Output::Function(function, _), Ok(())) = (output, &self.first_malformed) {
            self.first_malformed = verify(function).with_context(|| format!("after {pass}"));
        }
        if self
            .wanted
            .is_some_and(|names| names.iter().any(|name| name == pass))
        {
            self.snapshots.push(Snapshot {
                pass: pass.to_owned(),
                text: output.print(),
                module: output.to_module(),
            });
        }
    }

    fn is_done(&self) -> bool {
        let has_run = |name: &String| self.passes.contains(&name.as_str());
        self.wanted.is_some_and(|names| names.iter().all(has_run))
    }
}
