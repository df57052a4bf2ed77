//! `NSRange`.

use std::ops;

use crate::bridge::by_value;
use crate::report::{Result, refuse};

pub const NOT_FOUND: usize = isize::MAX as usize;

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Range {
    pub location: usize,
    pub length: usize,
}

by_value!(Range => "{_NSRange=QQ}");

impl Range {
    pub fn new(location: usize, length: usize) -> Self {
        Self { location, length }
    }

    /// Its indices, which must all be below `count`.
    pub fn within(self, count: usize) -> Result<ops::Range<usize>> {
        let Self { location, length } = self;
        match location.checked_add(length) {
            Some(end) if end <= count => Ok(location..end),
            _ => refuse!(
                "the range of {length} from index {location} is not within the {count} \
                 that there are"
            ),
        }
    }

    pub fn indices(self) -> ops::RangeFrom<usize> {
        self.location..
    }
}
