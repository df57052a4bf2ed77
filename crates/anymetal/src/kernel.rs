//! Kernels: their reflection, and the back end's form of them, built on first use.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anymetal_hal as hal;
use anymetal_reflect::{ConstantValues, FunctionConstant, Parameter, Signature, Specialization};

use crate::error::refuse;
use crate::{Device, Error, Grid, Launch, Result, grid, suggest};

/// A kernel of a [`Library`](crate::Library), with a choice of function constants.
#[derive(Clone)]
pub struct Kernel(Arc<Inner>);

struct Inner {
    device: Device,
    library: Arc<dyn hal::Library>,
    signature: Arc<Signature>,
    constants: ConstantValues,
    pipeline: OnceLock<Pipeline>,
}

/// A kernel that is ready to be dispatched.
pub(crate) struct Pipeline {
    pub(crate) device: Device,
    pub(crate) backend: Arc<dyn hal::Kernel>,
    pub(crate) signature: Arc<Signature>,
    /// For each parameter, what the address bound to it must be a multiple of.
    alignments: Vec<usize>,
    library: Arc<dyn hal::Library>,
    constants: ConstantValues,
    specialized: Mutex<HashMap<Specialization, Arc<dyn hal::Kernel>>>,
}

/// One parameter of a [`Pipeline`].
#[derive(Clone, Copy)]
pub(crate) struct Slot<'a> {
    pub(crate) pipeline: &'a Pipeline,
    pub(crate) parameter: &'a Parameter,
    pub(crate) alignment: usize,
    position: usize,
    /// Whether the code may really write through it, whatever its type says.
    pub(crate) is_written: bool,
    /// What messages call the argument that is being bound to it.
    pub(crate) given: Option<&'a dyn fmt::Display>,
}

impl Kernel {
    pub(crate) fn new(
        device: &Device,
        library: &Arc<dyn hal::Library>,
        signature: &Arc<Signature>,
        constants: ConstantValues,
    ) -> Self {
        Self(Arc::new(Inner {
            device: device.clone(),
            library: Arc::clone(library),
            signature: Arc::clone(signature),
            constants,
            pipeline: OnceLock::new(),
        }))
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.0.signature.name
    }

    /// The device that it runs on.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// Its parameters in the order of positional arguments, with any that function constants switch
    /// off.
    pub fn parameters(&self) -> &[Parameter] {
        &self.0.signature.parameters
    }

    /// The function constants that it uses.
    pub fn constants(&self) -> &[FunctionConstant] {
        &self.0.signature.constants
    }

    /// Its largest threadgroup.
    pub fn max_threads_per_group(&self) -> Result<u32> {
        Ok(self.pipeline()?.info().max_threads_per_group)
    }

    /// The number of threads in its SIMD-groups.
    pub fn execution_width(&self) -> Result<u32> {
        Ok(self.pipeline()?.info().execution_width)
    }

    /// The bytes of threadgroup memory that it declares itself.
    pub fn static_threadgroup_memory(&self) -> Result<usize> {
        Ok(self.pipeline()?.info().static_threadgroup_memory)
    }

    /// Generates its code now, without running it.
    ///
    /// Devices other than `metal` generate code for each threadgroup size. This prepares a large
    /// one-dimensional grid; [`Launch::prepare`] prepares an exact launch.
    pub fn prepare(&self) -> Result<()> {
        let pipeline = self.pipeline()?;
        Ok(pipeline
            .backend
            .prepare_typical(grid::typical_group_size(pipeline))?)
    }

    /// Starts to describe a run over `grid`.
    pub fn launch<'a>(&self, grid: Grid) -> Launch<'a> {
        Launch::new(self.clone(), grid)
    }

    pub(crate) fn signature(&self) -> &Arc<Signature> {
        &self.0.signature
    }

    /// Whether it has a loop, or has not been built and so might.
    pub(crate) fn may_loop(&self) -> bool {
        let pipeline = self.0.pipeline.get();
        pipeline.is_none_or(|pipeline| pipeline.backend.may_loop())
    }

    pub(crate) fn pipeline(&self) -> Result<&Pipeline> {
        self.device().backend()?;
        if let Some(pipeline) = self.0.pipeline.get() {
            return Ok(pipeline);
        }
        // Built outside the cell, whose lock a fork could otherwise leave held.
        let pipeline = self.build()?;
        Ok(self.0.pipeline.get_or_init(|| pipeline))
    }

    fn build(&self) -> Result<Pipeline> {
        let Inner {
            device,
            library,
            signature,
            constants,
            ..
        } = &*self.0;
        let is_missing = |constant: &&FunctionConstant| {
            constant.required && !constants.contains_key(&constant.index)
        };
        let missing = suggest::quoted(
            signature
                .constants
                .iter()
                .filter(is_missing)
                .map(|constant| &*constant.name),
            ", ",
        );
        if !missing.is_empty() {
            refuse!(
                "kernel `{}` needs a value for each of these function constants: {missing}",
                self.name()
            );
        }
        let backend = library.kernel(self.name(), constants)?;
        let alignment = |parameter: &Parameter| {
            let least = if parameter.may_be_constant() {
                device.limits().constant_offset_alignment
            } else {
                1
            };
            least.max(parameter.element.alignment as usize)
        };
        Ok(Pipeline {
            alignments: backend.info().parameters.iter().map(alignment).collect(),
            device: device.clone(),
            signature: Arc::clone(signature),
            library: Arc::clone(library),
            constants: constants.clone(),
            specialized: Mutex::default(),
            backend,
        })
    }
}

impl fmt::Debug for Kernel {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Kernel")
            .field("name", &self.name())
            .field("device", &self.device().id())
            .finish()
    }
}

impl Pipeline {
    pub(crate) fn info(&self) -> &hal::PipelineInfo {
        self.backend.info()
    }

    pub(crate) fn name(&self) -> &str {
        &self.signature.name
    }

    /// The back end's kernel for a dispatch with these facts.
    pub(crate) fn backend_for(&self, facts: Specialization) -> Result<Arc<dyn hal::Kernel>> {
        if facts == Specialization::default() {
            return Ok(Arc::clone(&self.backend));
        }
        let known = || {
            self.specialized
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        if let Some(kernel) = known().get(&facts) {
            return Ok(Arc::clone(kernel));
        }
        // Built without the lock, which a fork could otherwise leave held.
        let built = self
            .library
            .specialized_kernel(self.name(), &self.constants, &facts)?;
        let kernel = built.unwrap_or_else(|| Arc::clone(&self.backend));
        Ok(Arc::clone(known().entry(facts).or_insert(kernel)))
    }

    /// The parameters that must be bound, in order.
    pub(crate) fn slots(&self) -> impl Iterator<Item = Slot<'_>> {
        let info = self.info();
        let facts = self.alignments.iter().zip(&info.writes);
        info.parameters.iter().zip(facts).enumerate().map(
            |(position, (parameter, (&alignment, &is_written)))| Slot {
                pipeline: self,
                position,
                parameter,
                alignment,
                is_written,
                given: None,
            },
        )
    }
}

impl Slot<'_> {
    /// Whether the code may refer to it.
    pub(crate) fn is_used(&self) -> bool {
        let (usage, info) = (self.pipeline.backend.usage(), self.pipeline.info());
        let header = info.takes_header(self.parameter).then(|| {
            let earlier = info.parameters[..self.position].iter();
            info.parameters.len() + earlier.filter(|it| info.takes_header(it)).count()
        });
        usage.is_none_or(|usage| {
            usage.used[self.position] || header.is_some_and(|it| usage.used[it])
        })
    }

    /// An error about the argument for this parameter.
    pub(crate) fn error(&self, problem: impl fmt::Display) -> Error {
        let Parameter {
            name, type_name, ..
        } = self.parameter;
        let given = self.given.map(|given| format!(", given {given}"));
        let given = given.unwrap_or_default();
        Error::argument(format!(
            "parameter `{name}` ({type_name}) of kernel `{}`{given}: {problem}",
            self.pipeline.name()
        ))
    }
}
