//! Runs each file under `filetests/` as a test. The crate's README describes their form.

mod header;
mod input;
mod interpret;
mod pipeline;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, anyhow, bail, ensure};
use anymetal_toolchain::Toolchain;
use filecheck::{CheckerBuilder, NO_VARIABLES};
use libtest_mimic::{Arguments, Trial};

use header::{Command, Header};
use input::Input;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/filetests");

fn main() -> Result<ExitCode> {
    let arguments = Arguments::from_args();
    let pattern = format!("{}/**/*.*", glob::Pattern::escape(FOLDER));
    let paths = glob::glob(&pattern)?.collect::<Result<Vec<PathBuf>, _>>()?;
    let toolchain: &'static _ = Box::leak(Box::new(Toolchain::find(None)));

    // Clang is not installed with anymetal on a Mac, which uses Apple's compiler instead.
    let trial = |name: String, test: Box<dyn FnOnce(&Toolchain) -> Result<()> + Send>| {
        let run = move || test(toolchain.as_ref()?).map_err(|error| format!("{error:#}").into());
        Trial::test(name, run).with_ignored_flag(cfg!(target_os = "macos"))
    };
    let mut trials = Vec::new();
    for path in paths.clone() {
        let name = path.strip_prefix(FOLDER)?.display().to_string();
        let prints = arguments.nocapture;
        let test = move |toolchain: &_| run_file(&path, toolchain, prints);
        trials.push(trial(name, Box::new(test)));
    }
    let coverage = move |toolchain: &_| check_coverage(&paths, toolchain);
    trials.push(trial("every pass has a test".into(), Box::new(coverage)));
    Ok(libtest_mimic::run(&arguments, trials).exit_code())
}

fn run_file(path: &Path, toolchain: &Toolchain, prints: bool) -> Result<()> {
    let text = fs::read_to_string(path)?;
    let header = Header::parse(&text)?;
    let input = Input::new(path, &text)?;
    let output = match &header.command {
        Command::Pass(names) => pipeline::run_alone(names, input, &header, toolchain)?.text()?,
        Command::After(names) => pipeline::run_until(names, input, &header, toolchain)?.text()?,
        Command::Refuse => match pipeline::run_all(input, &header, toolchain) {
            Ok(_) => bail!("the file was compiled"),
            Err(error) => format!("{error:#}"),
        },
    };
    if prints {
        println!("\n{output}");
    }
    check_directives(&text, &output)
}

fn check_directives(text: &str, output: &str) -> Result<()> {
    ensure!(
        !CheckerBuilder::new().text(text)?.finish().is_empty(),
        "the file has no directive"
    );
    let checker = (CheckerBuilder::new().text("regex: V=%\\w+\nregex: L=\\bL\\d+\\b")?)
        .text(text)?
        .finish();
    match checker.explain(output, NO_VARIABLES)? {
        (true, _) => Ok(()),
        (false, explanation) => Err(anyhow!("{checker}{explanation}")),
    }
}

/// Fails if a pass of either back end's pipeline is in no test's first line.
fn check_coverage(paths: &[PathBuf], toolchain: &Toolchain) -> Result<()> {
    let mut untested = BTreeSet::new();
    for target in ["x86-64-v3", "sm_90"] {
        let header = Header::parse(&format!("; RUN: refuse target={target}"))?;
        let empty = Input::Llvm("define void @kernel() {\n  ret void\n}\n");
        untested.extend(pipeline::run_all(empty, &header, toolchain)?);
    }
    for path in paths {
        if let Command::Pass(names) | Command::After(names) =
            Header::parse(&fs::read_to_string(path)?)?.command
        {
            untested.retain(|pass| !names.iter().any(|name| name == pass));
        }
    }
    ensure!(untested.is_empty(), "no test names {untested:?}");
    Ok(())
}
