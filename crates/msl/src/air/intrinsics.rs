//! Defines AIR's intrinsics in Metal, as calls of our own standard library.
//!
//! Each definition takes the scalars of the intrinsic's operands and, for a vector, a pointer for
//! the result, which is how the IR's reader passes them.

use std::fmt::Write;

use anymetal_reflect::{CompileOptions, LanguageVersion, MathMode};

use super::{tensors, textures};
use crate::left_out::Feature;
use crate::llvm::text;

/// The functions whose operands and result are those of the intrinsic of the same name.
const SAME_NAME: &str = "abs acos acosh all any asin asinh atan atan2 atanh ceil clamp copysign cos cosh \
    cospi divide dot exp exp10 exp2 extract_bits fabs fdim floor fma fmax fmax3 fmedian3 fmin fmin3 \
    fmod fract hadd ilogb insert_bits ldexp log log10 log2 mad24 max max3 median3 min min3 mix mul24 \
    nextafter popcount pow powr reverse_bits rhadd rint rotate round rsqrt saturate sign sin sinh \
    sinpi sqrt tan tanh tanpi trunc";

/// Those that exist both as `simd_` and as `quad_`.
const CROSS_LANE: &str = "all and any broadcast broadcast_first is_first max min or \
    prefix_exclusive_product prefix_exclusive_sum prefix_inclusive_product prefix_inclusive_sum \
    product shuffle shuffle_and_fill_down shuffle_and_fill_up shuffle_down shuffle_rotate_down \
    shuffle_rotate_up shuffle_up shuffle_xor sum xor";

/// A `simdgroup_matrix` is a vector of 64, of which a thread holds two.
const TILE_LENGTH: usize = 64;

const PRELUDE: &str = "#include <metal_stdlib>
using namespace metal;
constant constexpr mem_flags everything = mem_flags::mem_device | mem_flags::mem_threadgroup | mem_flags::mem_texture;
ulong place(uint element, ulong2 strides, ulong2 origin) {
    return (origin.x + __am::tiles::own_column() + element) * strides.x
        + (origin.y + __am::tiles::own_row()) * strides.y;
}
";

/// The options for compiling the definitions: safe math, since AIR has separate `fast_` intrinsics.
pub fn options() -> CompileOptions {
    CompileOptions {
        math: MathMode::Safe,
        language_version: LanguageVersion::new(4, 1).ok(),
        ..CompileOptions::default()
    }
}

pub(super) struct Intrinsic {
    symbol: String,
    /// The Metal source from its parameters on.
    definition: String,
    result: &'static str,
}

/// A Metal type.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub scalar: &'static str,
    pub length: usize,
}

/// What a definition calls the operand at this position.
pub(super) fn operand_name(position: usize) -> char {
    ('a'..='z').nth(position).unwrap_or('_')
}

impl Operand {
    pub fn is_pointer(self) -> bool {
        self.scalar.ends_with('*')
    }

    /// `declared` is an LLVM type, maybe with attributes after it.
    fn new(declared: &str, is_signed: bool) -> Option<Self> {
        let (length, element) = match declared.strip_prefix('<') {
            Some(vector) => vector.split_once(" x ")?,
            None => ("1", declared),
        };
        let names = match element.split([' ', '>', ',']).next()? {
            "void" => ["void"; 2],
            "ptr" => ["thread void*"; 2],
            "i1" => ["bool"; 2],
            "i8" => ["uchar", "char"],
            "i16" => ["ushort", "short"],
            "i32" => ["uint", "int"],
            "i64" => ["ulong", "long"],
            "half" => ["half"; 2],
            "bfloat" => ["bfloat"; 2],
            "float" => ["float"; 2],
            _ => return None,
        };
        let length = match length.parse().ok()? {
            TILE_LENGTH => 2,
            length @ 1..=4 => length,
            _ => return None,
        };
        let scalar = names[usize::from(is_signed)];
        Some(Self { scalar, length })
    }

    fn name(self) -> String {
        match self.length {
            1 => self.scalar.to_owned(),
            length => format!("{}{length}", self.scalar),
        }
    }
}

/// The intrinsics that a module declares, or an error that names the first that we lack.
pub(super) fn called(llvm: &str) -> Result<Vec<Intrinsic>, String> {
    let declarations = llvm
        .lines()
        .filter_map(|line| line.strip_prefix("declare "));
    let mut called = Vec::new();
    for (result, rest) in declarations.filter_map(|line| line.split_once(" @")) {
        let (symbol, parameters) = rest.split_once('(').unwrap_or((rest, ""));
        if symbol.starts_with("air.") || symbol.starts_with(tensors::PREFIX) {
            called.push(define(symbol, result, parameters).ok_or_else(|| {
                let unknown = format!("the intrinsic `{symbol}` is not supported");
                Feature::in_air(symbol).map_or(unknown, Feature::message)
            })?);
        }
    }
    // Sorting makes kernels with the same intrinsics share one cached compilation of the
    // definitions.
    called.sort_by(|a, b| a.symbol.cmp(&b.symbol));
    Ok(called)
}

fn define(symbol: &str, result: &str, parameters: &str) -> Option<Intrinsic> {
    let words: Vec<&str> = symbol.trim_start_matches("air.").split('.').collect();
    // A conversion gives the sign of its result, and then that of its operand.
    let mut signs = words
        .iter()
        .filter(|word| matches!(**word, "s" | "u" | "f"));
    let (first, last) = (signs.next(), signs.next_back());
    let has_exponent = ["ldexp", "ilogb", "frexp"]
        .iter()
        .any(|stem| words[0].ends_with(stem));
    let is_signed = |sign: Option<&&str>| sign == Some(&"s") || has_exponent;
    // A texel comes in a struct, before a byte that stays zero since every texel is resident.
    let (result, is_struct) = (result.split_once("{ ")).map_or((result, false), |it| (it.1, true));
    let mut starts = result.match_indices(' ').map(|(space, _)| space + 1);
    let result = Operand::new(result, is_signed(first))
        .or_else(|| starts.find_map(|start| Operand::new(&result[start..], is_signed(first))))?;
    let is_in_memory = is_struct || result.length > 1;
    let declared = text::split(&parameters[..parameters.rfind(')')?]);
    let operands = declared.map(|declared| Operand::new(declared, is_signed(last.or(first))));
    let operands: Vec<Operand> = operands.collect::<Option<_>>()?;

    let (mut scalars, mut body) = (Vec::new(), String::new());
    if is_in_memory {
        scalars.push(format!("thread {}* out", result.scalar));
    }
    for (operand, name) in operands.iter().zip('a'..='z') {
        let parts: Vec<String> = (0..operand.length)
            .map(|part| format!("{name}{part}"))
            .collect();
        scalars.extend(
            parts
                .iter()
                .map(|part| format!("{} {part}", operand.scalar)),
        );
        let _ = write!(
            body,
            "{} {name} = {{{}}}; ",
            operand.name(),
            parts.join(", ")
        );
    }
    let (expression, whole) = (expression(&words, result, &operands)?, result.name());
    let _ = match result {
        Operand { scalar: "void", .. } => write!(body, "{expression};"),
        _ if result.is_pointer() => write!(body, "return ({whole})({expression});"),
        Operand { length: 1, .. } if is_struct => write!(body, "*out = {whole}({expression});"),
        Operand { length: 1, .. } => write!(body, "return {whole}({expression});"),
        Operand { length, .. } => write!(
            body,
            "{whole} all = {whole}({expression}); for (int i = 0; i < {length}; ++i) out[i] = all[i];"
        ),
    };
    Some(Intrinsic {
        symbol: symbol.to_owned(),
        definition: format!("({}) {{ {body} }}", scalars.join(", ")),
        result: if is_in_memory { "void" } else { result.scalar },
    })
}

/// An expression in the operands `a`, `b` and so on.
fn expression(words: &[&str], result: Operand, operands: &[Operand]) -> Option<String> {
    if let Some(name) = words[0].strip_prefix(tensors::PREFIX) {
        return tensors::operation(name, operands);
    }
    let on_tensor = || tensors::intrinsic(words, operands.len()).map(str::to_owned);
    if let Some(text) = textures::expression(words[0], result, operands).or_else(on_tensor) {
        return Some(text);
    }
    let call = |function: &str| {
        let names: Vec<String> = ('a'..='z').take(operands.len()).map(String::from).collect();
        format!("metal::{function}({})", names.join(", "))
    };
    let is_in = |list: &str, name: &str| list.split_whitespace().any(|known| known == name);
    let (stem, fast) = match words[0].strip_prefix("fast_") {
        Some(stem) => (stem, "fast::"),
        None => (words[0], ""),
    };
    let cross_lane = stem.strip_prefix("simd_").or(stem.strip_prefix("quad_"));
    let (result_scalar, element) = (
        result.scalar,
        operands.first().map_or("", |first| first.scalar),
    );
    let text = match (stem, &words[1..], operands.len()) {
        ("convert", _, 1) => "a",
        ("wg", ["barrier"], _) => "threadgroup_barrier(everything)",
        ("simdgroup", ["barrier"], _) => "simdgroup_barrier(everything)",
        ("atomic", ["fence"], _) => "atomic_thread_fence(everything, memory_order_seq_cst)",
        ("atomic", ["global" | "local", operation, ..], _) => {
            return atomic(operation, result, operands);
        }
        ("pack", _, 1) => return packing(&words[1..], operands[0], true),
        ("unpack", _, 1) => return packing(&words[1..], result, false),
        ("simdgroup_async_copy_1d", _, 5) => "__am::copies::line(a, b, c, d, e)",
        ("simdgroup_async_copy_2d", _, 12) => {
            "__am::copies::tile(a, b, c, d, e, f, g, h, i, j, long2(k), l)"
        }
        ("wait_simdgroup_events", ..) => "simdgroup_barrier(everything)",
        ("get_null_simdgroup_event", ..) => "nullptr",
        ("is_null_simdgroup_event", _, 1) => "a == nullptr",
        ("load", [_, "volatile", ..] | ["device_coherent", ..], 1) => {
            return Some(format!("*(volatile {}*)a", result.name()));
        }
        ("store", [_, "volatile", ..] | ["device_coherent", ..], 2) => {
            return Some(format!("*(volatile {}*)b = a", operands[0].name()));
        }
        ("get_simdgroup_size", ..) => "32",
        ("get_thread_index_in_simdgroup", ..) => "__am::simd_lane()",
        ("is_uniform", ..) => "true",
        ("is_function_constant_defined", _, 1) => "*(const uchar*)a",
        ("normalize_function_constant_predicate", _, 1) => "a != 0",
        ("clz", ..) => "clz(a)",
        ("ctz", ..) => "ctz(a)",
        ("abs_diff", _, 2) => "absdiff(a, b)",
        ("add_sat", _, 2) => "addsat(a, b)",
        ("sub_sat", _, 2) => "subsat(a, b)",
        ("mul_hi", _, 2) => "mulhi(a, b)",
        ("mad_hi", _, 3) => "madhi(a, b, c)",
        ("mad_sat", _, 3) => "madsat(a, b, c)",
        ("sincos", _, 2) => return Some(format!("{fast}sincos(a, *({}*)b)", result.name())),
        ("modf", _, 2) => return Some(format!("modf(a, *({}*)b)", result.name())),
        ("frexp", _, 2) => {
            let exponent = Operand {
                scalar: "int",
                ..result
            };
            return Some(format!("frexp(a, *({}*)b)", exponent.name()));
        }
        ("quad_ballot", _, 1) => "ushort(quad_ballot(a))",
        ("quad_active_threads_mask", _, 0) => "ushort(quad_active_threads_mask())",
        ("simd_is_helper_thread" | "quad_is_helper_thread", ..) => "false",
        ("simd_ballot", _, 1) => "ulong(simd_ballot(a))",
        ("simd_active_threads_mask", _, 0) => "ulong(simd_active_threads_mask())",
        ("simdgroup_matrix_8x8_init_filled", _, 1) => "a",
        ("simdgroup_matrix_8x8_init_diag", _, 1) => {
            return Some(format!(
                "simdgroup_matrix<{result_scalar}, 8>(a).thread_elements()"
            ));
        }
        ("simdgroup_matrix_8x8_multiply_accumulate", _, 3) => {
            "__am::tiles::add_product(float2(c), a, b)"
        }
        ("simdgroup_matrix_8x8_load", _, 4) => {
            let [first, second] = [0, 1].map(|at| {
                format!(
                    "((const {result_scalar}*)a)[{}]",
                    place(at, ['b', 'c', 'd'], operands[1])
                )
            });
            return Some(format!("{first}, {second}"));
        }
        ("simdgroup_matrix_8x8_store", _, 5) => {
            let [first, second] = [0, 1].map(|at| {
                format!(
                    "(({element}*)b)[{}] = a[{at}]",
                    place(at, ['c', 'd', 'e'], operands[2])
                )
            });
            return Some(format!("{first}, {second}"));
        }
        _ if is_in(SAME_NAME, stem) || cross_lane.is_some_and(|name| is_in(CROSS_LANE, name)) => {
            return Some(call(&format!("{fast}{stem}")));
        }
        _ => return None,
    };
    Some(text.to_owned())
}

/// Before AIR 2.8 the operands are a stride, an origin and whether to transpose. From then on they
/// are sizes, strides and an origin.
fn place(element: u32, [first, second, third]: [char; 3], first_type: Operand) -> String {
    match first_type.length {
        1 => format!("__am::tiles::element_offset({element}, {first}, {second}, {third})"),
        _ => format!("place({element}, {second}, {third})"),
    }
}

/// `format` is as in `unorm4x8.srgb` or `unorm.rgb10a2`, and `color` is the unpacked side.
fn packing(format: &[&str], color: Operand, packs: bool) -> Option<String> {
    let (pixel, sign) = match format {
        [_, "rg11b10f", ..] => ("small_floats", ""),
        [_, "rgb9e5", ..] => ("shared_exponent", ""),
        [first, ..] => ("", first.get(..5)?),
        [] => return None,
    };
    if !pixel.is_empty() {
        return Some(match packs {
            true => format!("__am::pixels::{pixel}::encode(float4(a.x, a.y, a.z, 1))"),
            false => format!("__am::pixels::{pixel}::decode(a).xyz"),
        });
    }
    let widths = match format {
        [_, "rgb10a2", ..] => vec![10, 10, 10, 2],
        [_, "rgb565", ..] => vec![5, 6, 5],
        _ => vec![format[0].split_once('x')?.1.parse().ok()?; color.length],
    };
    let srgb = if format.contains(&"srgb") {
        "srgb_"
    } else {
        ""
    };
    let mut shift = 0;
    let fields = widths
        .into_iter()
        .enumerate()
        .map(|(channel, width): (_, u32)| {
            let rest = format!("__am::encoding::{srgb}{sign}, {width}, {}", channel == 3);
            let (first, component) = (
                shift,
                ["", &format!("[{channel}]")][usize::from(color.length > 1)].to_owned(),
            );
            shift += width;
            match packs {
                true => format!("ulong(__am::pack_field(a{component}, {rest})) << {first}"),
                false => format!("__am::unpack_field(ulong(a) >> {first}, {rest})"),
            }
        });
    Some(Vec::from_iter(fields).join(if packs { " | " } else { ", " }))
}

fn atomic(operation: &str, result: Operand, operands: &[Operand]) -> Option<String> {
    let element = if result.scalar == "void" {
        operands.get(1)?
    } else {
        &result
    }
    .scalar;
    let object = format!("(device atomic<{element}>*)a");
    let (function, value) = match operation {
        "load" => ("load".to_owned(), ""),
        "store" => ("store".to_owned(), "b, "),
        "xchg" => ("exchange".to_owned(), "b, "),
        "min" | "max" if result.scalar == "void" => (operation.to_owned(), "b, "),
        "add" | "sub" | "and" | "or" | "xor" | "min" | "max" => {
            (format!("fetch_{operation}"), "b, ")
        }
        "cmpxchg" => {
            return Some(format!(
                "(atomic_compare_exchange_weak_explicit({object}, ({element}*)b, c, \
                 memory_order_relaxed, memory_order_relaxed), *({element}*)b)"
            ));
        }
        _ => return None,
    };
    Some(format!(
        "atomic_{function}_explicit({object}, {value}memory_order_relaxed)"
    ))
}

/// The source that defines these intrinsics, under names that Metal can spell.
pub(super) fn source(called: &[Intrinsic]) -> String {
    let mut source = PRELUDE.to_owned();
    for (
        position,
        Intrinsic {
            symbol,
            definition,
            result,
        },
    ) in called.iter().enumerate()
    {
        // An error on this line then shows which intrinsic it is.
        let label: String = symbol
            .chars()
            .filter(|c| c.is_ascii_alphanumeric() || "._".contains(*c))
            .collect();
        let _ = writeln!(
            source,
            "/* {label} */ extern \"C\" {result} __air_{position}{definition}"
        );
    }
    source
}

/// Their compiled text, fit to be appended to AIR: with their real names, no other name that AIR
/// might have, and no metadata.
pub(super) fn linkable(llvm: &str, called: &[Intrinsic]) -> String {
    let is_code =
        |line: &&str| !line.trim_start().starts_with(['!', '#']) && !line.starts_with("@llvm.");
    let mut text = String::new();
    for line in llvm.lines().filter(is_code) {
        text += line
            .split_once(", !")
            .or(line.split_once(" !dbg"))
            .map_or(line, |(code, _)| code);
        text.push('\n');
    }
    for prefix in ["@_Z", "@__const", "@.", "%struct", "%union", "%class"] {
        text = text.replace(prefix, &format!("{}am.{}", &prefix[..1], &prefix[1..]));
    }
    text = text.replace("%\"", "%\"am.").replace("@\"", "@\"am.");
    for (position, intrinsic) in called.iter().enumerate() {
        text = text.replace(
            &format!("@__air_{position}("),
            &format!("@{}(", intrinsic.symbol),
        );
    }
    text
}
