//! Builds the function that each thread runs: it gathers the inputs and calls the user's kernel.

mod built_ins;
mod constants;

use std::time::Instant;

use anymetal_ir::llvm::{Index, Reader};
use anymetal_ir::passes::{self, Observer};
use anymetal_ir::{
    Binding, BindingKind, Builder, Field, Function, Global, GlobalData, Initializer, Kernel,
    LocalData, Storage, Type, Unsupported, Value,
};
use anymetal_reflect::{
    ConstantValues, Parameter, ParameterKind, PixelFormat, Scalar, Signature, Specialization,
    TEXTURE_HEADER_BYTES,
};

use self::built_ins::built_in;
use self::constants::{enabled_parameters, reader_with_constants};
use crate::unit::{InputSource, KernelAbi};

/// The array that `<metal_logging>` appends to.
pub(crate) const LOG_SYMBOL: &str = "__am_log_words";
// No parameter can have these names.
const LOG_NAME: &str = "the log";
const INDIRECT_NAME: &str = "a buffer behind a pointer";

/// The value of one of the kernel's inputs.
#[derive(Clone)]
struct InputValue {
    /// Its scalars, which lie next to each other.
    parts: Vec<Value>,
    /// Whether a call takes its address instead.
    is_in_memory: bool,
}

impl InputValue {
    fn vector(parts: Vec<Value>) -> Self {
        Self {
            is_in_memory: parts.len() > 1,
            parts,
        }
    }

    fn object(parts: Vec<Value>) -> Self {
        Self {
            is_in_memory: true,
            parts,
        }
    }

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

    let mut bindings = Vec::new();
    let mut bind = |reader: &mut Reader, name: &str, kind, writable| {
        let name = name.to_owned();
        let global = reader.module.add_binding(&name, bindings.len() as u32);
        bindings.push(Binding {
            name,
            kind,
            writable,
        });
        global
    };
    let mut formats = specialization.formats.iter().copied();
    let mut resources = Vec::new();
    for (parameter, is_on) in parameters.iter().zip(is_on) {
        let global = match parameter.kind {
            // Every access to an empty object is out of bounds.
            _ if !is_on => add_global(&mut reader, &parameter.name, Vec::new(), Storage::Private),
            ParameterKind::Threadgroup => bind(
                &mut reader,
                &parameter.name,
                BindingKind::Threadgroup,
                parameter.writable,
            ),
            _ => bind(
                &mut reader,
                &parameter.name,
                BindingKind::Buffer,
                parameter.writable,
            ),
        };
        let address = builder.function.global_address(global);
        resources.push(match parameter.kind {
            ParameterKind::Texture if is_on => {
                let format = formats.next().or_else(|| widest_format(parameter));
                InputValue::object(texture(&mut builder, address, format))
            }
            ParameterKind::Texture => InputValue::object(null_texture(&mut builder, address)),
            ParameterKind::Sampler if is_on => {
                InputValue::object(vec![builder.load(Type::I32, address)])
            }
            ParameterKind::Sampler => InputValue::object(vec![builder.constant(Type::I32, 0)]),
            _ => InputValue::vector(vec![address]),
        });
    }
    if info.signature.logs {
        let log = bind(&mut reader, LOG_NAME, BindingKind::Buffer, true);
        reader.define_global(LOG_SYMBOL, log);
    }
    for _ in 0..specialization.indirect_buffers {
        bind(&mut reader, INDIRECT_NAME, BindingKind::Buffer, true);
    }

    let mut arguments = Vec::new();
    for input in &info.inputs {
        let (name, value) = match input.source {
            InputSource::Resource(position) => {
                (&parameters[position].name, resources[position].clone())
            }
            InputSource::BuiltIn(position) => (
                &built_ins[position].name,
                InputValue::vector(built_in(&mut builder, &built_ins[position])),
            ),
        };
        let layout = value.layout(&builder);
        let fields = layout.fields.clone();
        let storage_address = match &input.global {
            None if !value.is_in_memory || index.is_air() => {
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
    let mut kernel = finish(name, reader, builder, bindings)?;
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
        storage: storage(Initializer {
            bytes,
            ..Initializer::default()
        }),
    })
}

/// The fields of the library's `texels`, for the texture in the buffer at `address`.
fn texture(builder: &mut Builder, address: Value, format: Option<PixelFormat>) -> Vec<Value> {
    let mut fields = vec![builder.offset_by(address, TEXTURE_HEADER_BYTES as u64)];
    for axis in 0..3 {
        let side = builder.offset_by(address, 4 * axis);
        fields.push(builder.load(Type::I32, side));
    }
    fields.push(builder.constant(Type::I32, format.map_or(0, PixelFormat::code).into()));
    fields
}

fn null_texture(builder: &mut Builder, address: Value) -> Vec<Value> {
    let zero = builder.constant(Type::I32, 0);
    vec![address, zero, zero, zero, zero]
}

/// The format to compile for when no dispatch has given one. It has all four channels, so its code
/// uses everything that the code for another format could.
fn widest_format(parameter: &Parameter) -> Option<PixelFormat> {
    let component = parameter.element.component().unwrap_or(Scalar::Float);
    let mut formats = PixelFormat::ALL.iter().copied();
    formats.rfind(|format| format.suits(component))
}
