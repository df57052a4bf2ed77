//! Runs one dispatch: on the calling thread if it is brief, else on all cores.

use std::cell::Cell;
use std::iter;
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use anymetal_codegen::Fault;
use anymetal_codegen::cpu::{Launch, SCRATCH_ALIGN, Span};
use smallvec::SmallVec;

use super::float_mode::KernelFloatMode;
use super::kernel::{Code, Kernel};
use super::pool::Pool;
use crate::host::Memory;
use crate::{Argument, Dispatch, Geometry, Result};

/// Below this much work, waking other threads costs more than it saves.
const MIN_PARALLEL_NANOSECONDS: u64 = 8_000;
/// The least work that is worth claiming from the pool.
const MIN_CHUNK_NANOSECONDS: u64 = 1_000;

const _: () = assert!(Memory::ALIGNMENT.is_multiple_of(SCRATCH_ALIGN));

/// # Safety
///
/// As for [`crate::Queue::start`].
pub(super) unsafe fn run(dispatch: &Dispatch, geometry: Geometry, stop: &AtomicBool) -> Result<()> {
    let kernel = dispatch.downcast_kernel::<Kernel>();
    let code = kernel.code(dispatch)?;
    let mut threadgroup_end = kernel.facts().threadgroup_bytes;
    let bindings = dispatch.arguments.iter().map(|argument| match argument {
        Argument::Buffer(range) => Span {
            start: range.address(),
            size: range.length as u64,
        },
        Argument::Bytes(bytes) => Span {
            start: bytes.as_ptr().expose_provenance() as u64,
            size: bytes.len() as u64,
        },
        Argument::Threadgroup(length) => {
            let span = Span {
                start: threadgroup_end,
                size: *length as u64,
            };
            threadgroup_end += span.size;
            span
        }
    });
    let bindings: SmallVec<[Span; 8]> = bindings.collect();
    let mut fault = Fault::default();
    let launch = Launch {
        grid: geometry.threads,
        groups: geometry.groups,
        fault: &raw mut fault,
        bindings: bindings.as_ptr(),
        stop,
    };
    // Allocates this thread's scratch memory first. If the workers cannot get theirs, this thread
    // then still runs every threadgroup.
    Scratch::with(code.scratch_bytes, |_| ())?;
    Run { code, launch, stop }.all(
        geometry
            .groups
            .iter()
            .map(|&count| u64::from(count))
            .product(),
    )?;
    kernel.check_fault(&fault)
}

/// Code with a launch that suits it, and whose memory is valid.
struct Run<'a> {
    code: &'a Code,
    launch: Launch,
    stop: &'a AtomicBool,
}

// SAFETY: generated code is made to be run on one launch by many threads at once.
unsafe impl Sync for Run<'_> {}

impl Run<'_> {
    fn all(&self, groups: u64) -> Result<()> {
        if groups == 1 || self.code.threads == 1 {
            return self.chunks(&mut iter::once(0..groups), None);
        }
        let estimate = || self.code.group_nanoseconds.load(Relaxed).max(1);
        let is_brief = |groups: u64| estimate().saturating_mul(groups) < MIN_PARALLEL_NANOSECONDS;
        let mut done = 0;
        if is_brief(groups) {
            // The time of a loop depends on the data, so the estimate is refreshed from one
            // threadgroup before the rest is run serially.
            done = if self.code.has_loops { 1 } else { groups };
            self.chunks(&mut iter::once(0..done), Some(0))?;
            if is_brief(groups - done) {
                return if done == groups {
                    Ok(())
                } else {
                    self.chunks(&mut iter::once(done..groups), None)
                };
            }
        }
        let grain = MIN_CHUNK_NANOSECONDS.div_ceil(estimate());
        Pool::get(self.code.threads).run(done..groups, grain, self.stop, &|chunks| {
            _ = self.chunks(chunks, Some(done))
        });
        Ok(())
    }

    /// Runs chunks on this thread, and times the one that starts at `timed`. After an error it has
    /// taken none.
    fn chunks(
        &self,
        chunks: &mut dyn Iterator<Item = Range<u64>>,
        timed: Option<u64>,
    ) -> Result<()> {
        Scratch::with(self.code.scratch_bytes, |scratch| {
            let _mode = KernelFloatMode::enter();
            for Range { start, end } in chunks.take_while(|_| !self.stop.load(Relaxed)) {
                let clock = (timed == Some(start)).then(Instant::now);
                // SAFETY: the launch suits the code, the groups are in its grid, and the scratch
                // memory is large enough and this thread's own.
                unsafe { (self.code.entry)(&raw const self.launch, start, end, scratch) };
                if let Some(clock) = clock {
                    self.code
                        .group_nanoseconds
                        .store(clock.elapsed().as_nanos() as u64 / (end - start), Relaxed);
                }
            }
        })
    }
}

/// A thread's working memory for kernels, which grows to the most that any has needed.
struct Scratch {
    memory: Memory,
    length: usize,
}

thread_local! {
    static SCRATCH: Cell<Option<Scratch>> = const { Cell::new(None) };
}

impl Scratch {
    fn with(length: usize, action: impl FnOnce(*mut u8)) -> Result<()> {
        let scratch = match SCRATCH.try_with(Cell::take) {
            Ok(Some(cached)) if cached.length >= length => cached,
            _ => Self {
                memory: Memory::zeroed(length)?,
                length,
            },
        };
        action(scratch.memory.start().as_ptr());
        // While the thread is exiting there is nowhere to keep it.
        _ = SCRATCH.try_with(|cached| cached.set(Some(scratch)));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;
    use std::ptr;

    use super::*;
    use crate::cpu::kernel::tests::code_from_c;

    fn run(code: &Code, groups: usize) -> Vec<u32> {
        let stop = &AtomicBool::new(false);
        let mut out = vec![0; groups];
        let span = Span {
            start: out.as_mut_ptr().expose_provenance() as u64,
            size: 0,
        };
        let launch = Launch {
            grid: [1; 3],
            groups: [1; 3],
            fault: ptr::null_mut(),
            bindings: &raw const span,
            stop,
        };
        Run { code, launch, stop }.all(groups as u64).unwrap();
        out
    }

    #[test]
    fn each_threadgroup_runs_once_whatever_the_estimate() {
        let code = code_from_c("out[group] += 1;", 3);
        for estimate in [0, 1, 100, 5000, u64::MAX] {
            for groups in [1, 2, 3, 70, 10_000] {
                code.group_nanoseconds.store(estimate, Relaxed);
                assert_eq!(run(&code, groups), vec![1; groups]);
            }
        }
    }

    #[test]
    fn code_loaded_through_a_reused_descriptor_is_its_own() {
        let codes = [1, 2, 3].map(|value| code_from_c(&format!("out[group] = {value};"), 1));
        assert_eq!(codes.each_ref().map(|code| run(code, 1)[0]), [1, 2, 3]);
    }

    #[test]
    fn denormals_flush_in_kernels_and_not_afterwards() {
        let code = code_from_c(
            "volatile float tiny = 1e-38f; out[group] = tiny / 64 * 64 == 0;",
            3,
        );
        assert_eq!(run(&code, 10_000), vec![1; 10_000]);
        assert_ne!((black_box(1e-38_f32) / 64.0).to_bits(), 0);
    }
}
