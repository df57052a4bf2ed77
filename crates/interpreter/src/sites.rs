//! Relates a program to the user's source, for the tools that report on it.

use anymetal_ir::{Kernel, Location, Unsupported};

use crate::Program;
use crate::decode::Marks;
use crate::program::{Placement, Step, StepIndex};

/// The kind of memory that an object is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    /// A thread's own.
    Thread,
    /// A threadgroup's.
    Threadgroup,
    /// A `device` buffer.
    Device,
    /// A `constant` buffer, a table, or what the host passes by value.
    Constant,
    /// A texture's texels.
    Texture,
    /// A buffer or a texture that is reached through a pointer in memory.
    Indirect,
}

/// What the source says about one binding.
#[derive(Clone, Debug)]
pub struct BindingLayout {
    /// How it is indexed, as in [`anymetal_ir::GlobalData::strides`].
    pub strides: Vec<u64>,
    /// What kind of memory it is.
    pub space: Space,
}

/// What a kernel's IR does not say about its source.
#[derive(Clone, Debug)]
pub struct Annotations {
    /// One for each binding.
    pub bindings: Vec<BindingLayout>,
    /// What happens in such a file is attributed to the call in the user's code.
    pub is_library: fn(&str) -> bool,
}

impl Program {
    /// Decodes a kernel as the front end made it.
    pub(crate) fn annotated(
        kernel: &Kernel,
        marks: Marks,
        annotations: &Annotations,
    ) -> Result<Self, Unsupported> {
        let mut program = Self::decode(kernel, marks)?;
        for object in &mut program.objects {
            if let Placement::Binding(binding) = object.placement {
                let layout = &annotations.bindings[binding];
                (object.strides, object.space) = (layout.strides.clone(), layout.space);
            }
        }
        let is_user_code = |location: &Option<Location>| {
            location.is_some_and(|it| !(annotations.is_library)(&program.files[it.file]))
        };
        program.is_user_code = program.locations.iter().map(is_user_code).collect();
        Ok(program)
    }

    #[inline]
    pub(crate) fn is_user_code(&self, step: StepIndex) -> bool {
        self.is_user_code[step as usize]
    }

    /// The backtrace of `step` through `calls`, innermost first, without the library's frames.
    #[inline]
    pub(crate) fn user_frames(
        &self,
        calls: &[StepIndex],
        step: StepIndex,
    ) -> impl Iterator<Item = StepIndex> {
        let outwards = std::iter::once(step).chain(calls.iter().rev().copied());
        outwards.filter(|&step| self.is_user_code(step))
    }

    /// The step that a report names for something that happens at `step`.
    #[inline]
    pub(crate) fn site(&self, calls: &[StepIndex], step: StepIndex) -> StepIndex {
        self.user_frames(calls, step).next().unwrap_or(step)
    }

    /// The user's line that is running if `step` is. A jump only inherits its location, and lanes
    /// that never ran that line may take it.
    pub(crate) fn own_location(&self, step: StepIndex) -> Option<Location> {
        let is_own = match &self.steps[step as usize] {
            Step::Run(instruction) => instruction.location.is_some(),
            Step::Move { .. } | Step::Call(_) | Step::Barrier => true,
            _ => false,
        };
        self.locations[step as usize].filter(|_| is_own && self.is_user_code(step))
    }

    /// The position in [`Self::function_starts`] of the function that has `step`.
    pub(crate) fn function_of(&self, step: StepIndex) -> usize {
        self.function_starts.partition_point(|&start| start <= step) - 1
    }
}
