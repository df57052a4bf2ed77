//! Writes globals and whole modules.

use std::fmt::Write;

use super::function::{Operands, Portable, body};
use super::writer::{Writer, list};
use crate::{Global, GlobalData, Initializer, Module, Storage};

/// A module as text. Function `f3` is named `@f3`, and global `g5` is named `@g5`.
pub fn print(module: &Module) -> String {
    print_with(Writer::default(), module)
}

/// As [`print`], with a writer that may mark lines.
pub fn print_with(mut out: Writer, module: &Module) -> String {
    for (global, data) in &module.globals {
        let (definition, name) = (global_definition(global, data), data.name.escape_debug());
        out.top_level(format_args!("{definition} ; {name}"));
    }
    for (id, function) in &module.functions {
        let mut operands = Operands::default();
        for &param in function.params() {
            operands.set(param, out.fresh(function[param].ty, 1));
        }
        let params = list(function.params().iter().map(|&param| &operands[param]));
        out.top_level(format_args!("\n; {}", function.name.escape_debug()));
        out.top_level(format_args!(
            "define {} @{id}({params}) {{",
            function.result
        ));
        let start = out.new_label();
        out.start(start);
        body(&mut out, function, &mut operands, &mut Portable);
        out.top_level("}");
    }
    out.finish()
}

/// The line that defines a global, or declares a binding.
pub fn global_definition(global: Global, data: &GlobalData) -> String {
    let definition = match &data.storage {
        Storage::Binding(_) => "external global [0 x i8]".to_owned(),
        Storage::Threadgroup => format!("internal addrspace(3) global [{} x i8] undef", data.size),
        Storage::Constant(contents) => format!("internal constant {}", initializer(contents)),
        Storage::Private(contents) => format!("internal global {}", initializer(contents)),
    };
    format!("@{global} = {definition}, align {}", data.align)
}

fn initializer(contents: &Initializer) -> String {
    let bytes = |bytes: &[u8]| {
        let mut text = "c\"".to_owned();
        for byte in bytes {
            write!(text, "\\{byte:02X}").expect("strings accept all text");
        }
        (format!("[{} x i8]", bytes.len()), text + "\"")
    };
    let mut members = Vec::new();
    let mut done = 0;
    let globals = (contents.pointers.iter()).map(|(offset, global)| (*offset, global.to_string()));
    let functions = (contents.functions.iter()).map(|(offset, id)| (*offset, id.to_string()));
    let mut relocations: Vec<_> = globals.chain(functions).collect();
    relocations.sort_unstable();
    for (offset, target) in relocations {
        let (before, rest) = contents.bytes[done..].split_at(offset as usize - done);
        let addend = i64::from_le_bytes(*rest.first_chunk().expect("a pointer has eight bytes"));
        members.push(bytes(before));
        members.push((
            "ptr".to_owned(),
            format!("getelementptr (i8, ptr @{target}, i64 {addend})"),
        ));
        done = offset as usize + 8;
    }
    members.push(bytes(&contents.bytes[done..]));
    let types = list(members.iter().map(|member| &member.0));
    let values = list(members.iter().map(|(ty, value)| format!("{ty} {value}")));
    format!("<{{ {types} }}> <{{ {values} }}>")
}
