//! What code with `@try` links to. Throwing an object ends the process, so nothing is ever caught,
//! but a C++ exception passes through and runs its clean-ups.

use std::ffi::{c_int, c_void};
use std::sync::LazyLock;

use super::Object;
use crate::bridge::Id;
use crate::report;

type Personality = unsafe extern "C" fn(c_int, c_int, u64, *mut c_void, *mut c_void) -> c_int;

/// The start of a `std::type_info`'s virtual table. Each function answers false, so that a C++
/// exception matches no `@catch`.
#[unsafe(no_mangle)]
static objc_ehtype_vtable: [extern "C" fn() -> bool; 10] = [never; 10];

extern "C" fn never() -> bool {
    false
}

#[repr(C)]
struct TypeInfo(&'static extern "C" fn() -> bool, &'static [u8; 3], usize);

#[unsafe(no_mangle)]
static OBJC_EHTYPE_id: TypeInfo = TypeInfo(&objc_ehtype_vtable[2], b"id\0", 0);

/// A function of the C++ library, which is loaded whenever there can be an exception.
fn cxx_function(name: &std::ffi::CStr) -> usize {
    // SAFETY: the name is a C string.
    unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }.expose_provenance()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __objc_personality_v0(
    version: c_int,
    actions: c_int,
    class: u64,
    exception: *mut c_void,
    context: *mut c_void,
) -> c_int {
    const CONTINUE_UNWINDING: c_int = 8;
    static CXX: LazyLock<usize> = LazyLock::new(|| cxx_function(c"__gxx_personality_v0"));
    // SAFETY: it is null or a personality, whose contract is the same.
    unsafe {
        let personality = std::mem::transmute::<usize, Option<Personality>>(*CXX);
        personality.map_or(CONTINUE_UNWINDING, |it| {
            it(version, actions, class, exception, context)
        })
    }
}

/// `@finally` and `@catch (...)` catch a C++ exception too, so these go to the C++ library.
macro_rules! forward_to_cxx {
    ($($name:ident => $cxx:literal),*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C-unwind" fn $name(exception: *mut c_void) -> *mut c_void {
            type Function = unsafe extern "C-unwind" fn(*mut c_void) -> *mut c_void;
            // SAFETY: it is null or that function. One without an argument or a result ignores
            // ours.
            unsafe {
                let function = std::mem::transmute::<usize, Option<Function>>(cxx_function($cxx));
                function.unwrap_or_else(|| objc_terminate())(exception)
            }
        }
    )*};
}

forward_to_cxx!(
    objc_begin_catch => c"__cxa_begin_catch",
    objc_end_catch => c"__cxa_end_catch",
    objc_exception_rethrow => c"__cxa_rethrow"
);

#[unsafe(no_mangle)]
extern "C" fn objc_terminate() -> ! {
    report::fatal("an exception was thrown while another was being handled")
}

#[unsafe(no_mangle)]
extern "C" fn objc_exception_throw(exception: Option<&Object>) -> ! {
    let reason =
        exception.map_or_else(String::new, |exception| Id::retain(exception).description());
    report::fatal(format_args!(
        "an exception was raised, and none can be caught here: {reason}"
    ))
}
