//! Reflection in Metal's terms.

use anymetal_reflect::{DataType, Field, Parameter, ParameterKind, Scalar, Shape};

use crate::{Kernel, Result};

const STRUCT: u64 = 1;
const ARRAY: u64 = 2;
pub(super) const POINTER: u64 = 60;
const FIRST_PIXEL: u64 = 62;
/// The library's packed pixels, in the order of their numbers.
const PIXELS: &str = "r8unorm r8snorm r16unorm r16snorm rg8unorm rg8snorm rg16unorm rg16snorm \
                      rgba8unorm srgba8unorm rgba8snorm rgba16unorm rgba16snorm rgb10a2 rg11b10f rgb9e5";

/// A parameter of a pipeline, as `MTLBinding` describes it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Binding {
    /// Its declaration.
    pub parameter: Parameter,
    /// Whether the code refers to it, once the function constants are applied.
    pub is_used: bool,
}

impl Binding {
    /// Its `MTLBindingType`.
    pub fn binding_type(&self) -> u64 {
        match self.parameter.kind {
            ParameterKind::Threadgroup => 1,
            ParameterKind::Texture => 2,
            ParameterKind::Sampler => 3,
            _ => 0,
        }
    }

    /// Its `MTLBindingAccess`: 0 to read, 1 to read and write, and 2 only to write.
    pub fn access(&self) -> u64 {
        let is_write_only = self.parameter.kind == ParameterKind::Texture
            && !self.parameter.type_name.contains("read_write");
        u64::from(self.parameter.writable) << u32::from(is_write_only)
    }
}

/// Builds a kernel, and describes each of its parameters. One that is switched off is unused.
pub fn bindings(kernel: &Kernel) -> Result<Vec<Binding>> {
    let pipeline = kernel.pipeline()?;
    let binding = |parameter: &Parameter| Binding {
        parameter: parameter.clone(),
        is_used: (pipeline.slots())
            .any(|slot| slot.parameter.name == parameter.name && slot.is_used()),
    };
    Ok(kernel.parameters().iter().map(binding).collect())
}

/// A type's `MTLDataType`. An atomic is a struct there, and a packed vector a plain one.
pub fn data_type(data_type: &DataType) -> u64 {
    let first = |scalar: &Scalar| u64::from(scalar.mtl_data_type());
    match &data_type.shape {
        Shape::Scalar(scalar) => first(scalar),
        Shape::Vector { scalar, length, .. } => first(scalar) + u64::from(length - 1),
        Shape::Matrix {
            scalar,
            columns,
            rows,
        } => first(scalar) + u64::from(4 + 3 * (columns - 2) + rows - 2),
        Shape::Struct(fields) => pixel_type(fields).unwrap_or(STRUCT),
        Shape::Atomic(_) => STRUCT,
        Shape::Array { .. } => ARRAY,
        Shape::Pointer { .. } => POINTER,
        _ => 0,
    }
}

/// A pixel's one member is named after it, while its own name may be an alias.
fn pixel_type(fields: &[Field]) -> Option<u64> {
    let [only] = fields else { return None };
    let name = only.name.strip_prefix("__")?;
    let position = PIXELS.split(' ').position(|pixel| pixel == name)?;
    Some(FIRST_PIXEL + position as u64)
}

/// Whether a buffer of this type is an argument buffer.
pub fn holds_pointers(data_type: &DataType) -> bool {
    match &data_type.shape {
        Shape::Pointer { .. } => true,
        Shape::Array { element, .. } => holds_pointers(element),
        Shape::Struct(fields) => fields.iter().any(|field| holds_pointers(&field.data_type)),
        _ => false,
    }
}
