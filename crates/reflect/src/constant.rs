//! Function constants and the values that the host gives them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::DataType;

/// A variable declared with `[[function_constant(index)]]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct FunctionConstant {
    /// The variable's name.
    pub name: String,
    /// The index in its attribute.
    pub index: u32,
    /// A scalar or vector type.
    pub data_type: DataType,
    /// Whether the kernel cannot be built without a value.
    pub required: bool,
}

impl FunctionConstant {
    /// A description with these fields.
    pub fn new(name: String, index: u32, data_type: DataType, required: bool) -> Self {
        Self {
            name,
            index,
            data_type,
            required,
        }
    }
}

/// The value of one function constant: the little-endian bytes of its declared type.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ConstantValue(pub Vec<u8>);

/// The values that the host has set, by index.
pub type ConstantValues = BTreeMap<u32, ConstantValue>;
