//! What the chosen version of the language does not have yet.

use super::Refusals;
use super::names::{Number, element_name, literal_type};
use crate::rewrite::declaration::is_attribute;
use crate::tokens::{Kind, Tokens};

/// The first version that has nothing to refuse here.
const NEWEST: u32 = 410;

pub(super) fn check(refusals: &mut Refusals) {
    if refusals.version >= NEWEST {
        return;
    }
    let tokens = refusals.tokens;
    for index in tokens.user_code() {
        let text = tokens.at(index);
        match tokens.list[index].kind {
            Kind::Number if literal_type(text) == Number::Bfloat => {
                refusals.add_if_before(310, index, "a bfloat literal");
            }
            Kind::Punctuation if starts_lambda(tokens, index) => {
                refusals.add_if_before(320, index, "a lambda");
            }
            Kind::Punctuation if is_attribute(tokens, index) => {
                for name in tokens.inside(index + 1) {
                    let since = attribute_since(tokens.at(name));
                    if since > refusals.version && matches!(tokens.before(name), "[" | ",") {
                        refusals.add_if_before(since, name, &format!("[[{}]]", tokens.at(name)));
                    }
                }
            }
            Kind::Word
                if text == "new"
                    && tokens.at(index + 1) == "("
                    && tokens.before(index) != "operator" =>
            {
                refusals.add_if_before(410, index, "placement 'new'");
            }
            Kind::Word => {
                let since = name_since(tokens, index);
                if since > refusals.version
                    && !matches!(tokens.before(index), "." | "->")
                    && !refusals.names.declares(text)
                {
                    refusals.add_if_before(since, index, &format!("'{text}'"));
                }
            }
            _ => {}
        }
    }
}

fn starts_lambda(tokens: &Tokens, index: usize) -> bool {
    tokens.at(index) == "["
        && !is_attribute(tokens, index)
        && matches!(tokens.before(index), "(" | "," | "=" | "{" | ";" | "return")
        && matches!(tokens.at(tokens.skip(index)), "(" | "{")
}

fn attribute_since(name: &str) -> u32 {
    match name {
        "kernel" | "visible" => 230,
        "stitchable" => 240,
        "required_threads_per_threadgroup" => 400,
        _ => 0,
    }
}

/// The version that brought the type or constant at `index`. `library` has the functions.
fn name_since(tokens: &Tokens, index: usize) -> u32 {
    let (word, after) = (tokens.at(index), tokens.at(index + 1));
    match word {
        "texture_buffer" if after == "<" => 210,
        "int64_t" | "uint64_t" => 220,
        "simdgroup_matrix" | "simdgroup_float8x8" | "simdgroup_half8x8" => 230,
        "packed_long2" | "packed_long3" | "packed_long4" => 230,
        "atomic_bool" | "atomic_ulong" => 240,
        "atomic_float" => 300,
        "atomic" if after == "<" && tokens.at(index + 2) == "float" => 300,
        "simdgroup_bfloat8x8" => 310,
        "coherent" if after == "device" || after == "(" && tokens.at(index + 2) == "device" => 320,
        "memory_coherence_device" | "memory_coherence_threadgroup" => 320,
        "os_log" | "os_log_default" => 320,
        "memory_order_seq_cst" | "thread_scope_device" | "thread_scope_threadgroup" => 320,
        "thread_scope_simdgroup" | "thread_scope_thread" => 320,
        "tensor" | "cooperative_tensor" | "matmul2d" | "convolution2d"
            if matches!(after, "<" | "(") && has_tensors(tokens) =>
        {
            400
        }
        "memory_order_acquire" | "memory_order_release" | "memory_order_acq_rel" => 410,
        _ => match element_name(word) {
            Some("long" | "ulong") => 220,
            Some("bfloat") => 310,
            _ => 0,
        },
    }
}

/// Without one of their headers, the tensors' names are the source's own.
fn has_tensors(tokens: &Tokens) -> bool {
    let is_theirs = |name: &String| {
        name.ends_with("metal_tensor") || name.starts_with("MetalPerformancePrimitives/")
    };
    tokens.includes.iter().any(is_theirs)
}
