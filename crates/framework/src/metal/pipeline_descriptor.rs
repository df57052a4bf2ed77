//! `MTLComputePipelineDescriptor`, and the descriptors inside it.

use super::base::{Label, Triple};
use super::function::Function;
use crate::bridge::{Builder, Copied, Held, Id, class};
use crate::foundation::{Array, Range};
use crate::locks::Locked;
use crate::report::Result;

/// The fields that are not public are hints, or concern what anymetal lacks.
#[derive(Clone, Default)]
pub struct PipelineDescriptor {
    pub label: Label,
    pub function: Option<Id<Function>>,
    pub max_threads: usize,
    pub required_threads: Triple,
    pub has_whole_simd_groups: bool,
    pub supports_indirect_commands: bool,
    pub shader_validation: isize,
    linked_functions: Option<Copied>,
    binary_archives: Option<Copied>,
    buffers: Option<Id<BufferDescriptors>>,
    supports_adding_functions: bool,
    call_stack_depth: CallStackDepth,
}

#[derive(Clone)]
struct CallStackDepth(usize);

impl Default for CallStackDepth {
    fn default() -> Self {
        Self(1)
    }
}

impl PipelineDescriptor {
    pub fn of(function: Id<Function>) -> Self {
        Self {
            function: Some(function),
            ..Self::default()
        }
    }

    pub fn links_functions(&self) -> bool {
        let linked = self
            .linked_functions
            .as_ref()
            .and_then(|Copied(it)| it.payload::<Locked<LinkedFunctions>>());
        let lists = linked.map(|linked| linked.get().0).unwrap_or_default();
        lists.iter().flatten().any(|Copied(list)| {
            list.payload::<Array>()
                .is_some_and(|list| !list.lock().is_empty())
        })
    }
}

class!(MTLComputePipelineDescriptor holds Locked<PipelineDescriptor>, define);

fn define(class: &mut Builder<Locked<PipelineDescriptor>>) {
    type This = Locked<PipelineDescriptor>;
    class.descriptor();
    class.property("label", |it| &mut it.label);
    class.property("computeFunction", |it| &mut it.function);
    class.property("maxTotalThreadsPerThreadgroup", |it| &mut it.max_threads);
    class.property("threadGroupSizeIsMultipleOfThreadExecutionWidth", |it| {
        &mut it.has_whole_simd_groups
    });
    class.property("supportIndirectCommandBuffers", |it| {
        &mut it.supports_indirect_commands
    });
    class.property("supportAddingBinaryFunctions", |it| {
        &mut it.supports_adding_functions
    });
    class.property("maxCallStackDepth", |it| &mut it.call_stack_depth.0);
    class.property("linkedFunctions", |it| &mut it.linked_functions);
    class.property("binaryArchives", |it| &mut it.binary_archives);
    class.method("buffers", |this: &This| {
        Held(
            this.lock()
                .buffers
                .get_or_insert_with(|| Id::new(Default::default()))
                .clone(),
        )
    });
    class.method("reset", |this: &This| {
        this.set(PipelineDescriptor::default())
    });
    class.since(15);
    class.property("shaderValidation", |it| &mut it.shader_validation);
    class.since(26);
    class.property("requiredThreadsPerThreadgroup", |it| {
        &mut it.required_threads
    });
}

#[derive(Clone, Default)]
pub struct LinkedFunctions([Option<Copied>; 3]);

class!(MTLLinkedFunctions holds Locked<LinkedFunctions>, define_linked_functions);

fn define_linked_functions(class: &mut Builder<Locked<LinkedFunctions>>) {
    class.descriptor();
    class.constructor("", "linkedFunctions", Locked::<LinkedFunctions>::default);
    class.property("functions", |it| &mut it.0[0]);
    class.property("binaryFunctions", |it| &mut it.0[1]);
    class.property("privateFunctions", |it| &mut it.0[2]);
}

#[derive(Clone, Default)]
pub struct Mutability(usize);

class!(MTLPipelineBufferDescriptor holds Locked<Mutability>, define_pipeline_buffer_descriptor);

fn define_pipeline_buffer_descriptor(class: &mut Builder<Locked<Mutability>>) {
    class.descriptor();
    class.property("mutability", |it| &mut it.0);
}

/// One for each index of a buffer.
pub struct BufferDescriptors([Id<Locked<Mutability>>; 31]);

impl Default for BufferDescriptors {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Id::new(Locked::default())))
    }
}

impl BufferDescriptors {
    fn at(&self, index: usize) -> Result<Id<Locked<Mutability>>> {
        Range::new(index, 1)
            .within(self.0.len())
            .map(|_| self.0[index].clone())
    }
}

class!(
    MTLPipelineBufferDescriptorArray holds BufferDescriptors,
    define_pipeline_buffer_descriptor_array
);

fn define_pipeline_buffer_descriptor_array(class: &mut Builder<BufferDescriptors>) {
    class.method(
        "objectAtIndexedSubscript:",
        |this: &BufferDescriptors, index: usize| this.at(index).map(Held),
    );
    class.method(
        "setObject:atIndexedSubscript:",
        |this: &BufferDescriptors, new: Option<Id<Locked<Mutability>>>, index: usize| {
            this.at(index)
                .map(|old| old.set(new.map(|new| new.get()).unwrap_or_default()))
        },
    );
}

#[derive(Clone, Default)]
pub struct ArchiveDescriptor(Option<Copied>);

class!(
    MTLBinaryArchiveDescriptor holds Locked<ArchiveDescriptor>,
    define_binary_archive_descriptor
);

fn define_binary_archive_descriptor(class: &mut Builder<Locked<ArchiveDescriptor>>) {
    class.descriptor();
    class.property("url", |it| &mut it.0);
}
