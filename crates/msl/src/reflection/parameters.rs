//! Classifies a function's parameters by their types and attributes.

use anymetal_reflect::{
    BuiltIn, BuiltInParameter, DataType, Parameter, ParameterKind, Scalar, Shape,
};

use super::textures;
use super::types::{Types, is_const, unqualified};
use crate::llvm::text::{self, Annotation, Node};
use crate::messages::in_metal_terms;
use crate::rewrite::{PARAMETER, WITH_INDEX};

/// A parameter, or a variable at program scope that acts as one.
#[derive(Clone)]
pub(super) struct ClassifiedParameter<'i, 't> {
    /// Its debug information, for the place of an error.
    pub node: Node<'i, 't>,
    pub role: Role,
    /// The function that says whether it is switched on.
    pub condition: Option<&'t str>,
}

#[derive(Clone)]
pub(super) enum Role {
    /// The parameter's index counts only if `has_index`.
    Resource {
        parameter: Parameter,
        has_index: bool,
    },
    BuiltIn(BuiltInParameter),
}

/// What is wrong, and the declaration at fault.
pub(super) type DeclarationError<'i, 't> = (String, Node<'i, 't>);

/// `llvm_type` is the parameter as the function's first line has it.
pub(super) fn classify<'i, 't>(
    node: Node<'i, 't>,
    llvm_type: &str,
    annotations: &[Annotation<'t>],
    types: &mut Types<'t>,
) -> Result<ClassifiedParameter<'i, 't>, String> {
    let position = node.number("arg") - 1;
    let name = match in_metal_terms(&node.text("name")) {
        name if name.is_empty() => format!("_{position}"),
        name => name,
    };
    // An instantiation's attributes follow its template's, and override them.
    let attributes: Vec<_> = (annotations.iter().rev())
        .filter(|annotation| annotation.integer(0).map(u64::from) == Some(position))
        .filter_map(|annotation| Some((annotation.name.strip_prefix(PARAMETER)?, annotation)))
        .collect();
    let find = |wanted: &str| {
        attributes
            .iter()
            .find(|(name, _)| *name == wanted)
            .map(|(_, annotation)| *annotation)
    };
    let condition =
        find("function_constant").and_then(|annotation| text::symbol(annotation.arguments.last()?));

    let declared = unqualified(node.child("type")).node;
    let role = if let Some(built_in) = attributes
        .iter()
        .find_map(|(name, _)| BuiltIn::from_name(name))
    {
        let (scalar, components) = built_in_type(built_in, types.describe(declared)?.shape)?;
        Role::BuiltIn(BuiltInParameter {
            name,
            built_in,
            scalar,
            components,
        })
    } else if let Some(mut parameter) = resource(&name, declared, llvm_type, types)? {
        let table = parameter.kind.name();
        if let Some((other, _)) = attributes
            .iter()
            .find(|(name, _)| *name != table && WITH_INDEX.contains(name))
        {
            return Err(format!(
                "'{}' has type '{}', so it takes [[{table}(n)]], not [[{other}(n)]]",
                parameter.name, parameter.type_name
            ));
        }
        let index = find(table).map(|annotation| annotation.integer(1).unwrap_or(u32::MAX));
        parameter.index = index.unwrap_or(0);
        parameter.optional = condition.is_some();
        Role::Resource {
            parameter,
            has_index: index.is_some(),
        }
    } else {
        let DataType {
            name: type_name,
            shape,
            ..
        } = types.describe(declared)?;
        if matches!(shape, Shape::Struct(fields) if fields.iter().any(|field| matches!(field.data_type.shape, Shape::Pointer { .. })))
        {
            return Err(format!(
                "a struct of buffers as the kernel parameter '{name}' is not supported"
            ));
        }
        return Err(
            match attributes
                .iter()
                .map(|(name, _)| *name)
                .find(|name| !["buffer", "function_constant"].contains(name))
            {
                Some(attribute) => format!(
                    "[[{attribute}]] is not a supported attribute for the kernel parameter '{name}'"
                ),
                None => format!(
                    "the kernel parameter '{name}' must be a pointer or reference, such as 'constant {type_name}&', or have a \
                 built-in attribute, such as [[thread_position_in_grid]]"
                ),
            },
        );
    };
    Ok(ClassifiedParameter {
        node,
        role,
        condition,
    })
}

fn built_in_type(built_in: BuiltIn, shape: Shape) -> Result<(Scalar, u32), String> {
    match shape {
        Shape::Scalar(scalar @ (Scalar::UInt | Scalar::UShort)) => Ok((scalar, 1)),
        Shape::Vector {
            scalar: scalar @ (Scalar::UInt | Scalar::UShort),
            length: length @ (2 | 3),
            packed: false,
        } if built_in.has_axes() => Ok((scalar, length)),
        _ if built_in.has_axes() => Err(format!(
            "[[{}]] needs the type uint, uint2, uint3, ushort, ushort2 or ushort3",
            built_in.name()
        )),
        _ => Err(format!(
            "[[{}]] needs the type uint or ushort",
            built_in.name()
        )),
    }
}

/// The parameter, if its type is one that the host binds.
fn resource<'t>(
    name: &str,
    declared: Option<Node<'_, 't>>,
    llvm_type: &str,
    types: &mut Types<'t>,
) -> Result<Option<Parameter>, String> {
    let Some(declared) = declared else {
        return Ok(None);
    };
    if matches!(declared.tag(), "pointer_type" | "reference_type") {
        return memory(name.to_owned(), declared, llvm_type, types).map(Some);
    }
    textures::family(declared)
        .map(|family| textures::parameter(name.to_owned(), &family, declared, types))
        .transpose()
}

fn memory<'t>(
    name: String,
    pointer: Node<'_, 't>,
    llvm_type: &str,
    types: &mut Types<'t>,
) -> Result<Parameter, String> {
    let element = types.describe(pointer.child("baseType"))?;
    let (space, kind) = match llvm_type.split(' ').nth(1) {
        Some("addrspace(1)") => ("device", ParameterKind::Buffer),
        Some("addrspace(4)") => ("constant", ParameterKind::Buffer),
        Some("addrspace(3)") => ("threadgroup", ParameterKind::Threadgroup),
        _ => {
            return Err(format!(
                "the kernel parameter '{name}' must point to device, constant or threadgroup memory"
            ));
        }
    };
    let is_const = is_const(pointer.child("baseType"));
    let qualifier = if is_const && space != "constant" {
        "const "
    } else {
        ""
    };
    let indirection = if pointer.tag() == "pointer_type" {
        "*"
    } else {
        "&"
    };
    let type_name = match element.name.split_once('[') {
        Some((base, lengths)) => format!("{qualifier}{space} {base} ({indirection})[{lengths}"),
        None => format!("{qualifier}{space} {}{indirection}", element.name),
    };
    let mut parameter = Parameter::new(name, kind, type_name, element);
    parameter.writable = !is_const;
    Ok(parameter)
}

/// Checks explicit indices, then gives each other resource the lowest free one.
pub(super) fn assign_indices<'i, 't>(
    declared: &mut [ClassifiedParameter<'i, 't>],
) -> Result<(), DeclarationError<'i, 't>> {
    let mut taken: Vec<Parameter> = Vec::new();
    for explicit in [true, false] {
        for ClassifiedParameter { node, role, .. } in declared.iter_mut() {
            let parameter = match role {
                Role::Resource {
                    parameter,
                    has_index,
                } if *has_index == explicit => parameter,
                _ => continue,
            };
            let (kind, table) = (parameter.kind, parameter.kind.name());
            let slots = kind.slots();
            let holders = |index| {
                taken
                    .iter()
                    .filter(move |other| (other.kind, other.index) == (kind, index))
            };
            if !explicit {
                parameter.index = (0..slots)
                    .find(|&index| holders(index).next().is_none())
                    .unwrap_or(slots);
            }
            let Parameter {
                name,
                index,
                optional,
                ..
            } = &*parameter;
            if *index >= slots {
                return Err((
                    format!("'{name}' needs a {table} index from 0 to {}", slots - 1),
                    *node,
                ));
            }
            if let Some(other) = holders(*index).find(|other| !other.optional && !optional) {
                return Err((
                    format!(
                        "'{name}' and '{}' both have {table} index {index}",
                        other.name
                    ),
                    *node,
                ));
            }
            taken.push(parameter.clone());
        }
    }
    Ok(())
}

/// Refuses what Apple's compiler refuses, so that a kernel which runs here runs there.
pub(super) fn check_built_ins<'i, 't>(
    declared: &[ClassifiedParameter<'i, 't>],
) -> Result<(), DeclarationError<'i, 't>> {
    let mut with_axes = declared.iter().filter_map(|declared| match &declared.role {
        Role::BuiltIn(parameter) if parameter.built_in.has_axes() => {
            Some((parameter, declared.node))
        }
        _ => None,
    });
    let Some((first, _)) = with_axes.next() else {
        return Ok(());
    };
    match with_axes.find(|(other, _)| other.components != first.components) {
        None => Ok(()),
        Some((other, node)) => Err((
            format!(
                "'{}' has {} component(s) but '{}' has {}; all of a kernel's positions and sizes need the same number",
                other.name, other.components, first.name, first.components
            ),
            node,
        )),
    }
}
