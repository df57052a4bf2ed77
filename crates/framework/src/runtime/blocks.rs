//! Copying blocks and their `__block` variables to the heap, as clang's "Block Implementation
//! Specification" lays them out.

use std::ffi::{CStr, c_char, c_int};
use std::ptr;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

use super::lifetime::{objc_release, objc_retain};
use super::{Imp, Object};
use crate::bridge::{Builder, Receiver, class_static};
use crate::foundation::NSObject;
use crate::report;

// A block's or a variable's flags. The bits below these count references, in steps of two.
const COUNT: u32 = 0xFFFE;
const IS_ON_HEAP: u32 = 1 << 24;
const HAS_HELPERS: u32 = 1 << 25;
const IS_GLOBAL: u32 = 1 << 28;
const HAS_SIGNATURE: u32 = 1 << 30;

// What a helper says that it is copying.
const CAPTURED_OBJECT: c_int = 3;
const CAPTURED_BLOCK: c_int = 7;
const CAPTURED_VARIABLE: c_int = 8;
const IS_WEAK: c_int = 16;

#[repr(C)]
pub struct Literal {
    object: Object,
    flags: AtomicU32,
    reserved: u32,
    pub invoke: Imp,
    descriptor: *const Descriptor,
}

/// Without helpers, the signature is in their place.
#[repr(C)]
struct Descriptor {
    reserved: usize,
    size: usize,
    copy: unsafe extern "C" fn(*mut Literal, *const Literal),
    dispose: unsafe extern "C" fn(*mut Literal),
}

/// A `__block` variable. Its helpers are there only if its flags say so.
#[repr(C)]
struct Variable {
    isa: usize,
    current: *mut Variable,
    flags: AtomicU32,
    size: u32,
    keep: unsafe extern "C" fn(*mut Variable, *mut Variable),
    destroy: unsafe extern "C" fn(*mut Variable),
}

class_static!(StackBlock as "_NSConcreteStackBlock": Some(&NSObject), define);
class_static!(HeapBlock as "_NSConcreteMallocBlock": Some(&NSObject), define);
class_static!(GlobalBlock as "_NSConcreteGlobalBlock": Some(&NSObject), define);

fn define(class: &mut Builder<()>) {
    // SAFETY: the receiver is a block, and for `release` the caller's to give up.
    let copy = |this: Receiver| Receiver(unsafe { _Block_copy(this.0.cast()) }.cast());
    class.method("copy", copy);
    class.method(
        "copyWithZone:",
        move |this: Receiver, _: crate::foundation::Zone| copy(this),
    );
    class.method("retain", move |this: Receiver| {
        if ptr::eq(this.class(), &HeapBlock) {
            copy(this)
        } else {
            this
        }
    });
    // SAFETY: as above.
    class.method("release", |this: Receiver| unsafe {
        _Block_release(this.0.cast())
    });
    class.method("autorelease", |this: Receiver| {
        match ptr::eq(this.class(), &HeapBlock) {
            // SAFETY: as above.
            true => Receiver(unsafe { super::pool::autorelease(this.0) }),
            false => this,
        }
    });
}

impl Literal {
    pub fn is_block(object: &Object) -> bool {
        [&StackBlock, &HeapBlock, &GlobalBlock]
            .iter()
            .any(|&class| ptr::eq(class, object.class()))
    }

    /// A block that captures nothing.
    pub const fn global(invoke: Imp) -> Self {
        Self {
            object: Object::new(&GlobalBlock),
            flags: AtomicU32::new(IS_GLOBAL),
            reserved: 0,
            invoke,
            descriptor: ptr::null(),
        }
    }

    /// The encoding of its result, itself and its arguments, if its compiler gave one.
    pub fn signature(&self) -> Option<&CStr> {
        let flags = self.flags.load(Relaxed);
        let position = if flags & HAS_HELPERS == 0 { 2 } else { 4 };
        // SAFETY: the flags say that the descriptor has this word, which is null or a C string.
        (flags & HAS_SIGNATURE != 0).then(|| unsafe {
            let text = *self.descriptor.cast::<*const c_char>().add(position);
            text.as_ref().map(|text| CStr::from_ptr(text))
        })?
    }
}

// SAFETY: only the flags change, and they are atomic.
unsafe impl Sync for Literal {}

/// A count that reaches its limit stays there, and the block leaks.
fn retain(flags: &AtomicU32) {
    _ = flags.fetch_update(Relaxed, Relaxed, |flags| {
        (flags & COUNT != COUNT).then(|| flags + 2)
    });
}

/// Tells whether that was the last reference to something on the heap.
fn release(flags: &AtomicU32) -> bool {
    let less = |flags: u32| (flags & IS_ON_HEAP != 0 && flags & COUNT != COUNT).then(|| flags - 2);
    flags
        .fetch_update(AcqRel, Relaxed, less)
        .is_ok_and(|old| old & COUNT == 2)
}

/// # Safety
///
/// `source` has `size` bytes.
unsafe fn heap_copy<T>(source: *const T, size: usize) -> *mut T {
    // SAFETY: by this function's contract, and the new block is as long.
    unsafe {
        let copy = libc::malloc(size);
        if copy.is_null() {
            report::fatal("out of memory");
        }
        libc::memcpy(copy, source.cast(), size).cast()
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn _Block_copy(block: *mut Literal) -> *mut Literal {
    // SAFETY: by the caller's promise it is null or a block, whose descriptor has what its flags
    // say.
    unsafe {
        let flags = block
            .as_ref()
            .map_or(IS_GLOBAL, |block| block.flags.load(Relaxed));
        if flags & IS_ON_HEAP != 0 {
            retain(&(*block).flags);
        }
        if flags & (IS_ON_HEAP | IS_GLOBAL) != 0 {
            return block;
        }
        let copy = heap_copy(block, (*(*block).descriptor).size);
        (*copy).object = Object::new(&HeapBlock);
        (*copy).flags = AtomicU32::new(flags & !COUNT | IS_ON_HEAP | 2);
        if flags & HAS_HELPERS != 0 {
            ((*(*block).descriptor).copy)(copy, block);
        }
        copy
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn objc_retainBlock(block: *mut Literal) -> *mut Literal {
    // SAFETY: the contract is the same.
    unsafe { _Block_copy(block) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn _Block_release(block: *mut Literal) {
    // SAFETY: by the caller's promise it is null or its own to release, and then we have the last.
    unsafe {
        if block.as_ref().is_some_and(|block| release(&block.flags)) {
            super::side_table::clear(&(*block).object);
            if (*block).flags.load(Relaxed) & HAS_HELPERS != 0 {
                ((*(*block).descriptor).dispose)(block);
            }
            libc::free(block.cast());
        }
    }
}

/// # Safety
///
/// It is a live `__block` variable.
unsafe fn share(variable: *mut Variable) -> *mut Variable {
    // SAFETY: by this function's contract. It has the helpers that its flags say.
    unsafe {
        let current = (*variable).current;
        let flags = (*current).flags.load(Relaxed);
        if flags & IS_ON_HEAP != 0 {
            retain(&(*current).flags);
            return current;
        }
        let copy = heap_copy(current, (*current).size as usize);
        // One reference is the block's, and one is the function's that declared the variable.
        (*copy).flags = AtomicU32::new(flags | IS_ON_HEAP | 4);
        ((*copy).current, (*current).current) = (copy, copy);
        if flags & HAS_HELPERS != 0 {
            ((*current).keep)(copy, current);
        }
        copy
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _Block_object_assign(
    destination: *mut *mut Object,
    value: *mut Object,
    kind: c_int,
) {
    // SAFETY: clang's helper passes a value of the kind that it says.
    unsafe {
        *destination = match kind & !IS_WEAK {
            CAPTURED_OBJECT => objc_retain(value),
            CAPTURED_BLOCK => _Block_copy(value.cast()).cast(),
            CAPTURED_VARIABLE => share(value.cast()).cast(),
            // Without ARC, a `__block` variable does not own its object.
            _ => value,
        }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn _Block_object_dispose(value: *mut Object, kind: c_int) {
    // SAFETY: clang's helper passes a value of the kind that it says, and gives up a reference.
    unsafe {
        match kind & !IS_WEAK {
            CAPTURED_OBJECT => objc_release(value),
            CAPTURED_BLOCK => _Block_release(value.cast()),
            CAPTURED_VARIABLE => {
                let variable = (*value.cast::<Variable>()).current;
                if release(&(*variable).flags) {
                    if (*variable).flags.load(Relaxed) & HAS_HELPERS != 0 {
                        ((*variable).destroy)(variable);
                    }
                    libc::free(variable.cast());
                }
            }
            _ => {}
        }
    }
}
