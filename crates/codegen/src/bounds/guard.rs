//! Gives each access a guard: a predicate that holds if it is in bounds. A write whose guard fails
//! is dropped, and an [`Op::Fault`] before it records that.

use anymetal_ir::{
    Access, BinaryOp, Builder, EntitySet, Function, Global, GlobalData, IntPredicate, Local, Op,
    PrimaryMap, Query, Storage, Type, Value,
};
use rustc_hash::FxHashMap;

use super::condition::within;
use super::trace::{Traced, trace};
use crate::analysis::{Origins, Ranges};
use crate::passes::rewrite;
use crate::{Fault, Variant};

/// The most locals that one access is made for in turn.
const MAX_ALTERNATIVES: usize = 16;

/// What accesses can lead into.
pub struct GuardedObjects<'a> {
    pub globals: &'a PrimaryMap<Global, GlobalData>,
    /// The globals whose sizes the optimiser is not told.
    pub hidden_globals: &'a EntitySet<Global>,
    /// For each binding, whether it may be written.
    pub written: &'a [bool],
    /// The locals to be guarded in this step, with their numbers in a [`Fault`].
    pub locals: FxHashMap<Local, u32>,
    pub variant: &'a Variant,
}

impl GuardedObjects<'_> {
    /// A local that needs no guard gets a number that only tells it from the others.
    fn number(&self, local: Local) -> u32 {
        let spare = Fault::UNKNOWN_OBJECT - 1 - local.as_u32();
        self.locals.get(&local).copied().unwrap_or(spare)
    }

    pub(super) fn describe(&self, builder: &mut Builder, base: Value) -> Traced {
        let (mut binding, mut size, mut is_writable, mut object) =
            (None, 0, true, Fault::UNKNOWN_OBJECT);
        match builder.function[base].op {
            Op::Local(local) => {
                size = builder.function[local].size;
                object = self.number(local);
            }
            // Tables that the optimiser made have no number, but nothing writes to them.
            Op::Global(global) => {
                (size, object) = (self.globals[global].size, global.as_u32());
                match self.globals[global].storage {
                    Storage::Binding(position) => {
                        is_writable = self.written[position as usize];
                        match self.variant.fixed_size(position) {
                            Some(fixed) => size = fixed,
                            None => binding = Some(position),
                        }
                    }
                    Storage::Constant(_) => is_writable = false,
                    Storage::Threadgroup | Storage::Private(_) => {}
                }
            }
            _ => {}
        }
        let size = match binding {
            Some(position) => builder.query(Query::BindingSize(position)),
            None => builder.constant(Type::I64, size),
        };
        let zero = builder.constant(Type::I64, 0);
        Traced {
            offset: zero,
            base,
            size,
            writable_size: if is_writable { size } else { zero },
            object: builder.constant(Type::I32, object.into()),
        }
    }
}

/// A guard that is still to be passed at run time.
#[derive(Clone, Copy, Debug)]
pub struct Check {
    pub access: Value,
    /// Whether the access is in bounds. Nothing else shares this value.
    pub passes: Value,
    pub pointer: Traced,
}

/// **Needs** a specialised function that LLVM has not seen. **Leaves** a guard on each access to
/// `objects.locals`, to a global that is not hidden, or through a pointer that may be null.
pub fn guard_visible(function: &mut Function, objects: &GuardedObjects) {
    let origins = Origins::new(function);
    let traced = trace(function, &origins, objects, &[]);
    let is_visible = |op| match op {
        Op::Local(local) => objects.locals.contains_key(&local),
        Op::Global(global) => !objects.hidden_globals.contains(global),
        // The optimiser takes an access through a null pointer for proof that it never runs.
        _ => true,
    };
    rewrite(function, |builder, access| {
        let inst = &builder.function[access];
        let pointer = *inst.args.first().filter(|_| inst.op.is_access())?;
        let mut roots = origins.of(pointer).roots.iter();
        if let Some(traced) = traced[pointer]
            && roots.any(|&root| is_visible(builder.function[root].op))
        {
            let passes = check(builder, access, traced, false);
            enforce(builder, access, passes, traced);
        }
        None
    });
}

/// **Needs** an optimised, canonical function with no copies or fills.
///
/// **Leaves** each pointer of known origin as a base plus an offset. In a guarded variant, each
/// access to `objects.locals`, to a hidden global or of unknown origin has a guard, unless
/// [`Ranges`] proves it in bounds.
///
/// An unguarded variant has checks too, which nothing enforces: hoisting them gives its loops the
/// same simple addresses.
pub fn guard_hidden(function: &mut Function, objects: &GuardedObjects) -> Vec<Check> {
    let origins = Origins::new(function);
    let mut escaped: Vec<Value> = origins
        .escaped
        .iter()
        .copied()
        .filter(|&root| matches!(function[root].op, Op::Local(_)))
        .collect();
    escaped.sort_unstable();
    let everything: Vec<Value> = objects
        .hidden_globals
        .iter()
        .map(|global| function.global_address(global))
        .chain(escaped)
        .collect();
    let traced = trace(function, &origins, objects, &everything);
    let everything: Vec<Traced> = everything.iter().filter_map(|&root| traced[root]).collect();
    let is_hidden = |op| match op {
        Op::Local(local) => objects.locals.contains_key(&local),
        Op::Global(global) => objects.hidden_globals.contains(global),
        _ => true,
    };

    let ranges = Ranges::new(function, objects.variant.threads());
    let mut checks = Vec::new();
    rewrite(function, |builder, access| {
        let inst = &builder.function[access];
        let address = *inst.args.first().filter(|_| inst.op.is_access())?;
        let mut roots = origins.of(address).roots.iter();
        let may_stray =
            traced[address].is_none() || roots.any(|&root| is_hidden(builder.function[root].op));
        let needs_guard = objects.variant.guarded && may_stray;
        let Some(pointer) = traced[address] else {
            if needs_guard {
                guard_untraced(builder, access, &everything);
            }
            return None;
        };
        let roots = &origins.of(address).roots;
        let are_locals = roots
            .iter()
            .all(|&root| matches!(builder.function[root].op, Op::Local(_)));
        if are_locals && !needs_guard && (2..=MAX_ALTERNATIVES).contains(&roots.len()) {
            let alternatives = roots.iter().filter_map(|&root| traced[root]);
            return Some(access_each(builder, access, pointer, alternatives));
        }
        builder.function[access].args[0] = builder.offset(pointer.base, pointer.offset);
        if may_stray {
            let range = ranges.at(builder.function, pointer.offset, builder.block);
            let end = range.high + i128::from(builder.function.accessed_type(access).bytes());
            let size = builder
                .function
                .bits_of(size_for(builder.function, access, pointer));
            let mut passes = builder.constant(Type::BOOL, 1);
            if range.low < 0 || size.is_none_or(|size| end > size.into()) {
                passes = check(builder, access, pointer, !objects.variant.large);
                checks.push(Check {
                    access,
                    passes,
                    pointer,
                });
            }
            if needs_guard {
                enforce(builder, access, passes, pointer);
            }
        }
        None
    });
    checks
}

/// Makes one access for each object that the pointer may be in, of which only the right one
/// happens. No address is then chosen at run time, which would keep the locals out of registers.
fn access_each(
    builder: &mut Builder,
    access: Value,
    pointer: Traced,
    alternatives: impl Iterator<Item = Traced>,
) -> Value {
    let mut inst = builder.function[access].clone();
    let mut result = None;
    for alternative in alternatives {
        let is_chosen = builder.compare(IntPredicate::Eq, pointer.object, alternative.object);
        inst.args[0] = builder.offset(alternative.base, pointer.offset);
        let value = builder.push(inst.op, inst.ty, &inst.args);
        builder.function[value].guard = Some(is_chosen);
        let earlier = result.filter(|_| inst.ty != Type::Void);
        result = Some(earlier.map_or(value, |earlier| builder.select(is_chosen, value, earlier)));
    }
    result.unwrap_or(access)
}

/// The size that limits an access.
pub fn size_for(function: &Function, access: Value, pointer: Traced) -> Value {
    if function[access].op.writes_memory() {
        pointer.writable_size
    } else {
        pointer.size
    }
}

fn check(builder: &mut Builder, access: Value, pointer: Traced, is_small: bool) -> Value {
    let width = builder.function.accessed_type(access).bytes();
    let size = size_for(builder.function, access, pointer);
    within(builder, pointer.offset, width, size, is_small)
}

/// Tests a pointer of unknown origin against every object that it could lead into.
fn guard_untraced(builder: &mut Builder, access: Value, everything: &[Traced]) {
    let pointer = builder.function[access].args[0];
    let address = builder.int_bits(pointer);
    let mut passes = builder.constant(Type::BOOL, 0);
    for &object in everything {
        let start = builder.int_bits(object.base);
        let offset = builder.binary(BinaryOp::Sub, address, start);
        let is_inside = check(builder, access, Traced { offset, ..object }, false);
        passes = builder.binary(BinaryOp::Or, is_inside, passes);
    }
    let size = builder.constant(Type::I64, 0);
    let nowhere = Traced {
        offset: address,
        base: builder.constant(Type::Ptr, 0),
        size,
        writable_size: size,
        object: builder.constant(Type::I32, Fault::UNKNOWN_OBJECT.into()),
    };
    enforce(builder, access, passes, nowhere);
}

fn enforce(builder: &mut Builder, access: Value, mut passes: Value, pointer: Traced) {
    let op = builder.function[access].op;
    let is_ordinary = matches!(
        op,
        Op::Load(Access { atomic: false, .. }) | Op::Store(Access { atomic: false, .. })
    );
    if !is_ordinary {
        let misalignment = builder.function.accessed_type(access).bytes() - 1;
        let start = builder.int_bits(pointer.base);
        let [start, offset] = [start, pointer.offset]
            .map(|part| builder.binary_with(BinaryOp::And, part, misalignment));
        let address = builder.binary(BinaryOp::Add, start, offset);
        let low_bits = builder.binary_with(BinaryOp::And, address, misalignment);
        let is_aligned = builder.compare_with(IntPredicate::Eq, low_bits, 0);
        passes = builder.binary(BinaryOp::And, is_aligned, passes);
    }
    builder.function[access].guard = Some(passes);
    if op.writes_memory() {
        let fails = builder.not(passes);
        let fault = builder.push(
            Op::Fault,
            Type::Void,
            &[pointer.object, pointer.offset, pointer.size],
        );
        builder.function[fault].guard = Some(fails);
    }
}

/// The guard whose failure an [`Op::Fault`] records, if its own guard is still the negation of one.
pub fn failed_guard(function: &Function, fault: Value) -> Option<Value> {
    let fails = &function[function[fault].guard?];
    let is_negation =
        fails.op == Op::Binary(BinaryOp::Xor) && function.bits_of(fails.args[1]) == Some(1);
    is_negation.then(|| fails.args[0])
}
