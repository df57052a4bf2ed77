//! The classes and protocols that programs can ask for by name.

use std::ffi::CStr;

use crate::foundation::{self as ns};
use crate::metal::{self as mtl};
use crate::runtime::Class;

pub static BUILT_IN: &[&[&Class]] = &[ns::CLASSES, mtl::CLASSES];

/// The protocols that are not the name of one of those classes.
pub static OTHER_PROTOCOLS: &[&CStr] = &[
    c"MTLAllocation",
    c"MTLCommandEncoder",
    c"MTLResource",
    c"NSCopying",
    c"NSFastEnumeration",
    c"NSLocking",
    c"NSMutableCopying",
];
