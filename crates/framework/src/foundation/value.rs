//! `NSValue`, `NSNumber` and `NSNull`.

use std::cmp::Ordering;
use std::ffi::{CStr, CString, c_char, c_void};

use crate::bridge::{Builder, Id, In, Instance, Out, Receiver, class, subclass};
use crate::report::{Result, refuse};
use crate::runtime::encoding;

#[derive(Default)]
pub struct Value {
    encoding: CString,
    bytes: Vec<u8>,
    /// Present for an `NSNumber`.
    number: Option<Number>,
}

#[derive(Clone, Copy)]
enum Number {
    Integer(i128),
    Real(f64),
}

impl Number {
    fn real(self) -> f64 {
        match self {
            Self::Integer(value) => value as f64,
            Self::Real(value) => value,
        }
    }

    fn integer(self) -> i128 {
        match self {
            Self::Integer(value) => value,
            Self::Real(value) => value as i128,
        }
    }

    fn compare(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Integer(first), Self::Integer(second)) => first.cmp(&second),
            _ => self
                .real()
                .partial_cmp(&other.real())
                .unwrap_or_else(|| self.real().total_cmp(&other.real())),
        }
    }
}

impl Value {
    pub fn unsigned(value: u64) -> Id<Self> {
        Id::new_of(
            &NSNumber,
            Self::of_number("Q", &value.to_ne_bytes(), Number::Integer(value.into())),
        )
    }

    fn of_number(encoding: &str, bytes: &[u8], number: Number) -> Self {
        let encoding = CString::new(encoding).unwrap_or_default();
        Self {
            encoding,
            bytes: bytes.into(),
            number: Some(number),
        }
    }

    fn number(&self) -> Number {
        self.number.unwrap_or(Number::Integer(0))
    }

    fn text(&self) -> String {
        match (self.number(), self.encoding.to_bytes()) {
            (Number::Integer(value), _) => value.to_string(),
            (Number::Real(value), b"f") => (value as f32).to_string(),
            (Number::Real(value), _) => value.to_string(),
        }
    }

    fn equals(&self, other: Option<Id>) -> bool {
        other
            .as_ref()
            .and_then(Id::payload::<Self>)
            .is_some_and(|other| match (self.number, other.number) {
                (Some(first), Some(second)) => first.compare(second).is_eq(),
                _ => (&self.encoding, &self.bytes) == (&other.encoding, &other.bytes),
            })
    }
}

class!(NSValue holds Value, define_value);
subclass!(NSNumber: NSValue, define_number);

fn define_value(class: &mut Builder<Value>) {
    class.allocatable();
    class.copies(|this: Id| this);
    class.constructor(
        "initWithBytes:objCType:",
        "valueWithBytes:objCType:",
        |bytes: In<c_void>, encoding: Box<CStr>| {
            let Some((size, _)) = encoding::layout(encoding.to_bytes()) else {
                refuse!("anymetal cannot tell the size of the type {encoding:?}");
            };
            // SAFETY: the caller passes a value of that type.
            unsafe { bytes.bytes(size) }.map(|bytes| Value {
                encoding: encoding.into(),
                bytes: bytes.into(),
                number: None,
            })
        },
    );
    class.constructor("", "valueWithPointer:", |pointer: In<c_void>| Value {
        encoding: c"^v".into(),
        bytes: pointer.0.expose_provenance().to_ne_bytes().into(),
        number: None,
    });
    class.method("objCType", |this: &Value| {
        In::<c_char>(this.encoding.as_ptr())
    });
    class.method("pointerValue", |this: &Value| -> Result<Out<c_void>> {
        let Ok(bytes) = this.bytes[..].try_into() else {
            refuse!("the value is no pointer")
        };
        Ok(Out(std::ptr::with_exposed_provenance_mut(
            usize::from_ne_bytes(bytes),
        )))
    });
    // SAFETY: the caller has room for a value of this type.
    let get = |this: &Value, buffer: Out<c_void>| unsafe { buffer.copy_from(&this.bytes) };
    class.method("getValue:", get);
    class.method(
        "getValue:size:",
        move |this: &Value, buffer: Out<c_void>, size: usize| match this.bytes.len() {
            length if length == size => get(this, buffer),
            length => refuse!("the value has {length} bytes, not {size}"),
        },
    );
    class.methods(&["isEqual:", "isEqualToValue:"], Value::equals);
    class.method("hash", |this: &Value| {
        this.bytes.iter().fold(0_usize, |hash, &byte| {
            hash.wrapping_mul(31) ^ usize::from(byte)
        })
    });
}

fn define_number(class: &mut Builder<Value>) {
    macro_rules! conversions {
        ($($type:ty, $variant:ident, $read:ident: $($name:literal)*;)*) => {$($(
            let make = |value: $type| {
                let encoding = <$type as crate::bridge::Argument>::ENCODING;
                Value::of_number(encoding, &value.to_ne_bytes(), Number::$variant(value.into()))
            };
            let initializer = concat!("initWith", $name, ":");
            class.constructor(initializer, concat!("numberWith", $name, ":"), make);
            let getter = format!("{}{}Value", $name[..1].to_lowercase(), &$name[1..]);
            class.method(&getter, |this: &Value| this.number().$read() as $type);
        )*)*};
    }
    conversions! {
        i8, Integer, integer: "Char";
        u8, Integer, integer: "UnsignedChar";
        i16, Integer, integer: "Short";
        u16, Integer, integer: "UnsignedShort";
        i32, Integer, integer: "Int";
        u32, Integer, integer: "UnsignedInt";
        i64, Integer, integer: "Long" "LongLong" "Integer";
        u64, Integer, integer: "UnsignedLong" "UnsignedLongLong" "UnsignedInteger";
        f32, Real, real: "Float";
        f64, Real, real: "Double";
    }
    class.constructor("initWithBool:", "numberWithBool:", |value: bool| {
        Value::of_number("c", &[value.into()], Number::Integer(value.into()))
    });
    class.method("boolValue", |this: &Value| this.number().real() != 0.0);
    class.methods(&["stringValue", "description"], Value::text);
    class.method("compare:", |this: &Value, other: Id<Value>| {
        this.number().compare(other.number()) as isize
    });
    class.method("isEqualToNumber:", Value::equals);
    // Equal numbers must hash alike, whatever their types.
    class.method("hash", |this: &Value| {
        (this.number().real() + 0.0).to_bits()
    });
}

pub struct Null;

class!(NSNull holds Null, define);

fn define(class: &mut Builder<Null>) {
    static NULL: Instance<Null> = Instance::immortal(&NSNull, Null);
    class.copies(|this: Id| this);
    class.class_method("null", |_: Receiver| crate::bridge::Held(NULL.id()));
    class.method("description", |_: Receiver| "<null>".to_owned());
}
