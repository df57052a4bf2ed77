//! The simple call: one kernel, its arguments in order or by name, and a grid.

use std::fmt;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anymetal_hal::{Command, Observation, Observed};
use smallvec::SmallVec;

use crate::arguments::{DispatchBuilder, arrange, bind_all};
use crate::error::refuse;
use crate::memory::Region;
use crate::schedule::Batch;
use crate::{Argument, Buffer, Grid, Kernel, Result, Submission, Texture};

/// A kernel without loops runs this many threads too quickly to need cancellation.
const MAX_BRIEF_THREADS: usize = 1 << 22;

/// A run of a kernel, made by [`Kernel::launch`]. It can be run many times.
///
/// Positional arguments go in order of index: buffers, textures, samplers and then threadgroup
/// memory, skipping built-ins and parameters that are switched off. An array or a struct of
/// resources takes one [`Value`](crate::Value), or an argument for each member. All of a device's
/// launches run in order.
#[must_use = "a launch does nothing until it is run or submitted"]
pub struct Launch<'a> {
    kernel: Kernel,
    grid: Grid,
    positional: SmallVec<[Argument<'a>; 4]>,
    named: Vec<(String, Argument<'a>)>,
    timeout: Option<Duration>,
    indirect: Vec<Region>,
}

impl<'a> Launch<'a> {
    pub(crate) fn new(kernel: Kernel, grid: Grid) -> Self {
        Self {
            kernel,
            grid,
            positional: SmallVec::new(),
            named: Vec::new(),
            timeout: None,
            indirect: Vec::new(),
        }
    }

    /// Gives the next positional argument.
    pub fn arg(&mut self, argument: impl Into<Argument<'a>>) -> &mut Self {
        self.positional.push(argument.into());
        self
    }

    /// Gives the argument for the parameter called `name`.
    pub fn named(
        &mut self,
        name: impl Into<String>,
        argument: impl Into<Argument<'a>>,
    ) -> &mut Self {
        self.named.push((name.into(), argument.into()));
        self
    }

    /// Makes the launch fail with [`ErrorKind::Kernel`](crate::ErrorKind::Kernel) if the kernel
    /// runs for longer than `timeout`. Compiling, and waiting for earlier work, do not count.
    ///
    /// On the host's processor the kernel is stopped then. On `cuda` and `metal` it cannot be, so
    /// the error comes only once it has ended by itself.
    pub fn timeout(&mut self, timeout: Duration) -> &mut Self {
        self.timeout = Some(timeout);
        self
    }

    /// Lets the kernel reach `buffer` through a pointer that holds its
    /// [`address`](Buffer::address).
    ///
    /// A buffer inside a [`Value`](crate::Value) needs no such call.
    pub fn uses<T>(&mut self, buffer: &Buffer<T>) -> &mut Self {
        self.indirect.push(buffer.region.clone());
        self
    }

    /// As [`Self::uses`], for a texture's [`handle`](Texture::handle).
    pub fn uses_texture(&mut self, texture: &Texture) -> &mut Self {
        self.indirect.push(texture.0.memory.clone());
        self
    }

    /// Checks the arguments and generates the code for exactly this launch, without running it.
    pub fn prepare(&mut self) -> Result<()> {
        // SAFETY: the batch is dropped at once.
        unsafe { self.encode(&mut Batch::default()) }
    }

    /// Runs the kernel, and returns when its results are visible.
    pub fn run(&mut self) -> Result<()> {
        let mut batch = Batch::default();
        // SAFETY: `Queue::run` returns only once the batch is finished or dropped.
        unsafe { self.encode(&mut batch)? };
        self.kernel.device().queue().run(batch)
    }

    /// As [`Self::run`] on the interpreter, and gives what was recorded. An empty grid gives none.
    #[doc(hidden)]
    pub fn observe(&mut self, observation: Observation) -> Result<Option<Observed>> {
        let (mut batch, result) = (Batch::default(), Arc::new(OnceLock::new()));
        // SAFETY: `Queue::run` returns only once the batch is finished or dropped.
        unsafe { self.encode(&mut batch)? };
        if let Some(Command::Dispatch(dispatch)) = batch.commands.last_mut() {
            dispatch.kernel = dispatch.kernel.observed(observation, Arc::clone(&result))?;
        }
        self.kernel.device().queue().run(batch)?;
        Ok(result.get().cloned())
    }

    /// Whether it may run for long, on a device that can cancel it.
    pub(crate) fn is_worth_watching(&self) -> bool {
        (self.kernel.may_loop() || self.grid.thread_count() > MAX_BRIEF_THREADS)
            && (self.kernel.device().backend()).is_ok_and(|backend| backend.can_stop())
    }

    /// # Safety
    ///
    /// The batch is finished or dropped while the host arrays are valid.
    unsafe fn encode(&self, batch: &mut Batch) -> Result<()> {
        if self.timeout == Some(Duration::ZERO) {
            refuse!("a launch's timeout must be more than 0 seconds");
        }
        batch.timeout = self.timeout;
        let pipeline = self.kernel.pipeline()?;
        let arguments = arrange(pipeline, &self.positional, &self.named)?;
        let mut builder = DispatchBuilder::new(pipeline, batch);
        // SAFETY: the caller upholds the same contract.
        unsafe { bind_all(&mut builder, &arguments)? };
        builder.add_indirect_buffers(&self.indirect)?;
        builder.finish(self.grid.resolve(pipeline)?)
    }
}

impl Launch<'static> {
    /// Hands the kernel to the device and returns without waiting. The work keeps its arguments
    /// alive.
    ///
    /// Borrowed slices cannot be submitted, since the kernel could outlive them; use buffers.
    ///
    /// ```compile_fail,E0597
    /// # fn refused(kernel: anymetal::Kernel) {
    /// let mut x = vec![0.0_f32; 8];
    /// kernel.launch(anymetal::Grid::threads(8)).arg(&mut x).submit();
    /// # }
    /// ```
    pub fn submit(&mut self) -> Result<Submission> {
        let mut batch = Batch::default();
        // SAFETY: the arrays live for ever or have owners, which the batch keeps. Only this launch
        // can reach a `'static` exclusive borrow again, and its runs are in order on one queue.
        unsafe { self.encode(&mut batch)? };
        self.kernel.device().queue().submit(batch)
    }
}

impl fmt::Debug for Launch<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Launch")
            .field("kernel", &self.kernel)
            .field("grid", &self.grid)
            .finish_non_exhaustive()
    }
}
