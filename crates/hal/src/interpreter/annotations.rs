//! Tells the interpreter what reflection knows about a kernel's bindings.

use anymetal_interpreter::{Annotations, BindingLayout, Space};
use anymetal_ir as ir;
use anymetal_msl::Unit;
use anymetal_reflect::{DataType, Parameter, ParameterKind, Shape};

pub(super) fn annotations(kernel: &ir::Kernel, parameters: &[Parameter]) -> Annotations {
    let declared = parameters.iter().map(|parameter| BindingLayout {
        strides: strides(parameter),
        space: match parameter.kind {
            ParameterKind::Threadgroup => Space::Threadgroup,
            ParameterKind::Texture => Space::Texture,
            ParameterKind::Buffer if parameter.tensor.is_some() => Space::Device,
            ParameterKind::Buffer if !parameter.may_be_constant() => Space::Device,
            _ => Space::Constant,
        },
    });
    // Of the hidden bindings, those that cannot be written are headers.
    let hidden = kernel.bindings[parameters.len()..]
        .iter()
        .map(|binding| BindingLayout {
            strides: Vec::new(),
            space: match binding.writable {
                true => Space::Indirect,
                false => Space::Constant,
            },
        });
    Annotations {
        bindings: declared.chain(hidden).collect(),
        is_library: Unit::is_library,
    }
}

pub(super) fn is_reference(parameter: &Parameter) -> bool {
    parameter.type_name.contains('&')
}

/// The bytes that each index of a parameter steps by.
fn strides(parameter: &Parameter) -> Vec<u64> {
    fn inner<'a>(outer: &&'a DataType) -> Option<&'a DataType> {
        match &outer.shape {
            Shape::Array { element, .. } => Some(element),
            _ => None,
        }
    }
    let levels = std::iter::successors(Some(&parameter.element), inner);
    let levels = levels.skip(is_reference(parameter).into());
    levels.map(|level| level.size).collect()
}
