//! Gives each thread its own copy of the globals that it may change, and of the tables whose
//! contents are known only once it runs.
//!
//! **Needs** the kernel as one function. **Leaves** no [`Storage::Private`].

use anymetal_ir::{
    Access, Builder, EntitySet, Function, Global, GlobalData, Initializer, LocalData, Module, Op,
    Storage, Type, Unsupported, Value,
};

use super::{Replacements, prepend_entry};

/// Turns each private global into a local that starts as a copy of a constant. So it does with a
/// constant that holds the address of a threadgroup variable, which is what clang makes of
/// `threadgroup int* both[] = {&a, &b}`.
pub fn localize_private_globals(
    function: &mut Function,
    module: &mut Module,
) -> Result<(), Unsupported> {
    let is_private = |data: &GlobalData| matches!(data.storage, Storage::Private(_));
    for data in module.globals.values() {
        if let Storage::Constant(contents) | Storage::Private(contents) = &data.storage
            && let Some(&(_, target)) = contents
                .pointers
                .iter()
                .find(|pointer| is_private(&module.globals[pointer.1]))
        {
            let name = &module.globals[target].name;
            return Err(Unsupported::new(format!(
                "the address of `{name}`, which is computed at run time, in a constant"
            )));
        }
    }
    let is_shared = |(_, data): &(Global, &GlobalData)| data.storage == Storage::Threadgroup;
    let mut shared = EntitySet::new();
    shared.extend(module.globals.iter().filter(is_shared).map(|each| each.0));

    let mut replacements = Replacements::default();
    let mut initializations = Vec::new();
    for (global, data) in &mut module.globals {
        let (Storage::Constant(whole) | Storage::Private(whole)) = &data.storage else {
            continue;
        };
        let (late_pointers, pointers): (Vec<_>, _) =
            (whole.pointers.iter()).partition(|pointer| shared.contains(pointer.1));
        if late_pointers.is_empty() && !is_private(data) {
            continue;
        }
        let contents = Initializer {
            pointers,
            ..whole.clone()
        };
        let unit = 1 << (data.size | 4 | u64::from(data.align)).trailing_zeros();
        let local = function.add_local(LocalData {
            name: data.name[..].into(),
            align: data.align,
            ..LocalData::array(Type::int_of_bytes(unit), data.size / unit)
        });
        let address = function.global_address(global);
        replacements.insert(address, local);
        let is_zero = contents.pointers.is_empty() && contents.bytes.iter().all(|&byte| byte == 0);
        initializations.push((
            local,
            Some(address).filter(|_| !is_zero),
            data.size,
            Access::plain(data.align),
            late_pointers,
        ));
        data.storage = Storage::Constant(contents);
    }
    replacements.apply(function);
    let (mut builder, _) = prepend_entry(function);
    for (local, source, size, access, late_pointers) in initializations {
        let (zero, size) = (
            builder.constant(Type::I8, 0),
            builder.constant(Type::I64, size),
        );
        let op = if source.is_some() {
            Op::Copy(access)
        } else {
            Op::Fill(access)
        };
        builder.push(op, Type::Void, &[local, source.unwrap_or(zero), size]);
        for (offset, target) in late_pointers {
            relocate(&mut builder, local, offset, target);
        }
    }
    Ok(())
}

/// Adds the address of `target` to the eight bytes at an offset in a local.
fn relocate(builder: &mut Builder, local: Value, offset: u64, target: Global) {
    let place = builder.offset_by(local, offset);
    let addend = builder.load(Type::I64, place);
    let start = builder.function.global_address(target);
    let pointer = builder.offset(start, addend);
    builder.store(place, pointer);
}
