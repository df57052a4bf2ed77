//! The part of Foundation that compute programs use. A mutable class has the payload of its
//! immutable superclass, and only adds the methods that change it.

mod array;
mod bundle;
mod character_set;
mod data;
mod date;
mod dictionary;
mod enumeration;
mod error;
mod exception;
mod file_manager;
mod format;
mod functions;
mod lock;
mod object;
mod path;
mod process_info;
mod range;
mod scanner;
mod set;
mod string;
mod text;
mod url;
mod value;

use crate::runtime::Class;

pub use array::Array;
pub use bundle::Bundle;
pub use dictionary::Dictionary;
pub use error::{Error, ErrorOut};
pub use object::{NSObject, Zone};
pub use range::Range;
pub(crate) use text::constant_strings;
pub use text::{ConstantString, Text};
pub use url::Url;

pub static CLASSES: &[&Class] = &[
    &array::NSArray,
    &array::NSMutableArray,
    &bundle::NSBundle,
    &character_set::NSCharacterSet,
    &data::NSData,
    &data::NSMutableData,
    &date::NSDate,
    &date::NSThread,
    &dictionary::NSDictionary,
    &dictionary::NSMutableDictionary,
    &enumeration::NSEnumerator,
    &error::NSError,
    &exception::NSException,
    &file_manager::NSFileManager,
    &lock::NSCondition,
    &lock::NSLock,
    &lock::NSRecursiveLock,
    &object::NSAutoreleasePool,
    &object::NSObject,
    &process_info::NSProcessInfo,
    &scanner::NSScanner,
    &set::NSMutableSet,
    &set::NSSet,
    &string::NSMutableString,
    &string::NSString,
    &url::NSURL,
    &value::NSNull,
    &value::NSNumber,
    &value::NSValue,
];
