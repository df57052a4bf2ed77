//! Builds the function that each thread runs: it gathers the inputs and calls the user's kernel.

mod built_ins;
mod constants;
mod resources;

use std::time::Instant;

use anymetal_ir::llvm::{Index, Reader};
use anymetal_ir::passes::{self, Observer};
use anymetal_ir::{
    Binding, Builder, Field, Function, Global, GlobalData, Initializer, Kernel, LocalData, Storage,
    Type, Unsupported, Value,
};
use anymetal_reflect::{ConstantValues, Signature, Specialization};

use self::built_ins::built_in;
pub(crate) use self::constants::evaluate;
use self::constants::{enabled_parameters, reader_with_constants};
pub(crate) use self::resources::LOG_SYMBOL;
use self::resources::Resources;
use crate::unit::{InputSource, KernelAbi};

/// The value of one of the kernel's inputs.
#[derive(Clone)]
struct InputValue {
    /// Its scalars, which lie next to each other.
    parts: Vec<Value>,
    /// Whether a call takes its address instead.
    is_in_memory: bool,
}

impl InputValue {
    fn layout(&self, builder: &Builder) -> LocalData {
        let mut types: Vec<_> = self
            .parts
            .iter()
            .map(|&part| builder.type_of(part))
            .collect();
        if types.len() == 3 {
            types.push(types[0]);
        }
        let mut size = 0;
        let field = |&ty: &Type| {
            size += ty.bytes();
            Field {
                offset: size - ty.bytes(),
                ty,
            }
        };
        let fields = types.iter().map(field).collect();
        LocalData {
            fields,
            size,
            align: 1 << size.trailing_zeros(),
            ..LocalData::array(types[0], 1)
        }
    }
}

pub(crate) fn kernel(
    llvm: &str,
    info: &KernelAbi,
    constants: &ConstantValues,
    specialization: &Specialization,
    observer: Observer,
) -> Result<Kernel, passes::Error> {
    let start = Instant::now();
    let index = Index::new(llvm);
    let is_on = enabled_parameters(&index, info, constants)?;
    let mut reader = reader_with_constants(&index, info, constants)?;
    let Signature {
        name,
        parameters,
        built_ins,
        ..
    } = &info.signature;
    let mut function = Function::new("entry", Type::Void);
    let block = function.entry();
    let mut builder = Builder::new(&mut function, block);

    let resources = Resources::new(
        &mut reader,
        &mut builder,
        &info.signature,
        &is_on,
        specialization,
    );

    let mut arguments = Vec::new();
    for input in &info.inputs {
        let (name, value) = match &input.source {
            InputSource::Resources {
                positions,
                is_object,
            } => {
                let value = |&position: &usize| resources.as_pointer(&mut builder, position);
                let value = InputValue {
                    parts: positions.iter().map(value).collect(),
                    is_in_memory: *is_object,
                };
                (
                    positions
                        .first()
                        .map_or("", |&first| &*parameters[first].name),
                    value,
                )
            }
            &InputSource::BuiltIn(position) => {
                let parameter = &built_ins[position];
                let parts = built_in(&mut builder, parameter, resources.stage_in_region);
                let is_in_memory = parts.len() > 1 && !index.is_air();
                (
                    &*parameter.name,
                    InputValue {
                        parts,
                        is_in_memory,
                    },
                )
            }
        };
        let layout = value.layout(&builder);
        let fields = layout.fields.clone();
        let storage_address = match &input.global {
            None if !value.is_in_memory => {
                arguments.extend(value.parts);
                continue;
            }
            None => {
                let local = builder.function.add_local(layout);
                arguments.push(local);
                local
            }
            Some(symbol) => {
                let zeros = vec![0; layout.size as usize];
                let global = add_global(&mut reader, name, zeros, Storage::Private);
                reader.define_global(symbol, global);
                builder.function.global_address(global)
            }
        };
        for (field, part) in fields.iter().zip(value.parts) {
            let address = builder.offset_by(storage_address, field.offset);
            builder.store(address, part);
        }
    }

    for initializer in &info.initializers {
        builder.call(reader.function(initializer)?, Type::Void, &[]);
    }
    builder.call(reader.function(&info.symbol)?, Type::Void, &arguments);
    let mut kernel = finish(name, reader, builder, resources.bindings)?;
    observer("read", &kernel.module, start.elapsed());
    passes::run(&mut kernel.module, observer)?;
    Ok(kernel)
}

/// The kernel whose entry is the builder's function. The module passes have yet to run on it.
fn finish(
    name: &str,
    reader: Reader,
    builder: Builder,
    bindings: Vec<Binding>,
) -> Result<Kernel, Unsupported> {
    builder.function[builder.block].terminator = anymetal_ir::Terminator::Return(None);
    let mut module = reader.into_module()?;
    let entry = module.functions.push(builder.function.clone());
    Ok(Kernel {
        name: name.to_owned(),
        module,
        entry,
        bindings,
    })
}

fn add_global(
    reader: &mut Reader,
    name: &str,
    bytes: Vec<u8>,
    storage: fn(Initializer) -> Storage,
) -> Global {
    reader.module.globals.push(GlobalData {
        name: name.to_owned(),
        size: bytes.len() as u64,
        align: bytes.len().next_power_of_two() as u32,
        strides: Vec::new(),
        debug_node: None,
        storage: storage(Initializer {
            bytes,
            ..Initializer::default()
        }),
    })
}
