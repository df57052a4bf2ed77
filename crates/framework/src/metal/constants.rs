//! `MTLFunctionConstantValues` and `MTLFunctionConstant`.

use std::ffi::c_void;

use anymetal::mtl::{self, FunctionConstantValues};
use anymetal::reflect::FunctionConstant;

use crate::bridge::{Builder, Held, Id, In, class};
use crate::foundation::{Range, Text};
use crate::locks::Locked;
use crate::report::{Misuse, Result};

pub type Values = Locked<FunctionConstantValues>;

class!(MTLFunctionConstantValues holds Values, define_values);

fn define_values(class: &mut Builder<Values>) {
    fn set_range(this: &Values, values: In<c_void>, data_type: u64, range: Range) -> Result {
        // Metal has this many indices.
        let indices = range
            .within(1 << 16)
            .map_err(|_| Misuse("a function constant's index must be below 65,536".into()))?;
        // SAFETY: the caller passes that many values of that type.
        let bytes =
            unsafe { values.bytes(FunctionConstantValues::byte_len(data_type, range.length)?) }?;
        Ok(this
            .lock()
            .set_range(indices.start as u32, range.length as u32, data_type, bytes)?)
    }
    class.descriptor();
    class.method("setConstantValues:type:withRange:", set_range);
    class.method(
        "setConstantValue:type:atIndex:",
        |this: &Values, value: In<c_void>, data_type: u64, index: usize| {
            set_range(this, value, data_type, Range::new(index, 1))
        },
    );
    class.method(
        "setConstantValue:type:withName:",
        |this: &Values, value: In<c_void>, data_type: u64, name: Text| -> Result {
            // SAFETY: the caller passes a value of that type.
            let bytes = unsafe { value.bytes(FunctionConstantValues::byte_len(data_type, 1)?) }?;
            Ok(this.lock().set(&*name, data_type, bytes)?)
        },
    );
    class.method("reset", |this: &Values| {
        this.set(FunctionConstantValues::new())
    });
}

pub struct Constant {
    pub name: Text,
    native: FunctionConstant,
}

impl Constant {
    pub fn new(native: &FunctionConstant) -> Id<Self> {
        Id::new(Self {
            name: Text::new(&native.name),
            native: native.clone(),
        })
    }
}

class!(MTLFunctionConstant holds Constant, define);

fn define(class: &mut Builder<Constant>) {
    class.method("name", |this: &Constant| Held(this.name.clone()));
    class.method("type", |this: &Constant| {
        mtl::data_type(&this.native.data_type)
    });
    class.method("index", |this: &Constant| this.native.index as usize);
    class.method("required", |this: &Constant| this.native.required);
}
