//! Workarounds for faults of LLVM and of `ptxas`, NVIDIA's assembler, that would change results.
//!
//! Each **needs** PTX as LLVM prints it, and **leaves** PTX that means the same by NVIDIA's manual.
//! `tests/api/test_cuda_assembler.py` shows each fault of `ptxas`, and lists the versions that have
//! it.

type Workaround = fn(&str) -> String;

/// Each workaround with its name as a pass, in the order in which they run.
pub(super) const ALL: [(&str, Workaround); 6] = [
    ("keep-half-denormals", keep_half_denormals),
    ("keep-negative-zeros", keep_negative_zeros),
    ("hide-negations", hide_negations),
    ("add-complements", add_complements),
    ("shift-out-high-words", shift_out_high_words),
    ("widen-short-extrema", widen_short_extrema),
];

/// Asked to flush float denormals, LLVM makes half instructions flush too. This undoes that.
fn keep_half_denormals(ptx: &str) -> String {
    ptx.replace(".ftz.f16", ".f16")
        .replace(".ftz.NaN.f16", ".NaN.f16")
}

/// NVIDIA's assembler turns a choice between the floats 1 and -0 into one between 1 and +0, also
/// where the -0 comes through a register. It leaves a choice between bit patterns alone.
fn keep_negative_zeros(ptx: &str) -> String {
    match ptx.contains("0f80000000") {
        true => ptx.replace("selp.f32", "selp.b32"),
        false => ptx.to_owned(),
    }
}

/// NVIDIA's assembler folds an integer's negation into the operands that use it, and then loses the
/// sign: of the bound of a loop that it unrolls, and in a minimum or maximum of three. It does not
/// take `~x + 1` for a negation.
fn hide_negations(ptx: &str) -> String {
    let rewritten = |line: &str| match negation(line) {
        Some((bits, result, operand)) => {
            format!("\tnot.b{bits} {result}, {operand};\n\tadd.s{bits} {result}, {result}, 1;\n")
        }
        None => line.to_owned(),
    };
    ptx.split_inclusive('\n').map(rewritten).collect()
}

/// NVIDIA's assembler fuses a 64-bit subtraction from a product's high word into the multiplication.
/// It negates the low word first, and so borrows where that is zero. It leaves `a + ~b + 1` alone.
fn add_complements(ptx: &str) -> String {
    let rewritten = |line: &str| match words(line).as_deref() {
        Some(&["sub.s64", result, a, b]) if b.starts_with('%') && a.starts_with('%') => format!(
            "\t{{ .reg .b64 sum; not.b64 sum, {b}; add.s64 sum, sum, {a}; add.s64 {result}, sum, 1; }}\n"
        ),
        _ => line.to_owned(),
    };
    ptx.split_inclusive('\n').map(rewritten).collect()
}

/// An instruction's name and operands.
fn words(line: &str) -> Option<Vec<&str>> {
    let (instruction, _) = line.split_once(';')?;
    let words = instruction.split([' ', '\t', ',']);
    Some(words.filter(|word| !word.is_empty()).collect())
}

/// The width, result and operand of an instruction that negates an integer.
fn negation(line: &str) -> Option<(&str, &str, &str)> {
    let words = words(line)?;
    match (words.first()?.rsplit_once(".s")?, &words[1..]) {
        (("neg", bits), &[result, operand])
        | (("sub", bits), &[result, "0", operand])
        | (("mul.lo", bits), &[result, operand, "-1"]) => Some((bits, result, operand)),
        _ => None,
    }
}

/// NVIDIA's assembler takes the high word of `mov.b64 {_, high}, x` for the low one when it moves
/// factors out of a loop, and so computes `high(a * b) * c` as `a * high(b * c)`. It understands a
/// shift, which costs nothing either.
fn shift_out_high_words(ptx: &str) -> String {
    let rewritten = |line: &str| {
        let Some(([low, high], whole)) = unpacking(line).filter(|([_, high], _)| *high != "_")
        else {
            return line.to_owned();
        };
        let low = match low {
            "_" => String::new(),
            _ => format!("\tcvt.u32.u64 {low}, {whole};\n"),
        };
        format!(
            "{low}\t{{ .reg .b64 high; shr.u64 high, {whole}, 32; cvt.u32.u64 {high}, high; }}\n"
        )
    };
    ptx.split_inclusive('\n').map(rewritten).collect()
}

/// The two results and the operand of an instruction that splits 64 bits into words.
fn unpacking(line: &str) -> Option<([&str; 2], &str)> {
    let operands = line.trim().strip_prefix("mov.b64")?.trim_start();
    let (words, whole) = operands.strip_prefix('{')?.split_once("},")?;
    let (low, high) = words
        .split_once(',')
        .filter(|(_, high)| !high.contains(','))?;
    Some(([low.trim(), high.trim()], whole.split_once(';')?.0.trim()))
}

/// NVIDIA's assembler takes a minimum or maximum of shorts with an instruction for two pairs, and may
/// then take a comparison of the same operands from the pair that is not in use. Words are as fast.
fn widen_short_extrema(ptx: &str) -> String {
    let rewritten = |line: &str| match words(line).as_deref() {
        Some(
            &[
                name @ ("min.s16" | "min.u16" | "max.s16" | "max.u16"),
                result,
                a,
                b,
            ],
        ) => {
            let (name, sign) = (&name[..3], &name[4..5]);
            format!(
                "\t{{ .reg .b32 wide<2>; cvt.{sign}32.{sign}16 wide0, {a}; \
                 cvt.{sign}32.{sign}16 wide1, {b}; {name}.{sign}32 wide0, wide0, wide1; \
                 cvt.u16.u32 {result}, wide0; }}\n"
            )
        }
        _ => line.to_owned(),
    };
    ptx.split_inclusive('\n').map(rewritten).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_of_an_integer_negation_is_hidden() {
        for line in [
            "\tneg.s64 \t%rd2, %rd1;\n",
            "\tsub.s64 \t%rd2, 0, %rd1;\n",
            "\tmul.lo.s64 \t%rd2, %rd1, -1; // A comment\n",
        ] {
            let hidden = "\tnot.b64 %rd2, %rd1;\n\tadd.s64 %rd2, %rd2, 1;\n";
            assert_eq!(hide_negations(line), hidden);
        }
        let others = "\tneg.f32 \t%r2, %r1;\n\tsub.s32 \t%r2, 5, %r1;\n\tret;\n;\n";
        assert_eq!(hide_negations(others), others);
    }
}
