//! Compiles rewritten source as C++, and repairs what only clang's errors can locate.

use anymetal_reflect::{CompileOptions, Diagnostic, MathMode, Severity};
use anymetal_toolchain::Toolchain;

use crate::diagnostics::MAX_REPORTED;
use crate::preprocess::Preprocessed;
use crate::rewrite::{ComponentTypes, FATAL_WARNINGS, Rendered, Rewritten, TokenMessage};
use crate::strict::Refusals;
use crate::{Error, arguments, diagnostics, llvm, rewrite, strict};

/// On this target clang converts any address space to the generic one, so that methods, copies and
/// overloads work. Nothing else about the result is particular to NVIDIA.
pub(crate) const COMMON_FLAGS: &[&str] = &[
    "--target=nvptx64-nvidia-cuda",
    "-march=sm_90",
    "-nostdinc",
    "-fno-caret-diagnostics",
    "-fno-color-diagnostics",
    "-fno-diagnostics-show-option",
    "-fno-diagnostics-fixit-info",
    "-Wno-pragma-once-outside-header",
    "-xc++",
    "-",
    "-o",
    "-",
];

const FLAGS: &[&str] = &[
    // Explicit object parameters are the only way for a method to see its object's address space.
    "-std=c++23",
    // Naming Apple's OS in the triple selects its layout rules for `packed`, and changes nothing
    // else here.
    "-Xclang=-triple",
    "-Xclang=nvptx64-apple-macosx-elf",
    // A table of vectors takes a few steps for each component.
    "-fconstexpr-steps=8388608",
    "-fdeclspec",
    "-fno-exceptions",
    "-fno-rtti",
    "-fconvergent-functions",
    "-fno-strict-aliasing",
    "-fno-threadsafe-statics",
    "-fno-finite-loops",
    "-fno-strict-return",
    "-fno-delete-null-pointer-checks",
    "-fno-math-errno",
    "-fwrapv",
    "-fno-strict-float-cast-overflow",
    "-undef",
    "-Xclang=-target-feature",
    "-Xclang=+ptx80",
    "-Xclang=-fbfloat16-excess-precision=none",
    "-Xclang=-ffloat16-excess-precision=none",
    // Allows `#pragma float_control`.
    "-Xclang=-fexperimental-strict-floating-point",
    // Lifetime markers need clean-up blocks, which would change where lanes reconverge.
    "-Xclang=-disable-lifetime-markers",
    "-Xclang=-disable-llvm-passes",
    "-Xclang=-debug-info-kind=standalone",
    "-fdebug-compilation-dir=.",
    "-O2",
    "-S",
    "-emit-llvm",
    "-Xclang=-fno-diagnostics-use-presumed-location",
    "-fdiagnostics-print-source-range-info",
    "-ferror-limit=0",
    "-fno-elide-type",
    "-Wno-register",
    // The usual definition of `NS_ENUM` needs this.
    "-Wno-elaborated-enum-base",
    "-Wno-non-c-typedef-for-linkage",
    "-Wno-c99-designator",
    "-Wno-deprecated",
    "-Wno-duplicate-decl-specifier",
    "-Wno-undefined-internal",
    "-Wno-ambiguous-reversed-operator",
];

/// Neither NaN nor infinity is ever assumed away: real kernels mask with them.
const FAST_MATH_FLAGS: &[&str] = &["-funsafe-math-optimizations", "-ffp-contract=fast"];
const SAFE_MATH_FLAGS: &[&str] = &["-ffp-contract=on"];

/// Each round can uncover errors in templates that the round before could not instantiate.
const MAX_REPAIR_ROUNDS: usize = 12;

pub(crate) struct Compiled {
    pub llvm: String,
    pub warnings: Vec<Diagnostic>,
    /// The warnings of what Apple's compiler would refuse.
    pub refusals: Vec<Diagnostic>,
}

pub(crate) fn compile(
    toolchain: &Toolchain,
    preprocessed: &Preprocessed,
    options: &CompileOptions,
) -> Result<Compiled, Error> {
    let Preprocessed {
        tokens, sources, ..
    } = preprocessed;
    let diagnostic = |severity, TokenMessage { token, message }| {
        Diagnostic::new(
            severity,
            message,
            Some(tokens.locate(token, sources, false)),
        )
    };
    let mut types = ComponentTypes::References;
    loop {
        let mut source = rewrite::rewrite(tokens, types)
            .map_err(|refusal| diagnostic(Severity::Error, refusal))?;
        let mut refusals = Refusals::new(tokens, options.language_version.unwrap_or_default());
        let output = run(
            toolchain,
            preprocessed,
            options.math,
            &mut source,
            &mut refusals,
        );
        let result = output.and_then(|(warnings, llvm, rendered)| {
            let finished = llvm::finish(llvm, &source.symbols, sources, |module, aliasing| {
                refusals.check_code(module, &source.symbols, &rendered, aliasing);
            });
            Ok((warnings, finished?))
        });
        // With `decltype(v.x)` as a reference, this source fails or binds a mutable reference to a
        // component. Apple would refuse both, so the author must have meant the value's type.
        let needs_values = match &result {
            Ok((_, finished)) => finished.aliases_components,
            Err(error) => matches!(error, Error::Compile(_)),
        };
        if source.has_component_types && needs_values {
            types = ComponentTypes::Values;
            continue;
        }
        let (from_clang, finished) = result?;
        let own = (source.warnings.into_iter().take(MAX_REPORTED))
            .map(|warning| diagnostic(Severity::Warning, warning));
        return Ok(Compiled {
            llvm: finished.llvm,
            warnings: own.chain(from_clang).collect(),
            refusals: refusals.into_warnings(sources),
        });
    }
}

/// Runs clang until nothing is left to repair. Gives its warnings, the LLVM text, and the C++ that
/// it was compiled from.
fn run(
    toolchain: &Toolchain,
    Preprocessed {
        tokens, sources, ..
    }: &Preprocessed,
    math: MathMode,
    source: &mut Rewritten,
    refusals: &mut Refusals,
) -> Result<(Vec<Diagnostic>, String, Rendered), Error> {
    let math_flags = if math == MathMode::Safe {
        SAFE_MATH_FLAGS
    } else {
        FAST_MATH_FLAGS
    };
    let errors = FATAL_WARNINGS.map(|name| format!("-Werror={name}"));
    let flags = [
        COMMON_FLAGS,
        FLAGS,
        strict::warnings::FLAGS,
        math_flags,
        &errors.each_ref().map(String::as_str),
    ]
    .concat();
    let mut repairs = rewrite::Repairs::default();
    let mut round = 0;
    loop {
        let rendered = source.edits.render();
        let output = toolchain.try_clang(&flags, &rendered.text)?;
        let mut messages = diagnostics::parse(&output.stderr);
        round += 1;
        if round <= MAX_REPAIR_ROUNDS && repairs.apply(&messages, &rendered, source) {
            continue;
        }
        strict::warnings::take(refusals, &mut messages, &rendered);
        if let Some(probe) = arguments::Probe::insert(&mut source.edits, &messages, &rendered) {
            let text = source.edits.render();
            let probed =
                toolchain.try_clang([&flags[..], &[arguments::FLAG]].concat(), &text.text)?;
            probe.annotate(
                (&mut messages, &rendered),
                (&diagnostics::parse(&probed.stderr), &text),
            );
        }
        let reported = diagnostics::present(&messages, |place| {
            let (token, is_past_end) = rendered.token_at(place.point)?;
            (!tokens.is_library(token)).then(|| tokens.locate(token, sources, is_past_end))
        });
        let (warnings, llvm) = diagnostics::outcome(reported, output)?;
        return Ok((
            warnings,
            String::from_utf8_lossy(&llvm).into_owned(),
            rendered,
        ));
    }
}
