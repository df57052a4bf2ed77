//! Kernels, and the simple launch.

use std::ffi::c_char;
use std::sync::OnceLock;

use anymetal::{Kernel, Launch};

use crate::arena::WithArena;
use crate::convert::{items, required, text};
use crate::error::{Result, am_status, call, call_with_output, create, create_if_wanted, release};
use crate::grid::am_grid;
use crate::library::am_library;
use crate::reflection::{am_kernel_info, describe_kernel};
use crate::submission::am_submission;
use crate::value::am_value;

/// A kernel, with a choice of function constants.
pub struct am_kernel {
    pub(crate) inner: Kernel,
    info: WithArena<am_kernel_info>,
    limits: OnceLock<am_kernel_limits>,
}

/// What a kernel's code allows.
#[repr(C)]
pub struct am_kernel_limits {
    max_threads_per_group: u32,
    /// The number of threads in a SIMD-group.
    execution_width: u32,
    /// The bytes that it declares itself.
    static_threadgroup_memory: usize,
}

/// Finds a kernel, and sets `constant_count` function constants, each named or indexed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn am_kernel_create(
    library: Option<&am_library>,
    name: *const c_char,
    constants: *const am_value,
    constant_count: usize,
    kernel: Option<&mut *mut am_kernel>,
) -> am_status {
    create(kernel, || {
        let library = &required(library, "library")?.inner;
        // SAFETY: the caller passes a C string and that many valid values.
        let (name, constants) = unsafe {
            let constants = items(constants, constant_count, "constants")?.iter();
            let constants: Result<Vec<_>> = constants.map(|value| value.constant()).collect();
            (text(name, "name")?, constants?)
        };
        let inner = library.kernel_with(name, constants)?;
        Ok(am_kernel {
            info: describe_kernel(&inner),
            limits: OnceLock::new(),
            inner,
        })
    })
}

/// Describes a kernel, for as long as this handle lives. No constant needs to be set.
#[unsafe(no_mangle)]
pub extern "C" fn am_kernel_get_info(
    kernel: Option<&am_kernel>,
    info: Option<&mut *const am_kernel_info>,
) -> am_status {
    call_with_output(info, || Ok(required(kernel, "kernel")?.info.pointer))
}

/// Gives a kernel's limits, for as long as this handle lives. Its required constants must be set.
#[unsafe(no_mangle)]
pub extern "C" fn am_kernel_get_limits(
    kernel: Option<&am_kernel>,
    limits: Option<&mut *const am_kernel_limits>,
) -> am_status {
    call_with_output(limits, || {
        let kernel = required(kernel, "kernel")?;
        let found = am_kernel_limits {
            max_threads_per_group: kernel.inner.max_threads_per_group()?,
            execution_width: kernel.inner.execution_width()?,
            static_threadgroup_memory: kernel.inner.static_threadgroup_memory()?,
        };
        Ok(kernel.limits.get_or_init(|| found))
    })
}

/// Runs a kernel, and returns when its results are visible. Arguments without a name go in the
/// order of its parameters, skipping those that are switched off.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn am_kernel_run(
    kernel: Option<&am_kernel>,
    grid: am_grid,
    arguments: *const am_value,
    argument_count: usize,
) -> am_status {
    // SAFETY: the caller passes that many valid values.
    call(|| Ok(unsafe { launch(kernel, grid, arguments, argument_count)? }.run()?))
}

/// As am_kernel_run, without waiting. Leave arrays among the arguments valid and alone until the
/// work is done. `submission` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn am_kernel_submit(
    kernel: Option<&am_kernel>,
    grid: am_grid,
    arguments: *const am_value,
    argument_count: usize,
    submission: Option<&mut *mut am_submission>,
) -> am_status {
    create_if_wanted(submission, || {
        // SAFETY: the caller passes that many values, whose arrays outlive the work.
        let mut launch = unsafe { launch(kernel, grid, arguments, argument_count)? };
        Ok(am_submission::new(launch.submit()?))
    })
}

/// Checks a launch and generates its code, without running it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn am_kernel_prepare(
    kernel: Option<&am_kernel>,
    grid: am_grid,
    arguments: *const am_value,
    argument_count: usize,
) -> am_status {
    // SAFETY: the caller passes that many valid values.
    call(|| Ok(unsafe { launch(kernel, grid, arguments, argument_count)? }.prepare()?))
}

/// Releases a kernel.
#[unsafe(no_mangle)]
pub extern "C" fn am_kernel_release(kernel: Option<Box<am_kernel>>) {
    release(kernel);
}

/// # Safety
///
/// `arguments` points to `count` valid values, whose arrays stay valid for `'a`.
unsafe fn launch<'a>(
    kernel: Option<&am_kernel>,
    grid: am_grid,
    arguments: *const am_value,
    count: usize,
) -> Result<Launch<'a>> {
    let mut launch = required(kernel, "kernel")?.inner.launch(grid.resolve()?);
    // SAFETY: the caller upholds the same contract.
    unsafe {
        for value in items(arguments, count, "arguments")? {
            match (value.timeout()?, value.name()?) {
                (Some(timeout), _) => launch.timeout(timeout),
                (None, Some(name)) => launch.named(name, value.argument()?),
                (None, None) => launch.arg(value.argument()?),
            };
        }
    }
    Ok(launch)
}
