//! Texture and sampler parameters, which are passed by value.

use anymetal_reflect::{DataType, Parameter, ParameterKind, Scalar, TextureKind};

use super::types::Types;
use crate::llvm::text::Node;

/// The values of `metal::access`, in order.
const ACCESSES: [&str; 4] = ["sample", "read", "write", "read_write"];

/// The name of the library's texture or sampler type that this is, without its arguments.
pub(super) fn family(node: Node) -> Option<String> {
    let name = node.qualified_name();
    let name = name.strip_prefix("metal::")?.split('<').next()?;
    (name == "sampler" || name.starts_with("texture") || name.starts_with("depth"))
        .then(|| name.to_owned())
}

/// The parameter called `name`, whose type `declared` is of this [`family`].
pub(super) fn parameter<'t>(
    name: String,
    family: &str,
    declared: Node<'_, 't>,
    types: &mut Types<'t>,
) -> Result<Parameter, String> {
    if family == "sampler" {
        let state = DataType::scalar(Scalar::UInt);
        return Ok(Parameter::new(
            name,
            ParameterKind::Sampler,
            family.to_owned(),
            state,
        ));
    }
    let kind = family.strip_prefix("texture");
    let Some(kind) = kind.and_then(|kind| kind.parse::<TextureKind>().ok()) else {
        return Err(format!(
            "'{family}' is not supported; a texture may be 1-D, 2-D, an array of either, or 3-D"
        ));
    };
    let mut arguments = declared.children("templateParams");
    let component = types.describe(arguments.next().and_then(|first| first.child("type")))?;
    let access = arguments.next().map_or(0, |second| second.number("value"));
    let access = ACCESSES.get(access as usize).unwrap_or(&ACCESSES[0]);
    let type_name = match *access {
        "sample" => format!("{family}<{}>", component.name),
        _ => format!("{family}<{}, access::{access}>", component.name),
    };
    let mut parameter = Parameter::new(name, ParameterKind::Texture, type_name, component);
    parameter.writable = access.ends_with("write");
    parameter.texture_kind = Some(kind);
    Ok(parameter)
}
