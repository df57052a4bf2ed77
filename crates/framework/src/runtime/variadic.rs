//! C's variable arguments, which stable Rust cannot receive. A naked function spills the registers
//! into the platform's own `va_list`, and passes that on with every argument still in it.

#[cfg(target_arch = "x86_64")]
#[derive(Clone)]
#[repr(C)]
pub struct VaList {
    integer_offset: u32,
    float_offset: u32,
    stack: *const u64,
    registers: *const u8,
}

#[cfg(target_arch = "aarch64")]
#[derive(Clone)]
#[repr(C)]
pub struct VaList {
    stack: *const u64,
    integers_end: *const u8,
    floats_end: *const u8,
    integer_offset: i32,
    float_offset: i32,
}

impl VaList {
    /// The next integer or pointer. The bits above its own width are arbitrary.
    ///
    /// # Safety
    ///
    /// The caller passed one.
    pub unsafe fn word(&mut self) -> u64 {
        let register = self.next_register(false);
        // SAFETY: by this function's contract.
        unsafe { self.read(register) }
    }

    /// # Safety
    ///
    /// The caller passed a `double` next.
    pub unsafe fn double(&mut self) -> f64 {
        let register = self.next_register(true);
        // SAFETY: by this function's contract.
        f64::from_bits(unsafe { self.read(register) })
    }

    /// # Safety
    ///
    /// There is another argument, and it is in the saved `register` or else on the stack.
    unsafe fn read(&mut self, register: Option<*const u8>) -> u64 {
        let place = register.map_or(self.stack, <*const u8>::cast);
        self.stack = self.stack.wrapping_add(usize::from(register.is_none()));
        // SAFETY: by this function's contract.
        unsafe { *place }
    }

    #[cfg(target_arch = "x86_64")]
    fn next_register(&mut self, is_float: bool) -> Option<*const u8> {
        let (offset, size, end) = match is_float {
            true => (&mut self.float_offset, 16, 176),
            false => (&mut self.integer_offset, 8, 48),
        };
        let place = (*offset < end).then(|| self.registers.wrapping_add(*offset as usize))?;
        *offset += size;
        Some(place)
    }

    #[cfg(target_arch = "aarch64")]
    fn next_register(&mut self, is_float: bool) -> Option<*const u8> {
        let (offset, size, end) = match is_float {
            true => (&mut self.float_offset, 16, self.floats_end),
            false => (&mut self.integer_offset, 8, self.integers_end),
        };
        let place = (*offset < 0).then(|| end.wrapping_offset(*offset as isize))?;
        *offset += size;
        Some(place)
    }
}

/// The body of a naked function that calls `$target(&mut VaList)` and returns its result.
#[cfg(target_arch = "x86_64")]
macro_rules! spill_arguments {
    ($target:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "sub rsp, 200",
            ".cfi_adjust_cfa_offset 200",
            "mov [rsp], rdi", "mov [rsp + 8], rsi", "mov [rsp + 16], rdx",
            "mov [rsp + 24], rcx", "mov [rsp + 32], r8", "mov [rsp + 40], r9",
            ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
            "movaps [rsp + 48 + 16 * \\n], xmm\\n",
            ".endr",
            "mov dword ptr [rsp + 176], 0",
            "mov dword ptr [rsp + 180], 48",
            "lea rax, [rsp + 208]",
            "mov [rsp + 184], rax",
            "mov [rsp + 192], rsp",
            "lea rdi, [rsp + 176]",
            "call {target}",
            "add rsp, 200",
            ".cfi_adjust_cfa_offset -200",
            "ret",
            ".cfi_endproc",
            target = sym $target,
        )
    };
}

#[cfg(target_arch = "aarch64")]
macro_rules! spill_arguments {
    ($target:path) => {
        std::arch::naked_asm!(
            ".cfi_startproc",
            "sub sp, sp, #240",
            ".cfi_adjust_cfa_offset 240",
            "stp q0, q1, [sp]", "stp q2, q3, [sp, #32]",
            "stp q4, q5, [sp, #64]", "stp q6, q7, [sp, #96]",
            "stp x0, x1, [sp, #128]", "stp x2, x3, [sp, #144]",
            "stp x4, x5, [sp, #160]", "stp x6, x7, [sp, #176]",
            "str x30, [sp, #224]",
            ".cfi_offset x30, -16",
            "add x9, sp, #240", "add x10, sp, #192", "add x11, sp, #128",
            "stp x9, x10, [sp, #192]", "str x11, [sp, #208]",
            "mov w9, #-64", "mov w10, #-128",
            "stp w9, w10, [sp, #216]",
            "add x0, sp, #192",
            "bl {target}",
            "ldr x30, [sp, #224]",
            "add sp, sp, #240",
            ".cfi_adjust_cfa_offset -240",
            ".cfi_restore x30",
            "ret",
            ".cfi_endproc",
            target = sym $target,
        )
    };
}

pub(crate) use spill_arguments;
