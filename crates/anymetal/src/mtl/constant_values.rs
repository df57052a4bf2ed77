//! `MTLFunctionConstantValues`.

use std::collections::BTreeMap;

use anymetal_reflect::Scalar;

use crate::arguments::read_number;
use crate::error::refuse;
use crate::{ConstantKey, Kernel, Result, Value};

/// Values for function constants, given as bytes with an `MTLDataType`.
///
/// As in Metal, one set can serve many kernels: each takes the values that it uses.
#[derive(Clone, Debug, Default)]
pub struct FunctionConstantValues {
    /// In the order of setting. A name and an index may mean one constant, and then the later
    /// holds.
    values: Vec<(ConstantKey, Value)>,
}

/// A scalar or vector type.
struct ConstantType {
    scalar: Scalar,
    components: usize,
}

impl FunctionConstantValues {
    /// No values.
    pub fn new() -> Self {
        Self::default()
    }

    /// How many bytes are read for `count` values of `data_type`. A vector of three is padded to
    /// four components, but the last one's padding is not read.
    pub fn byte_len(data_type: u64, count: usize) -> Result<usize> {
        Ok(ConstantType::decode(data_type)?.byte_len(count))
    }

    /// Sets one constant to the value at the start of `bytes`.
    pub fn set(&mut self, key: impl Into<ConstantKey>, data_type: u64, bytes: &[u8]) -> Result<()> {
        let value = ConstantType::decode(data_type)?.read(bytes, 1)?.remove(0);
        self.insert(key.into(), value);
        Ok(())
    }

    /// Sets `count` constants, from the index `first` on, to the array at the start of `bytes`.
    pub fn set_range(
        &mut self,
        first: u32,
        count: u32,
        data_type: u64,
        bytes: &[u8],
    ) -> Result<()> {
        let values = ConstantType::decode(data_type)?.read(bytes, count as usize)?;
        for (index, value) in (first..=u32::MAX).zip(values) {
            self.insert(index.into(), value);
        }
        Ok(())
    }

    /// The values that `kernel` uses, by index, as
    /// [`Library::kernel_with`](crate::Library::kernel_with) takes them.
    pub fn used_by(&self, kernel: &Kernel) -> BTreeMap<u32, Value> {
        let mut used = BTreeMap::new();
        for (key, value) in &self.values {
            let mut constants = kernel.constants().iter();
            if let Some(constant) = constants.find(|each| key.matches(&each.name, each.index)) {
                used.insert(constant.index, value.clone());
            }
        }
        used
    }

    fn insert(&mut self, key: ConstantKey, value: Value) {
        self.values.retain(|(other, _)| *other != key);
        self.values.push((key, value));
    }
}

impl ConstantType {
    fn decode(data_type: u64) -> Result<Self> {
        for scalar in Scalar::ALL {
            let first = u64::from(scalar.mtl_data_type());
            if (first..first + 4).contains(&data_type) {
                let components = (data_type - first) as usize + 1;
                return Ok(Self { scalar, components });
            }
        }
        refuse!("{data_type} is not the MTLDataType of a scalar or a vector")
    }

    /// The bytes of one value, without padding.
    fn size(&self) -> usize {
        self.components * self.scalar.size() as usize
    }

    fn stride(&self) -> usize {
        self.size().next_power_of_two()
    }

    fn byte_len(&self, count: usize) -> usize {
        let padding = self.stride() - self.size();
        count.saturating_mul(self.stride()).saturating_sub(padding)
    }

    fn read(&self, bytes: &[u8], count: usize) -> Result<Vec<Value>> {
        let length = self.byte_len(count);
        let Some(bytes) = bytes.get(..length) else {
            refuse!("the values take {length} bytes, not {}", bytes.len());
        };
        let value = |bytes: &[u8]| {
            let numbers = bytes[..self.size()].chunks(self.scalar.size() as usize);
            let numbers = numbers.map(|number| read_number(self.scalar, number));
            match self.components {
                1 => read_number(self.scalar, bytes),
                _ => Value::List(numbers.collect()),
            }
        };
        Ok(bytes.chunks(self.stride()).map(value).collect())
    }
}
