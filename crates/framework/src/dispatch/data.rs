//! `dispatch_data_t`, in which programs pass a library's bytes.

use std::ffi::c_void;
use std::ptr;

use super::{Queue, argument};
use crate::bridge::{Block, Builder, Id, In, Out, class};
use crate::report;
use crate::runtime::Object;
use crate::runtime::blocks::Literal;

/// It always has a copy, so the program's own bytes are given back when it is deallocated.
pub struct Data {
    pub bytes: Vec<u8>,
    destructor: Option<(Id<Queue>, Block)>,
}

class!(OS_dispatch_data holds Data, |_: &mut Builder<Data>| ());

extern "C" fn never_called() {}

/// Only its address matters.
static FREE: Literal = Literal::global(never_called);

#[unsafe(no_mangle)]
static _dispatch_data_destructor_free: &Literal = &FREE;

impl Drop for Data {
    fn drop(&mut self) {
        if let Some((queue, destructor)) = self.destructor.take() {
            Queue::submit(&queue, move || destructor.call());
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dispatch_data_create(
    start: *mut c_void,
    size: usize,
    queue: *mut Object,
    destructor: *mut Object,
) -> Id<Data> {
    // SAFETY: by the caller's promise there are that many bytes, which it has given to us if the
    // destructor is `free`, and the others are nil or what they should be.
    unsafe {
        let bytes = report::or_fatal("dispatch_data_create", In(start).bytes(size)).to_vec();
        if ptr::addr_eq(destructor, &FREE) {
            libc::free(start);
            return Id::new(Data {
                bytes,
                destructor: None,
            });
        }
        let queue = argument::<Option<_>>(queue).unwrap_or_else(Queue::global);
        let destructor = argument::<Option<Block>>(destructor).map(|block| (queue, block));
        Id::new(Data { bytes, destructor })
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dispatch_data_create_map(
    data: *mut Object,
    start: *mut *const u8,
    size: *mut usize,
) -> Id<Data> {
    // SAFETY: the argument keeps the caller's promise.
    let data: Id<Data> = unsafe { argument(data) };
    Out(start).set(|| data.bytes.as_ptr());
    Out(size).set(|| data.bytes.len());
    data
}

#[unsafe(no_mangle)]
unsafe extern "C" fn dispatch_data_get_size(data: *mut Object) -> usize {
    // SAFETY: the argument keeps the caller's promise.
    unsafe { argument::<Id<Data>>(data) }.bytes.len()
}
