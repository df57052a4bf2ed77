//! `MTLFunctionConstantValues`.

use std::collections::btree_map::{BTreeMap, Entry};

use anymetal_reflect::{FunctionConstant, Scalar};

use crate::arguments::read_number;
use crate::error::refuse;
use crate::{ConstantKey, Kernel, Result, Value, suggest};

/// Values for function constants, given as bytes with an `MTLDataType`.
///
/// As in Metal, one set can serve many kernels: each takes the values that it uses.
#[derive(Clone, Debug, Default)]
pub struct FunctionConstantValues {
    /// In the order of setting. A name and an index may mean one constant, and then the later
    /// holds.
    values: Vec<(ConstantKey, u64, Value)>,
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
        self.insert(key.into(), data_type, value);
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
            self.insert(index.into(), data_type, value);
        }
        Ok(())
    }

    /// The values that `kernel` uses, by index, as
    /// [`Library::kernel_with`](crate::Library::kernel_with) takes them.
    ///
    /// Programs that work on a Mac leave required constants unset. Those are zero here, and the
    /// warning that comes second names them.
    pub fn used_by(&self, kernel: &Kernel) -> (BTreeMap<u32, Value>, Option<String>) {
        let given = self.matching(kernel);
        let mut values =
            BTreeMap::from_iter(given.map(|(constant, _, value)| (constant.index, value.clone())));
        let mut unset = Vec::new();
        for constant in kernel.constants().iter().filter(|it| it.required) {
            if let Entry::Vacant(entry) = values.entry(constant.index)
                && let Ok(form) = ConstantType::decode(super::data_type(&constant.data_type))
            {
                entry.insert(form.value(&vec![0; form.size()]));
                unset.push(&*constant.name);
            }
        }
        let (kernel, names) = (kernel.name(), suggest::quoted(unset, ", "));
        let warning = format!("kernel `{kernel}` gets zero for unset function constants: {names}");
        (values, (!names.is_empty()).then_some(warning))
    }

    /// Refuses a value that was given with another type than `kernel` declares. Metal asks for the
    /// same type, while [`Self::used_by`] converts whatever fits.
    pub fn check_types(&self, kernel: &Kernel) -> Result<()> {
        for (constant, given, _) in self.matching(kernel) {
            if given != super::data_type(&constant.data_type) {
                let ConstantType { scalar, components } = ConstantType::decode(given)?;
                let length = if components > 1 {
                    components.to_string()
                } else {
                    String::new()
                };
                refuse!(
                    "function constant `{}` has the type {}, but its value is given as {}{length}",
                    constant.name,
                    constant.data_type.name,
                    scalar.name()
                );
            }
        }
        Ok(())
    }

    /// Each constant of `kernel` that is set, with the type and the value that it was last given.
    fn matching<'a>(
        &'a self,
        kernel: &'a Kernel,
    ) -> impl Iterator<Item = (&'a FunctionConstant, u64, &'a Value)> {
        kernel.constants().iter().filter_map(|constant| {
            let is_for_it =
                |(key, ..): &&(ConstantKey, _, _)| key.matches(&constant.name, constant.index);
            let (_, data_type, value) = self.values.iter().rfind(is_for_it)?;
            Some((constant, *data_type, value))
        })
    }

    fn insert(&mut self, key: ConstantKey, data_type: u64, value: Value) {
        self.values.retain(|(other, ..)| *other != key);
        self.values.push((key, data_type, value));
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
        let values = bytes.chunks(self.stride());
        Ok(values.map(|bytes| self.value(bytes)).collect())
    }

    fn value(&self, bytes: &[u8]) -> Value {
        let numbers = bytes[..self.size()].chunks(self.scalar.size() as usize);
        let numbers = numbers.map(|number| read_number(self.scalar, number));
        match self.components {
            1 => read_number(self.scalar, bytes),
            _ => Value::List(numbers.collect()),
        }
    }
}
