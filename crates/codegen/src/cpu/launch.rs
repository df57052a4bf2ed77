//! The generated code's side of the [ABI](super::abi): its entry, and what it reads from a launch.

use std::mem::offset_of;

use anymetal_ir::llvm::{self, Label, Operand};
use anymetal_ir::{Access, Axis, BinaryOp, Global, IntPredicate, Query, Storage, Type};

use super::abi::{ENTRY_SYMBOL, Launch, SCRATCH_ALIGN, Span, THREADGROUP_BYTES};
use super::builder::{Builder, named};
use super::plan::Kernel;
use crate::Fault;

/// The entry, and the function `@run` that it calls, which has this inside. `is_apart` says that
/// all accesses to scratch memory derive from the parameters of `@run`.
pub fn entry(is_apart: bool, inside: &str) -> String {
    let noalias = if is_apart { " noalias" } else { "" };
    let scratch = format!("ptr{noalias} align {SCRATCH_ALIGN}");
    format!(
        "define void @{ENTRY_SYMBOL}(ptr %launch, i64 %first, i64 %end, ptr %scratch) #0 {{
  %frames = getelementptr i8, ptr %scratch, i64 {THREADGROUP_BYTES}
  %has_groups = icmp ult i64 %first, %end
  br i1 %has_groups, label %run, label %done
run:
  call void @run(ptr %launch, i64 %first, i64 %end, ptr %scratch, ptr %frames) noinline
  br label %done
done:
  ret void
}}

define internal void @run(ptr noalias %launch, i64 %first, i64 %end, {scratch} %threadgroup, {scratch} %frames) #0 {{
{inside}}}
"
    )
}

/// Writes what stands beside the kernel's code: its constants, with this linkage, and its helpers.
pub fn write_definitions(out: &mut Builder, kernel: Kernel, linkage: &str) {
    for (global, data) in kernel.globals() {
        if let Storage::Constant(_) = data.storage {
            out.top_level(llvm::global_definition(global, data).replacen("internal", linkage, 1));
        }
    }
    let [object, offset, size] = [
        offset_of!(Fault, object),
        offset_of!(Fault, offset),
        offset_of!(Fault, size),
    ];
    let (fault, features) = (offset_of!(Launch, fault), out.isa().attributes(out.width()));
    out.top_level(format_args!(
            r#"@zeros = internal constant [128 x i8] zeroinitializer, align 64
attributes #0 = {{ nounwind "no-builtins" "denormal-fp-math-f32"="preserve-sign,preserve-sign" {features} }}

define internal void @record_fault(ptr %launch, i32 %object, i64 %offset, i64 %size) alwaysinline #0 {{
  %field = getelementptr i8, ptr %launch, i64 {fault}
  %fault = load ptr, ptr %field
  %seen = load atomic i32, ptr %fault monotonic, align 4
  %is_clear = icmp eq i32 %seen, 0
  br i1 %is_clear, label %claim, label %done
claim:
  %claimed = atomicrmw xchg ptr %fault, i32 1 monotonic
  %is_first = icmp eq i32 %claimed, 0
  br i1 %is_first, label %record, label %done
record:
  %object_field = getelementptr i8, ptr %fault, i64 {object}
  store i32 %object, ptr %object_field
  %offset_field = getelementptr i8, ptr %fault, i64 {offset}
  store i64 %offset, ptr %offset_field
  %size_field = getelementptr i8, ptr %fault, i64 {size}
  store i64 %size, ptr %size_field
  br label %done
done:
  ret void
}}
"#
        ));
}

pub fn global_address(out: &mut Builder, kernel: Kernel, global: Global) -> Operand {
    let threadgroup = named(Type::Ptr, "threadgroup");
    match kernel.globals()[global].storage {
        Storage::Threadgroup => out.offset_by(&threadgroup, kernel.threadgroup_offset(global)),
        Storage::Binding(position) if kernel.is_threadgroup(global) => {
            let offset = binding_field(out, Type::I64, position, offset_of!(Span, start));
            out.offset(&threadgroup, &offset)
        }
        Storage::Binding(position) => {
            binding_field(out, Type::Ptr, position, offset_of!(Span, start))
        }
        Storage::Constant(_) | Storage::Private(_) => {
            Operand::named(Type::Ptr, 1, format_args!("@{global}"))
        }
    }
}

pub fn global_size(out: &mut Builder, kernel: Kernel, global: Global) -> Operand {
    let data = &kernel.globals()[global];
    match data.storage {
        Storage::Binding(position) => query(out, Query::BindingSize(position), 0),
        _ => Operand::constant(Type::I64, 1, data.size),
    }
}

/// The answer to a query for lane 0 of a part.
pub fn query(out: &mut Builder, query: Query, part: u32) -> Operand {
    let along = |axis: Axis| axis as usize * size_of::<u32>();
    match query {
        Query::LocalIndex => {
            let first_lane = part * out.width();
            out.binary_with(
                BinaryOp::Add,
                &named(Type::I32, "first_thread"),
                first_lane.into(),
            )
        }
        Query::GroupId(axis) => named(Type::I32, &format!("group_{axis:?}")),
        Query::GroupCount(axis) => {
            launch_field(out, Type::I32, offset_of!(Launch, groups) + along(axis))
        }
        Query::GridSize(axis) => {
            launch_field(out, Type::I32, offset_of!(Launch, grid) + along(axis))
        }
        Query::BindingSize(position) => {
            binding_field(out, Type::I64, position, offset_of!(Span, size))
        }
        _ => panic!("{query:?} was not specialised"),
    }
}

/// Records a dropped write, given its object, offset and size, unless an earlier one is recorded.
pub fn record_fault(out: &mut Builder, details: &[Operand]) {
    let launch = named(Type::Ptr, "launch");
    out.call(
        "record_fault",
        Type::Void,
        1,
        &[&launch, &details[0], &details[1], &details[2]],
    );
}

/// Polls the cancellation flag, and branches to `exit` if it is set.
pub fn exit_if_cancelled(out: &mut Builder, exit: Label) {
    let flag = launch_field(out, Type::Ptr, offset_of!(Launch, stop));
    let volatile = Access {
        volatile: true,
        ..Access::plain(1)
    };
    let stop = out.load(Type::I8, 1, &flag, volatile);
    let continues = out.compare(IntPredicate::Eq, &stop, &stop.like(0u8));
    let (continues, next) = (out.likely(&continues, true), out.new_label());
    out.branch(&continues, next, exit);
    out.start(next);
}

fn launch_field(out: &mut Builder, ty: Type, offset: usize) -> Operand {
    unchanging_field(out, ty, &named(Type::Ptr, "launch"), offset)
}

fn binding_field(out: &mut Builder, ty: Type, position: u32, offset: usize) -> Operand {
    let bindings = launch_field(out, Type::Ptr, offset_of!(Launch, bindings));
    unchanging_field(
        out,
        ty,
        &bindings,
        position as usize * size_of::<Span>() + offset,
    )
}

fn unchanging_field(out: &mut Builder, ty: Type, record: &Operand, offset: usize) -> Operand {
    let field = out.offset_by(record, offset as u64);
    out.assign(
        ty,
        1,
        format_args!("load {ty}, {field}, align 4, !invariant.load !{{}}"),
    )
}
