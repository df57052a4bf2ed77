//! Loads a kernel's PTX onto the GPU.

use std::ffi::{CStr, CString, c_void};
use std::ptr;
use std::sync::Once;

use anymetal_codegen::ptx::{self, Parameters, Target};
use anymetal_process::exit;
use cudarc::driver::result::{function, module};
use cudarc::driver::sys::CUfunction_attribute::{
    CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, CU_FUNC_ATTRIBUTE_NUM_REGS,
};
use cudarc::driver::sys::{self, CUjit_option};

use super::context::{Context, Current, Handle};
use crate::{Error, Result, compiled};

/// Spilling more registers costs more than the threads gain that it makes room for.
const MAX_SPILLED_BYTES: u32 = 16;

pub(super) type Kernel = compiled::Kernel<Loader>;

/// Loads code onto one GPU.
pub(super) struct Loader {
    pub device: sys::CUdevice,
    pub target: Target,
}

/// One variant of a kernel, on the GPU.
pub(super) struct Code {
    pub module: Module,
    pub parameters: Parameters,
    /// Whether the code itself waits for the previous kernel, as programmatic dependent launch
    /// requires.
    pub starts_early: bool,
}

/// PTX with one entry point, assembled.
pub(super) struct Module {
    pub function: Handle<sys::CUfunction>,
    context: &'static Context,
    handle: Handle<sys::CUmodule>,
}

impl compiled::Loader for Loader {
    type Target = Target;
    type Loaded = Code;

    fn target(&self) -> &Target {
        &self.target
    }

    fn load(&self, code: ptx::Code) -> Result<Code> {
        let current = Context::of(self.device)?.enter()?;
        let mut module = Module::load(&current, &code.ptx, ptx::ENTRY_SYMBOL)?;
        if let Some(ptx) = code.for_more_threads(module.attribute(CU_FUNC_ATTRIBUTE_NUM_REGS)?) {
            let leaner = Module::load(&current, &ptx, ptx::ENTRY_SYMBOL)?;
            let local_bytes = |it: &Module| it.attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
            if local_bytes(&leaner)? <= local_bytes(&module)? + MAX_SPILLED_BYTES {
                module = leaner;
            }
        }
        Ok(Code {
            module,
            parameters: code.parameters,
            starts_early: self.target.starts_early(),
        })
    }
}

fn c_string(text: impl Into<Vec<u8>>) -> Result<CString> {
    CString::new(text).map_err(|error| Error::Device(format!("the PTX is damaged: {error}")))
}

impl Module {
    pub fn load(current: &Current, ptx: &str, entry: &str) -> Result<Self> {
        let (ptx, entry) = (c_string(ptx)?, c_string(entry)?);
        let mut log = [0_u8; 2048];
        let mut options = [
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
        ];
        let mut values: [*mut c_void; 2] = [
            log.as_mut_ptr().cast(),
            ptr::without_provenance_mut(log.len() - 1),
        ];
        let mut handle = ptr::null_mut();
        // SAFETY: the text ends in a zero, and each option has the value that it takes.
        let status = unsafe {
            sys::cuModuleLoadDataEx(
                &raw mut handle,
                ptx.as_ptr().cast(),
                2,
                options.as_mut_ptr(),
                values.as_mut_ptr(),
            )
        };
        // The driver loads its assembler, which has exit handlers too, when it first needs it.
        static AFTER_ASSEMBLER: Once = Once::new();
        AFTER_ASSEMBLER.call_once(exit::register_handler);
        status.result().map_err(|error| {
            let log = CStr::from_bytes_until_nul(&log)
                .unwrap_or_default()
                .to_string_lossy();
            Error::Device(
                format!("{}\n{log}", Error::from(error))
                    .trim_end()
                    .to_owned(),
            )
        })?;
        let mut module = Self {
            function: Handle(ptr::null_mut()),
            context: current.context,
            handle: Handle(handle),
        };
        // SAFETY: the module is live.
        module.function.0 = unsafe { module::get_function(handle, entry) }?;
        Ok(module)
    }

    fn attribute(&self, attribute: sys::CUfunction_attribute) -> Result<u32> {
        // SAFETY: the module is live.
        let value = unsafe { function::get_function_attribute(self.function.0, attribute) }?;
        Ok(value.unsigned_abs())
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: batches keep their kernels alive, so none is running this.
        let unload = |_: &_| unsafe { module::unload(self.handle.0) };
        self.context.release(unload);
    }
}
