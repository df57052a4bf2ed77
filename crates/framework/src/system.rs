//! The calls of macOS's kernel that Metal programs make: pages, clocks and facts.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::time::Duration;
use std::{ptr, thread};

use crate::settings;

const KERN_SUCCESS: c_int = 0;
const KERN_NO_SPACE: c_int = 3;
const KERN_INVALID_ARGUMENT: c_int = 4;
const VM_FLAGS_ANYWHERE: c_int = 1;

#[unsafe(no_mangle)]
static mach_task_self_: u32 = 1;

/// The time on the clock of `mach_absolute_time`.
pub fn uptime() -> Duration {
    let mut now = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the pointer is to a live `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut now) };
    Duration::new(now.tv_sec as u64, now.tv_nsec as u32)
}

pub fn page_size() -> usize {
    // SAFETY: it has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

pub fn physical_memory() -> u64 {
    // SAFETY: it has no preconditions.
    unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) as u64 * page_size() as u64 }
}

pub fn processors() -> usize {
    thread::available_parallelism().map_or(1, usize::from)
}

pub fn is_main_thread() -> bool {
    // SAFETY: neither has preconditions.
    unsafe { libc::syscall(libc::SYS_gettid) == libc::getpid().into() }
}

/// The path of the program or shared library that contains `address`.
pub fn image_of(address: *const c_void) -> Option<std::path::PathBuf> {
    use std::os::unix::ffi::OsStrExt;
    // SAFETY: all zeros are a valid `Dl_info`, which `dladdr` fills with a string that stays valid.
    let name = unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_found = libc::dladdr(address, &mut info) != 0 && !info.dli_fname.is_null();
        CStr::from_ptr(is_found.then_some(info.dli_fname)?)
    };
    std::fs::canonicalize(std::ffi::OsStr::from_bytes(name.to_bytes())).ok()
}

#[unsafe(no_mangle)]
extern "C" fn mach_absolute_time() -> u64 {
    uptime().as_nanos() as u64
}

#[unsafe(no_mangle)]
extern "C" fn mach_timebase_info(ratio: &mut [u32; 2]) -> c_int {
    *ratio = [1, 1];
    KERN_SUCCESS
}

#[unsafe(no_mangle)]
extern "C" fn CACurrentMediaTime() -> f64 {
    uptime().as_secs_f64()
}

#[unsafe(no_mangle)]
extern "C" fn vm_allocate(_: u32, address: &mut *mut c_void, size: usize, flags: c_int) -> c_int {
    if flags & VM_FLAGS_ANYWHERE == 0 {
        return KERN_INVALID_ARGUMENT;
    }
    *address = ptr::null_mut();
    if size > 0 {
        let (access, kind) = (
            libc::PROT_READ | libc::PROT_WRITE,
            libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
        );
        // SAFETY: a new anonymous mapping disturbs nothing.
        match unsafe { libc::mmap(ptr::null_mut(), size, access, kind, -1, 0) } {
            libc::MAP_FAILED => return KERN_NO_SPACE,
            start => *address = start,
        }
    }
    KERN_SUCCESS
}

#[unsafe(no_mangle)]
unsafe extern "C" fn vm_deallocate(_: u32, address: *mut c_void, size: usize) -> c_int {
    // SAFETY: by the caller's promise, the pages are its own and unused.
    if size > 0 && unsafe { libc::munmap(address, size) } != 0 {
        return KERN_INVALID_ARGUMENT;
    }
    KERN_SUCCESS
}

fn system_value(name: &[u8]) -> Option<Vec<u8>> {
    let macos = settings::macos();
    // Darwin counts on by one where macOS went from 15 to 26.
    let darwin = macos.min(16) + 9;
    Some(match name {
        b"hw.memsize" => physical_memory().to_ne_bytes().into(),
        b"hw.pagesize" => page_size().to_ne_bytes().into(),
        b"hw.ncpu" | b"hw.activecpu" | b"hw.logicalcpu" | b"hw.physicalcpu" => {
            (processors() as u32).to_ne_bytes().into()
        }
        b"kern.osproductversion" => format!("{macos}.0\0").into(),
        b"kern.osrelease" => format!("{darwin}.0.0\0").into(),
        _ => return None,
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sysctlbyname(
    name: *const c_char,
    value: *mut u8,
    length: &mut usize,
    new_value: *const c_void,
    _: usize,
) -> c_int {
    // SAFETY: by the caller's promise, the name is a C string.
    let error = match system_value(unsafe { CStr::from_ptr(name) }.to_bytes()) {
        None => libc::ENOENT,
        Some(_) if !new_value.is_null() => libc::EPERM,
        Some(bytes) if !value.is_null() && *length < bytes.len() => libc::ENOMEM,
        Some(bytes) => {
            if !value.is_null() {
                // SAFETY: by the caller's promise, `value` has `length` bytes.
                unsafe { value.copy_from(bytes.as_ptr(), bytes.len()) };
            }
            *length = bytes.len();
            return 0;
        }
    };
    // SAFETY: it is this thread's own `errno`.
    unsafe { *libc::__errno_location() = error };
    -1
}
