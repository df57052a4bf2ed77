//! What only IR can ask of the interpreter. The Python suite covers everything that MSL can.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;

use anymetal_interpreter::{Argument, Fault, Launch, Program};
use anymetal_ir::llvm::{Index, Reader};
use anymetal_ir::{Binding, BindingKind, Kernel, Op};

/// A kernel with this body, in which `%i` is the thread and `%own` points to `@out[%i]`.
fn kernel(body: &str) -> Kernel {
    let text = format!(
        "define void @run() {{
start:
  %i = call i32 @__am_local_index()
  %own = getelementptr i32, ptr @out, i32 %i
  {body}
  ret void
}}
"
    );
    let index = Index::new(&text);
    let mut reader = Reader::new(&index);
    let out = reader.module.add_binding("out", 0);
    reader.define_global("out", out);
    Kernel {
        name: "run".into(),
        entry: reader.function("run").unwrap(),
        module: reader.into_module().unwrap(),
        bindings: vec![Binding {
            name: "out".into(),
            kind: BindingKind::Buffer,
            writable: true,
        }],
    }
}

/// Runs four threads on a buffer that starts as 10, 20, 30, 40.
fn run(kernel: &Kernel, writable: bool) -> (Vec<u32>, Option<Fault>) {
    let mut contents = [10u32, 20, 30, 40].map(u32::to_le_bytes);
    let bytes = Cell::from_mut(contents.as_flattened_mut()).as_slice_of_cells();
    let dropped = Program::new(kernel).unwrap().run(&Launch {
        grid_size: [4, 1, 1],
        group_size: [4, 1, 1],
        arguments: &[Argument::Buffer { bytes, writable }],
        stop: &AtomicBool::new(false),
    });
    (contents.map(u32::from_le_bytes).into(), dropped)
}

fn check(body: &str, expected: [u32; 4]) {
    assert_eq!(run(&kernel(body), true), (expected.into(), None));
}

fn place(dropped: Option<Fault>) -> (String, i64, u64) {
    let Some(Fault::DroppedWrite(dropped)) = dropped else {
        panic!("{dropped:?}");
    };
    (dropped.object.unwrap(), dropped.offset, dropped.size)
}

#[test]
fn block_parameters_change_together_and_only_in_active_lanes() {
    let body = "br label %loop
loop:
  %a = phi i32 [ 1, %start ], [ %b, %loop ]
  %b = phi i32 [ 2, %start ], [ %a, %loop ]
  %k = phi i32 [ 0, %start ], [ %next, %loop ]
  %next = add i32 %k, 1
  %again = icmp ult i32 %k, %i
  br i1 %again, label %loop, label %end
end:
  %r = mul i32 %a, %next
  store i32 %r, ptr %own";
    check(body, [1, 4, 3, 8]);
}

#[test]
fn a_false_guard_skips_an_access_and_gives_zero() {
    let mut kernel = kernel(
        "%odd = trunc i32 %i to i1
  %old = load i32, ptr %own
  %new = add i32 %old, 1
  store i32 %new, ptr %own",
    );
    let function = &mut kernel.module.functions[kernel.entry];
    let load = function
        .insts()
        .find(|&value| matches!(function[value].op, Op::Load(_)));
    let odd = function
        .insts()
        .find(|&value| function[value].ty.bits() == 1);
    function[load.unwrap()].guard = odd;
    assert_eq!(run(&kernel, true), (vec![1, 21, 1, 41], None));
}

#[test]
fn only_the_first_fault_counts() {
    let kernel = kernel(
        "call void @__am_fault(i32 3, i64 -8, i64 16)
  call void @__am_fault(i32 4, i64 99, i64 16)",
    );
    assert_eq!(place(run(&kernel, true).1), ("#3".into(), -8, 16));
}

#[test]
fn a_trap_is_a_fault_and_the_thread_goes_on() {
    let kernel = kernel(
        "call void @__am_trap_recursion_limit_3()
  call void @__am_trap_bad_function_pointer()
  store i32 %i, ptr %own",
    );
    let trap = Fault::Trap("went deeper than the 3 levels of recursion that fit".into());
    assert_eq!(run(&kernel, true), (vec![0, 1, 2, 3], Some(trap)));
}

#[test]
fn lanes_agree_on_a_unanimous_condition() {
    let body = |limit| {
        format!(
            "%small = icmp ult i32 %i, {limit}
  %all = call i1 @__am_unanimous(i1 %small)
  %r = zext i1 %all to i32
  store i32 %r, ptr %own"
        )
    };
    check(&body(3), [0; 4]);
    check(&body(4), [1; 4]);
}

#[test]
fn read_only_memory_is_never_written() {
    let (contents, dropped) = run(&kernel("store i32 0, ptr %own"), false);
    assert_eq!(contents, [10, 20, 30, 40]);
    assert_eq!(place(dropped), ("out".into(), 0, 16));
}

#[test]
fn a_fill_of_any_length_keeps_to_its_object() {
    let kernel = kernel(
        "%third = getelementptr i32, ptr @out, i32 2
  call void @llvm.memset.p0.i64(ptr %third, i8 0, i64 -1, i1 false)",
    );
    let (contents, dropped) = run(&kernel, true);
    assert_eq!(contents, [10, 20, 0, 0]);
    assert_eq!(place(dropped), ("out".into(), 16, 16));
}

#[test]
fn a_copy_may_overlap_and_reads_zero_outside() {
    let body = "%first = icmp eq i32 %i, 0
  %length = select i1 %first, i64 16, i64 0
  %before = getelementptr i32, ptr @out, i32 -1
  call void @llvm.memmove.p0.p0.i64(ptr @out, ptr %before, i64 %length, i1 false)";
    check(body, [0, 10, 20, 30]);
}

#[test]
fn what_it_cannot_hold_is_refused() {
    let refusal = |body| Program::new(&kernel(body)).unwrap_err().construct;
    assert!(refusal("%wide = zext i32 %i to i128").contains("i128"));
    let huge = "%huge = alloca [1000000 x i32]\n  store i32 0, ptr %huge";
    assert!(refusal(huge).contains("512 KiB"));
}
