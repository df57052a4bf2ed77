//! `MTLComputePipelineState`.

use std::sync::OnceLock;

use anymetal::{Kernel, mtl};

use super::base::{Base, Triple, define_fixed_base};
use super::compiling::{Failure, Handler, Outcome, deliver, in_background, pointer};
use super::device::Device;
use super::function::Function;
use super::pipeline_descriptor::PipelineDescriptor;
use super::reflection::Reflection;
use crate::bridge::{Block, Builder, Held, Id, Out, class};
use crate::foundation::ErrorOut;
use crate::locks::Locked;
use crate::report::{Result, refuse, validate};
use crate::runtime::Object;

pub struct Pipeline {
    base: Base,
    pub kernel: Kernel,
    descriptor: PipelineDescriptor,
    max_threads: usize,
    execution_width: usize,
    static_threadgroup_memory: usize,
    reflection: OnceLock<Id<Reflection>>,
}

/// A checked descriptor.
struct Request {
    function: Id<Function>,
    descriptor: PipelineDescriptor,
}

impl Request {
    fn new(device: &Id<Device>, descriptor: PipelineDescriptor) -> Result<Self> {
        let Some(function) = descriptor.function.clone() else {
            refuse!("the descriptor's computeFunction is nil");
        };
        function.base.check_same_device(device)?;
        validate!(
            function.specialized.is_some()
                || !function
                    .kernel()
                    .is_ok_and(|kernel| !kernel.constants().is_empty()),
            "the function has function constants, so it must be made with `constantValues:`"
        );
        Ok(Self {
            function,
            descriptor,
        })
    }

    fn make(self) -> Outcome<Pipeline> {
        let Self {
            function,
            descriptor,
        } = self;
        if descriptor.links_functions() {
            return Err(
                Failure::Unsupported.because("anymetal cannot link functions into a pipeline")
            );
        }
        let build = || {
            let kernel = function.kernel()?;
            let chosen = [descriptor.max_threads, function.library.max_threads]
                .into_iter()
                .filter(|&it| it > 0);
            Ok(Pipeline {
                base: Base::labelled(&function.base.device, descriptor.label.clone()),
                max_threads: chosen.fold(kernel.max_threads_per_group()? as usize, usize::min),
                execution_width: kernel.execution_width()? as usize,
                static_threadgroup_memory: kernel.static_threadgroup_memory()?,
                reflection: OnceLock::new(),
                kernel,
                descriptor,
            })
        };
        build().map(Id::new).map_err(Failure::of)
    }
}

impl Pipeline {
    pub fn reflection(&self) -> &Id<Reflection> {
        // The kernel is built already, so this cannot fail.
        self.reflection
            .get_or_init(|| Reflection::new(mtl::bindings(&self.kernel).unwrap_or_default()))
    }

    /// Checks what the descriptor promised. The kernel's own limits are checked when it is encoded.
    pub fn check_group_size(&self, Triple(size): Triple) -> Result {
        let threads = size.into_iter().fold(1, usize::saturating_mul);
        let PipelineDescriptor {
            has_whole_simd_groups,
            required_threads: Triple(required),
            ..
        } = self.descriptor;
        validate!(
            threads <= self.max_threads,
            "a threadgroup of {threads} threads is too large: the pipeline allows {}",
            self.max_threads
        );
        validate!(
            !has_whole_simd_groups || threads.is_multiple_of(self.execution_width),
            "the pipeline was promised threadgroups of a multiple of {} threads, not of {threads}",
            self.execution_width
        );
        validate!(
            required == [0; 3] || required == size,
            "the pipeline requires threadgroups of {required:?}, not {size:?}"
        );
        Ok(())
    }
}

class!(MTLComputePipelineState holds Pipeline, define);

fn define(class: &mut Builder<Pipeline>) {
    class.conforms_to(&[c"MTLComputePipelineState", c"MTLAllocation"]);
    define_fixed_base(class, |it| &it.base);
    class.method("maxTotalThreadsPerThreadgroup", |this: &Pipeline| {
        this.max_threads
    });
    class.method("threadExecutionWidth", |this: &Pipeline| {
        this.execution_width
    });
    class.method("staticThreadgroupMemoryLength", |this: &Pipeline| {
        this.static_threadgroup_memory
    });
    class.method("supportIndirectCommandBuffers", |this: &Pipeline| {
        this.descriptor.supports_indirect_commands
    });
    class.since(15);
    class.method("shaderValidation", |this: &Pipeline| {
        this.descriptor.shader_validation
    });
    class.since(26);
    class.method("allocatedSize", |_: &Pipeline| 0_usize);
    class.method("requiredThreadsPerThreadgroup", |this: &Pipeline| {
        this.descriptor.required_threads
    });
    class.method("reflection", |this: &Pipeline| {
        Held(this.reflection().clone())
    });
}

/// A pipeline's reflection, if the `MTLPipelineOption`s ask for it.
fn reflection_of(outcome: &Outcome<Pipeline>, options: usize) -> Option<Id<Reflection>> {
    const BINDINGS_OR_TYPES: usize = 3;
    outcome
        .as_ref()
        .ok()
        .filter(|_| options & BINDINGS_OR_TYPES != 0)
        .map(|pipeline| pipeline.reflection().clone())
}

pub fn define_makers(class: &mut Builder<Device>) {
    type Descriptor = Id<Locked<PipelineDescriptor>>;
    type ReflectionHandler = Block<(Option<Id>, Option<Id>, Option<Id>)>;
    let now =
        |device: Id<Device>, descriptor, options, reflection: Out<*mut Object>, error: ErrorOut| {
            let outcome = Request::new(&device, descriptor)?.make();
            reflection.set_object(|| reflection_of(&outcome, options));
            Result::Ok(error.take(outcome))
        };
    let later = |device: Id<Device>, descriptor, options, handler: ReflectionHandler| {
        Request::new(&device, descriptor).map(|request| {
            in_background(move || {
                let outcome = request.make();
                let reflection = reflection_of(&outcome, options);
                handler.call(
                    pointer(outcome.as_ref().ok()),
                    pointer(reflection.as_ref()),
                    pointer(outcome.as_ref().err()),
                );
            })
        })
    };
    class.method(
        "newComputePipelineStateWithFunction:error:",
        move |device: Id<Device>, function: Id<Function>, error: ErrorOut| {
            now(
                device,
                PipelineDescriptor::of(function),
                0,
                Out(std::ptr::null_mut()),
                error,
            )
        },
    );
    class.method(
        "newComputePipelineStateWithFunction:options:reflection:error:",
        move |device: Id<Device>,
              function: Id<Function>,
              options: usize,
              reflection: Out<*mut Object>,
              error: ErrorOut| {
            now(
                device,
                PipelineDescriptor::of(function),
                options,
                reflection,
                error,
            )
        },
    );
    // Apple's headers lack this one, but its devices answer it, and metal-rs sends it.
    class.method(
        "newComputePipelineStateWithDescriptor:error:",
        move |device: Id<Device>, descriptor: Descriptor, error: ErrorOut| {
            now(
                device,
                descriptor.get(),
                0,
                Out(std::ptr::null_mut()),
                error,
            )
        },
    );
    class.method(
        "newComputePipelineStateWithDescriptor:options:reflection:error:",
        move |device: Id<Device>,
              descriptor: Descriptor,
              options: usize,
              reflection: Out<*mut Object>,
              error: ErrorOut| {
            now(device, descriptor.get(), options, reflection, error)
        },
    );
    class.method(
        "newComputePipelineStateWithFunction:completionHandler:",
        |device: Id<Device>, function: Id<Function>, handler: Handler| {
            let request = Request::new(&device, PipelineDescriptor::of(function));
            request.map(|request| in_background(move || deliver(&handler, &request.make())))
        },
    );
    class.method(
        "newComputePipelineStateWithFunction:options:completionHandler:",
        move |device: Id<Device>,
              function: Id<Function>,
              options: usize,
              handler: ReflectionHandler| {
            later(device, PipelineDescriptor::of(function), options, handler)
        },
    );
    class.method(
        "newComputePipelineStateWithDescriptor:options:completionHandler:",
        move |device: Id<Device>,
              descriptor: Descriptor,
              options: usize,
              handler: ReflectionHandler| later(device, descriptor.get(), options, handler),
    );
    class.method(
        "newBinaryArchiveWithDescriptor:error:",
        |_: &Device, _: Id, error: ErrorOut| {
            error.take(Outcome::<Pipeline>::Err(
                Failure::Unsupported.because("anymetal does not provide binary archives"),
            ))
        },
    );
}
