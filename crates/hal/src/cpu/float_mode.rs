//! The floating-point mode that kernels run in: round to nearest, no traps, float denormals
//! flushed.

use std::arch::asm;

/// Puts this thread in the kernels' mode until dropped.
///
/// Rust assumes the default mode, so no Rust code may compute with floats meanwhile.
pub(super) struct KernelFloatMode {
    saved: Register,
}

impl KernelFloatMode {
    pub(super) fn enter() -> Self {
        let saved = read();
        // Keeping the sticky status flags avoids a slow pipeline flush on x86.
        write(KERNEL_MODE | (saved & STATUS_FLAGS));
        Self { saved }
    }
}

impl Drop for KernelFloatMode {
    fn drop(&mut self) {
        write(self.saved);
    }
}

cfg_select! {
    target_arch = "x86_64" => {
        type Register = u32;
        /// MXCSR with flush-to-zero, denormals-are-zero and every exception masked.
        const KERNEL_MODE: Register = 0x9fc0;
        const STATUS_FLAGS: Register = 0x3f;

        fn read() -> Register {
            let mut value = 0;
            // SAFETY: stores four bytes to a local of that size.
            unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut value, options(nostack, preserves_flags)) };
            value
        }

        fn write(value: Register) {
            // SAFETY: the value has no reserved bit set.
            unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const value, options(nostack)) };
        }
    }
    target_arch = "aarch64" => {
        type Register = u64;
        /// FPCR with FZ set. FZ16 stays clear, so half denormals survive.
        const KERNEL_MODE: Register = 1 << 24;
        const STATUS_FLAGS: Register = 0;

        fn read() -> Register {
            let value;
            // SAFETY: reads a register that user code may read.
            unsafe { asm!("mrs {}, fpcr", out(reg) value, options(nostack, preserves_flags)) };
            value
        }

        fn write(value: Register) {
            // SAFETY: the value has no reserved bit set.
            unsafe { asm!("msr fpcr, {}", in(reg) value, options(nostack, preserves_flags)) };
        }
    }
}
