//! Compiles rewritten source as C++, and repairs what only clang's errors can locate.

use anymetal_reflect::{Diagnostic, MathMode};
use anymetal_toolchain::Toolchain;

use crate::preprocess::Preprocessed;
use crate::{Error, diagnostics, rewrite};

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
    // Clean-up blocks would change where the lanes of a SIMD-group meet again.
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
    "-Wno-c++11-narrowing",
    "-Wno-register",
    "-Wno-c99-designator",
    "-Wno-deprecated",
    "-Wno-duplicate-decl-specifier",
    "-Wno-unknown-attributes",
    "-Wno-undefined-internal",
    "-Wno-ambiguous-reversed-operator",
];

/// Neither NaN nor infinity is ever assumed away: real kernels mask with them.
const FAST_MATH_FLAGS: &[&str] = &["-funsafe-math-optimizations", "-ffp-contract=fast"];
const SAFE_MATH_FLAGS: &[&str] = &["-ffp-contract=on"];

/// Each round can uncover errors in templates that the round before could not instantiate.
const MAX_REPAIR_ROUNDS: usize = 8;

pub(crate) struct Compiled {
    pub llvm: String,
    pub warnings: Vec<Diagnostic>,
}

pub(crate) fn compile(
    toolchain: &Toolchain,
    preprocessed: &Preprocessed,
    math: MathMode,
) -> Result<Compiled, Error> {
    let Preprocessed {
        tokens, sources, ..
    } = preprocessed;
    let math_flags = if math == MathMode::Safe {
        SAFE_MATH_FLAGS
    } else {
        FAST_MATH_FLAGS
    };
    let mut edits = rewrite::rewrite(tokens).map_err(|refusal| {
        Diagnostic::error(
            refusal.message,
            Some(tokens.locate(refusal.token, sources, false)),
        )
    })?;
    let mut repairs = rewrite::Repairs::default();
    let mut round = 0;
    loop {
        let rendered = edits.render();
        let output =
            toolchain.try_clang([COMMON_FLAGS, FLAGS, math_flags].concat(), &rendered.text)?;
        let messages = diagnostics::parse(&output.stderr);
        round += 1;
        if round <= MAX_REPAIR_ROUNDS && repairs.apply(&messages, &rendered, &mut edits) {
            continue;
        }
        let reported = diagnostics::present(&messages, |place| {
            let (token, is_past_end) = rendered.token_at(place.point)?;
            (!tokens.is_library(token)).then(|| tokens.locate(token, sources, is_past_end))
        });
        let (warnings, llvm) = diagnostics::outcome(reported, output)?;
        return Ok(Compiled {
            llvm: String::from_utf8_lossy(&llvm).into_owned(),
            warnings,
        });
    }
}
