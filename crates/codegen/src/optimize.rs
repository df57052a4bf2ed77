//! Sends one thread's code through LLVM's optimiser and reads the result back.
//!
//! **Needs** everything that LLVM could exploit to be dealt with: locals initialised, the objects
//! whose size it sees guarded, and the points of reconvergence anchored.
//!
//! **Leaves** a canonical function, which may again have copies and fills.

use anymetal_ir::llvm::{
    self, Branching, Dialect, Index, LineMark, Operand, Operands, Reader, Writer,
};
use anymetal_ir::{Function, Global, Location, Module, Op, Query, Storage, Type, Value};
use anymetal_process::trace;
use anymetal_toolchain::Toolchain;
use rustc_hash::FxHashMap;

use crate::pass_manager::Globals;
use crate::{Error, Prepared, Variant, bounds, passes};

/// NVPTX stands for any device: it tells the optimiser that branches diverge and that 64-bit
/// arithmetic is expensive. Partial unrolling is left to the back ends' own compiles, and so is
/// sinking, which would part a load from its neighbours.
const ARGUMENTS: &str = "--target=nvptx64-nvidia-cuda -march=sm_90 -Xclang -target-feature \
    -Xclang +ptx80 -x ir -O2 -fno-vectorize -fno-slp-vectorize -mllvm -unroll-threshold=400 \
    -mllvm -unroll-runtime=false -mllvm -unroll-allow-partial=false \
    -mllvm -instcombine-code-sinking=false -w -S -emit-llvm - -o -";

pub const ATTRIBUTES: &str = r#"convergent nounwind null_pointer_is_valid "no-builtins" "no-jump-tables"="true" "denormal-fp-math-f32"="preserve-sign,preserve-sign""#;

/// What a profile shows for a kernel that runs unoptimised.
const FALLBACK: &str = "fall back to unoptimised code";

/// Gives the optimised function, and the globals with any that the optimiser added.
pub fn optimize(
    function: &Function,
    prepared: &Prepared,
    variant: &Variant,
    unroll_threshold: u32,
    keeps_lines: bool,
    toolchain: &Toolchain,
) -> Result<(Function, Globals), Error> {
    let mut out = Writer::new(keeps_lines);
    for (global, data) in &prepared.globals {
        if prepared.hidden_globals.contains(global) {
            out.top_level(declaration(prepared, variant, global));
        } else if data.storage != Storage::Threadgroup {
            out.top_level(llvm::global_definition(global, data));
        }
    }
    out.top_level(format_args!("define void @kernel() {ATTRIBUTES} {{"));
    let start = out.new_label();
    out.start(start);
    llvm::body(
        &mut out,
        function,
        &mut Operands::default(),
        &mut ForOptimizer {
            prepared,
            variant,
            covering_loads: match variant.guarded {
                true => bounds::covering_loads(function, prepared, variant),
                false => FxHashMap::default(),
            },
        },
    );
    out.top_level("}");

    let mut input = out.finish();
    if keeps_lines {
        input = llvm::with_debug_info(&input);
    }
    let unrolling = format!("-pragma-unroll-threshold={unroll_threshold}");
    let arguments = ARGUMENTS.split_whitespace().chain(["-mllvm", &unrolling]);
    let output = toolchain.clang(arguments, &input)?;
    let (mut function, globals) = read(&String::from_utf8_lossy(&output), prepared)?;
    match passes::canonicalize_cfg(&mut function) {
        Ok(_) => Ok((function, globals)),
        // Rarely, the optimiser gives a loop a second entry. Its input is right too, if slower.
        Err(_) => trace::span("compile", || FALLBACK.to_owned(), || read(&input, prepared)),
    }
}

fn read(text: &str, prepared: &Prepared) -> Result<(Function, Globals), Error> {
    let index = Index::new(text);
    let mut reader = Reader::new(&index);
    reader.module = Module {
        globals: prepared.globals.clone(),
        ..Module::default()
    };
    for global in prepared.hidden_globals.iter() {
        reader.define_global(&global.to_string(), global);
    }
    let id = reader.function("kernel")?;
    let mut module = reader.into_module()?;
    let mut function = std::mem::replace(&mut module.functions[id], Function::new("", Type::Void));
    for inst in function.values.values_mut() {
        let marked = |at: Location| LineMark::from_debug_info(at.line, at.column).location();
        inst.location = inst.location.and_then(marked);
    }
    Ok((function, module.globals))
}

/// LLVM takes an external global's size for a lower bound. It can then hoist loads that lie within
/// it, but cannot call an access beyond it undefined, as it would for a global that is defined
/// here.
fn declaration(prepared: &Prepared, variant: &Variant, global: Global) -> String {
    let size = match prepared.globals[global].storage {
        Storage::Binding(position) => variant.fixed_size(position).unwrap_or(0),
        _ => 0,
    };
    let is_constant = prepared.is_constant(variant, global);
    let kind = if is_constant { "constant" } else { "global" };
    format!(
        "@{global} = external {kind} [{size} x i8], align {}",
        if size > 0 { 16 } else { 1 }
    )
}

struct ForOptimizer<'a> {
    prepared: &'a Prepared,
    variant: &'a Variant,
    covering_loads: FxHashMap<Value, bool>,
}

impl Dialect for ForOptimizer<'_> {
    fn write(
        &mut self,
        out: &mut Writer,
        function: &Function,
        value: Value,
        operands: &mut Operands,
    ) -> Operand {
        match function[value].op {
            Op::Query(Query::LocalIndex) => {
                out.declare("declare i32 @__am_local_index() nounwind willreturn nosync speculatable memory(none)");
                let threads = self.variant.threads();
                out.assign(
                    Type::I32,
                    1,
                    format_args!("call noundef range(i32 0, {threads}) i32 @__am_local_index()"),
                )
            }
            // Distinct globals never alias, but the results of two unknown functions may.
            Op::Global(global) if self.prepared.may_overlap(self.variant, global) => {
                let address = llvm::instruction(out, function, value, operands);
                let object = Operand::constant(Type::I32, 1, global.as_u32());
                out.pure(
                    Op::Opaque,
                    Type::Ptr,
                    function[value].math,
                    &[&address, &object],
                )
            }
            Op::Load(access) if let Some(&is_constant) = self.covering_loads.get(&value) => {
                let inst = &function[value];
                let load = |out: &mut Writer| {
                    out.indivisible_load(inst.ty, &operands[inst.args[0]], access, is_constant)
                };
                match inst.guard {
                    Some(guard) => out.guarded(&operands[guard], load),
                    None => load(out),
                }
            }
            _ => llvm::instruction(out, function, value, operands),
        }
    }
}
