//! A kernel that is compiled just in time: each variant, when a dispatch first needs it.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anymetal_codegen::{Facts, Fault, Variant};
use anymetal_compiler::{self as compiler, Function, Target};
use anymetal_process::trace;

use super::{Library, StrayWrite, pipeline_info, trap_error, usage, variant};
use crate::{Bounds, Dispatch, PipelineInfo, Result, Usage};

/// A back end's part in compiling: it names the target, and loads the code onto its device.
pub(crate) trait Loader: Send + Sync + 'static {
    type Target: Target;
    /// Code that is ready to run.
    type Loaded: Send + Sync;

    fn target(&self) -> &Self::Target;

    fn load(&self, code: <Self::Target as Target>::Code) -> Result<Self::Loaded>;
}

/// A library whose kernels are [`Kernel<L>`].
pub(crate) fn library<L: Loader>(
    loader: Arc<L>,
    library: compiler::Library,
    bounds: Bounds,
) -> Box<dyn crate::Library> {
    Library::open(library, move |function| {
        let kernel = Kernel::new(Arc::clone(&loader), function, bounds)?;
        Ok(Arc::new(kernel))
    })
}

/// A kernel with its variants. A dispatch's arguments are its IR's bindings, in the same order.
pub(crate) struct Kernel<L: Loader> {
    loader: Arc<L>,
    kernel: compiler::Kernel,
    bounds: Bounds,
    has_warned: AtomicBool,
    info: PipelineInfo,
    /// Append-only, so that a launch finds its code without a lock.
    variants: boxcar::Vec<(Variant, L::Loaded)>,
}

impl<L: Loader> Kernel<L> {
    fn new(loader: Arc<L>, function: Function, bounds: Bounds) -> Result<Self> {
        let name = function.signature().name.clone();
        let prepare = || compiler::Kernel::new(function);
        let kernel = trace::span("compile", || format!("prepare {name}"), prepare)?;
        let facts = kernel.facts();
        Ok(Self {
            info: pipeline_info(
                kernel.function().signature(),
                kernel.parameters().to_vec(),
                facts.written.clone(),
                facts.uses_threadgroup,
                facts.threadgroup_bytes,
            ),
            loader,
            kernel,
            bounds,
            has_warned: AtomicBool::new(false),
            variants: boxcar::Vec::new(),
        })
    }

    /// What its code does.
    pub fn facts(&self) -> &Facts {
        self.kernel.facts()
    }

    /// Whether the user wants to know of its faults.
    pub fn reports_faults(&self) -> bool {
        matches!(self.bounds, Bounds::Raise | Bounds::Warn)
    }

    /// The code that is right for `dispatch`.
    pub fn code(&self, dispatch: &Dispatch) -> Result<&L::Loaded> {
        let best = variant::best_case(dispatch.group_size, self.bounds, L::Target::MAX_ALIGNMENT);
        let variant = variant::for_dispatch(best, &self.info, self.facts(), dispatch);
        self.code_of(&variant)
    }

    /// The error for the fault that a dispatch recorded, if there is one and the user wants to
    /// know.
    pub fn check_fault(&self, fault: &Fault) -> Result<()> {
        if fault.claimed == 0 || !self.reports_faults() {
            return Ok(());
        }
        if let Some(message) = self.facts().trap(fault) {
            return Err(trap_error(&self.info.name, message));
        }
        let object = self.facts().objects.get(fault.object as usize);
        let write = StrayWrite {
            object: object.map(String::as_str),
            offset: fault.offset,
            size: fault.size,
            position: None,
        };
        let error = write.into_error(&self.info.name);
        if self.bounds == Bounds::Raise {
            return Err(error);
        }
        if !self.has_warned.swap(true, Ordering::Relaxed) {
            _ = io::stderr().write_all(format!("anymetal: warning: {error}\n").as_bytes());
        }
        Ok(())
    }

    fn typical_variant(&self, group_size: [u32; 3], alignment: u8) -> Variant {
        let best = variant::best_case(group_size, self.bounds, alignment);
        variant::typical(best, &self.info)
    }

    fn code_of(&self, variant: &Variant) -> Result<&L::Loaded> {
        match self.find(variant) {
            Some(code) => Ok(code),
            None => {
                let name = || format!("generate {}", self.info.name);
                trace::span("compile", name, || self.generate(variant))
            }
        }
    }

    fn find(&self, variant: &Variant) -> Option<&L::Loaded> {
        let mut loaded = self.variants.iter();
        loaded.find_map(|(_, (each, code))| (each == variant).then_some(code))
    }

    #[cold]
    fn generate(&self, variant: &Variant) -> Result<&L::Loaded> {
        let code = self.kernel.code(self.loader.target(), variant)?;
        let loaded = self.loader.load(code)?;
        // Another thread may have added this variant meanwhile. Should two add it at once, the
        // second copy merely goes unused from then on.
        Ok(self.find(variant).unwrap_or_else(|| {
            let index = self.variants.push((variant.clone(), loaded));
            &self.variants[index].1
        }))
    }
}

impl<L: Loader> crate::Kernel for Kernel<L> {
    fn info(&self) -> &PipelineInfo {
        &self.info
    }

    fn may_loop(&self) -> bool {
        self.facts().has_loops
    }

    fn usage(&self) -> Option<Usage<'_>> {
        Some(usage(self.facts()))
    }

    fn prepare(&self, dispatch: &Dispatch) -> Result<()> {
        self.code(dispatch).map(drop)
    }

    fn prepare_typical(&self, group_size: [u32; 3]) -> Result<()> {
        let variant = self.typical_variant(group_size, L::Target::MAX_ALIGNMENT);
        self.code_of(&variant).map(drop)
    }

    fn inspect_typical(
        &self,
        group_size: [u32; 3],
        form: &str,
        has_lines: bool,
        is_shown: &dyn Fn(&str) -> bool,
    ) -> Result<crate::Inspection> {
        let variant = self.typical_variant(group_size, Variant::MAX_ALIGNMENT);
        Ok(self.kernel.inspect(&variant, form, has_lines, is_shown)?)
    }
}
