//! Changes to finished PTX that keep LLVM's and NVIDIA's faults from changing results.

use std::collections::HashSet;

pub(super) fn mend(ptx: &str) -> String {
    keep_loops_to_negated_bounds(&keep_negative_zeros(&keep_half_denormals(ptx)))
}

/// Asked to flush float denormals, LLVM makes half instructions flush too. This undoes that.
fn keep_half_denormals(ptx: &str) -> String {
    ptx.replace(".ftz.f16", ".f16")
        .replace(".ftz.NaN.f16", ".NaN.f16")
}

/// NVIDIA's assembler turns a choice between the floats 1 and -0 into one between 1 and +0. It
/// leaves a choice between bit patterns alone.
fn keep_negative_zeros(ptx: &str) -> String {
    let mended = |line: &str| match line.contains("0f80000000") {
        true => line.replace("selp.f32", "selp.b32"),
        false => line.to_owned(),
    };
    ptx.split_inclusive('\n').map(mended).collect()
}

/// When NVIDIA's assembler unrolls a loop whose bound is a negation, it loses the sign. So it may
/// not unroll in a kernel that compares with one. LLVM has unrolled already.
fn keep_loops_to_negated_bounds(ptx: &str) -> String {
    let instructions = |prefix: &'static str| {
        ptx.lines()
            .map(str::trim_start)
            .filter(move |line| line.starts_with(prefix))
            .map(|line| {
                line.split([' ', '\t', ',', ';'])
                    .filter(|word| word.starts_with('%'))
            })
    };
    let negations: HashSet<&str> = instructions("neg.s")
        .filter_map(|mut registers| registers.next())
        .collect();
    match instructions("setp.")
        .flatten()
        .any(|register| negations.contains(register))
    {
        true => ptx.replacen(
            ".address_size 64\n",
            ".address_size 64\n.pragma \"nounroll\";\n",
            1,
        ),
        false => ptx.to_owned(),
    }
}
