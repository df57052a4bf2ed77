//! Builds the function that each thread runs: it gathers the inputs and calls the user's kernel.

use std::cell::Cell;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use anymetal_interpreter::{Argument, Launch, Program};
use anymetal_ir::llvm::{Index, Reader};
use anymetal_ir::passes::{self, Observer};
use anymetal_ir::{
    Binding, BindingKind, Builder, CastOp, Field, Function, Global, GlobalData, Initializer,
    Kernel, LocalData, Storage, Type, Unsupported, Value,
};
use anymetal_reflect::{
    ConstantValues, Parameter, ParameterKind, PixelFormat, Scalar, Signature, Specialization,
    TEXTURE_HEADER_BYTES,
};

use crate::built_ins::built_in;
use crate::rewrite::DEFINED_SUFFIX;
use crate::unit::{KernelInfo, Supply};

/// The array that `<metal_logging>` appends to.
pub(crate) const LOG_SYMBOL: &str = "__am_log_words";
// No parameter can have these names.
const LOG_NAME: &str = "the log";
const INDIRECT_NAME: &str = "a buffer behind a pointer";

/// The value of one of the kernel's inputs.
#[derive(Clone)]
struct Supplied {
    /// Its scalars, which lie next to each other.
    parts: Vec<Value>,
    /// Whether a call takes its address instead.
    is_in_memory: bool,
}

impl Supplied {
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
    info: &KernelInfo,
    constants: &ConstantValues,
    specialization: &Specialization,
    observer: Observer,
) -> Result<Kernel, passes::Error> {
    let start = Instant::now();
    let index = Index::new(llvm);
    let is_on = switches(&index, info, constants)?;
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
                Supplied::object(texture(&mut builder, address, format))
            }
            ParameterKind::Texture => Supplied::object(null_texture(&mut builder, address)),
            ParameterKind::Sampler if is_on => {
                Supplied::object(vec![builder.load(Type::I32, address)])
            }
            ParameterKind::Sampler => Supplied::object(vec![builder.constant(Type::I32, 0)]),
            _ => Supplied::vector(vec![address]),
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
        let (name, supplied) = match input.supply {
            Supply::Resource(position) => (&parameters[position].name, resources[position].clone()),
            Supply::BuiltIn(position) => (
                &built_ins[position].name,
                Supplied::vector(built_in(&mut builder, &built_ins[position])),
            ),
        };
        let layout = supplied.layout(&builder);
        let fields = layout.fields.clone();
        let home = match &input.global {
            None if !supplied.is_in_memory || index.is_air() => {
                arguments.extend(supplied.parts);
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
        for (field, part) in fields.iter().zip(supplied.parts) {
            let address = builder.offset_by(home, field.offset);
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

fn reader_with_constants<'i, 't>(
    index: &'i Index<'t>,
    info: &KernelInfo,
    values: &ConstantValues,
) -> Result<Reader<'i, 't>, Unsupported> {
    let mut reader = Reader::new(index);
    for (constant, symbol) in info.signature.constants.iter().zip(&info.constant_symbols) {
        let value = values.get(&constant.index);
        let size = constant.data_type.size as usize;
        let bytes = value.map_or_else(|| vec![0; size], |value| value.0.clone());
        if bytes.len() != size {
            return Err(Unsupported::new(format!(
                "a value of {} bytes for the {} '{}'",
                bytes.len(),
                constant.data_type.name,
                constant.name
            )));
        }
        for (suffix, bytes) in [("", bytes), (DEFINED_SUFFIX, vec![value.is_some().into()])] {
            let global = add_global(&mut reader, &constant.name, bytes, Storage::Constant);
            reader.define_global(&format!("{symbol}{suffix}"), global);
        }
    }
    Ok(reader)
}

/// Whether each parameter is switched on. A condition may be any code, so the interpreter runs it.
fn switches(
    index: &Index,
    info: &KernelInfo,
    constants: &ConstantValues,
) -> Result<Vec<bool>, passes::Error> {
    let results = vec![Cell::new(1); info.conditions.len()];
    if info.conditions.iter().any(Option::is_some) {
        let mut reader = reader_with_constants(index, info, constants)?;
        let mut function = Function::new("conditions", Type::Void);
        let block = function.entry();
        let mut builder = Builder::new(&mut function, block);
        for initializer in &info.condition_initializers {
            builder.call(reader.function(initializer)?, Type::Void, &[]);
        }
        let output = builder
            .function
            .global_address(reader.module.add_binding("results", 0));
        for (position, condition) in (0..).zip(&info.conditions) {
            if let Some(condition) = condition {
                let is_on = builder.call(reader.function(condition)?, Type::BOOL, &[]);
                let byte = builder.cast(CastOp::ZeroExtend, is_on, Type::I8);
                let address = builder.offset_by(output, position);
                builder.store(address, byte);
            }
        }
        let binding = Binding {
            name: "results".to_owned(),
            kind: BindingKind::Buffer,
            writable: true,
        };
        let mut kernel = finish("conditions", reader, builder, vec![binding])?;
        passes::run(&mut kernel.module, &mut |_, _, _| {})?;
        let arguments = &[Argument::Buffer {
            bytes: &results,
            writable: true,
        }];
        let _ = Program::new(&kernel)?.run(&Launch {
            grid_size: [1; 3],
            group_size: [1; 3],
            arguments,
            stop: &AtomicBool::new(false),
        });
    }
    Ok(results.iter().map(|result| result.get() != 0).collect())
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

/// Stands in until a dispatch gives the format. It leaves no channel constant, so the code for it
/// does all that the code for any other can.
fn widest_format(parameter: &Parameter) -> Option<PixelFormat> {
    let component = parameter.element.component().unwrap_or(Scalar::Float);
    let mut formats = PixelFormat::ALL.iter().copied();
    formats.rfind(|format| format.suits(component))
}
