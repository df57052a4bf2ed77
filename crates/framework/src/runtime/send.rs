//! Sending messages. Each `objc_msgSend` saves the argument registers, looks the method up in Rust,
//! and jumps to it.

use std::arch::naked_asm;
use std::mem::transmute_copy;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::{Class, Imp, Object, Selector, lifetime, registry, selector};
use crate::foundation::NSObject;
use crate::locks::RecursiveLock;
use crate::{report, settings};

/// Sends a message without arguments.
///
/// # Safety
///
/// The method returns an `R`.
pub unsafe fn send<R>(receiver: &Object, selector: Selector) -> R {
    let method = lookup(receiver, selector);
    // SAFETY: by this function's contract.
    unsafe {
        transmute_copy::<_, extern "C" fn(&Object, Selector) -> R>(&method)(receiver, selector)
    }
}

/// Sends a message with one argument.
///
/// # Safety
///
/// The method takes an `A` and returns an `R`.
pub unsafe fn send_with<A, R>(receiver: &Object, selector: Selector, argument: A) -> R {
    let method = lookup(receiver, selector);
    // SAFETY: by this function's contract.
    let method = unsafe { transmute_copy::<_, extern "C" fn(&Object, Selector, A) -> R>(&method) };
    method(receiver, selector, argument)
}

extern "C" fn lookup(receiver: &Object, selector: Selector) -> Imp {
    lookup_in(receiver.class(), receiver, selector)
}

fn lookup_in(class: &'static Class, receiver: &Object, selector: Selector) -> Imp {
    let method = class.cached_method(selector).unwrap_or_else(|| {
        if let Some(former) = lifetime::former_class(receiver) {
            let method = former.describe(selector);
            report::fatal(format_args!(
                "{method} was sent to an object that is already deallocated"
            ));
        }
        if initialize(class.info().instance.unwrap_or(class)) {
            registry::fill_cache(class);
        }
        class
            .method(selector)
            .unwrap_or_else(|| unrecognized(class, selector))
    });
    method.implementation()
}

/// Sends `+initialize` once to a class and its superclasses, and tells whether it has returned.
/// Other threads wait for it.
fn initialize(class: &'static Class) -> bool {
    static INITIALIZING: RecursiveLock = RecursiveLock::new();
    let selector = selector!("initialize");
    let [method, inherited] = [class, &NSObject].map(|class| class.metaclass().method(selector));
    let Some(method) = method.filter(|&method| !inherited.is_some_and(|it| ptr::eq(it, method)))
    else {
        return true;
    };
    let is_nested = INITIALIZING.is_mine();
    INITIALIZING.lock(Duration::MAX);
    class.superclass().map(initialize);
    if !class.info().has_begun_initializing.swap(true, Relaxed) {
        let method = method.implementation();
        // SAFETY: that is the type of `+initialize`.
        unsafe { transmute_copy::<_, extern "C" fn(&Class, Selector)>(&method)(class, selector) };
    }
    INITIALIZING.unlock();
    !is_nested
}

pub fn unrecognized(class: &'static Class, selector: Selector) -> ! {
    let method = class.describe(selector);
    match class
        .method_of_any_macos(selector)
        .filter(|method| !method.is_available())
    {
        Some(later) => report::fatal(format_args!(
            "{method} needs macOS {}, but ANYMETAL_MACOS is {}",
            later.since,
            settings::macos()
        )),
        None if class.data.is_some() || class.origin.is_null() => {
            report::fatal(format_args!("{method}: unrecognized selector"))
        }
        None => report::fatal(format_args!(
            "{method}: unrecognized selector; Apple's class lacks it, or anymetal's does \
             not provide it"
        )),
    }
}

#[repr(C)]
struct Super {
    receiver: Option<&'static Object>,
    class: &'static Class,
}

/// With this, GNU's way of sending works too, which the `objc` crate takes on Linux.
#[unsafe(no_mangle)]
extern "C" fn objc_msg_lookup(receiver: Option<&Object>, selector: Selector) -> Imp {
    receiver.map_or(messengers::objc_msgSend, |receiver| {
        lookup(receiver, selector)
    })
}

#[unsafe(no_mangle)]
extern "C" fn objc_msg_lookup_super(target: &Super, selector: Selector) -> Imp {
    lookup_super(target, selector)
}

extern "C" fn lookup_super(target: &Super, selector: Selector) -> Imp {
    (target.receiver).map_or(messengers::objc_msgSend, |receiver| {
        lookup_in(target.class, receiver, selector)
    })
}

/// Compiled code passes its own class, and means that class's superclass.
extern "C" fn lookup_above(target: &Super, selector: Selector) -> Imp {
    let class = target
        .class
        .superclass()
        .unwrap_or_else(|| unrecognized(target.class, selector));
    lookup_super(&Super { class, ..*target }, selector)
}

/// Defines a function of the `objc_msgSend` family. A struct's address may take the first register,
/// so the registers of the receiver and the selector are given, and also any `$unwrap` that turns
/// a [`Super`] into its receiver.
#[cfg(target_arch = "x86_64")]
macro_rules! messenger {
    ($name:ident: $lookup:ident, $receiver:literal, $selector:literal, $unwrap:literal) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name() {
            naked_asm!(
                ".cfi_startproc",
                concat!("test ", $receiver, ", ", $receiver),
                "jz 2f",
                "sub rsp, 184",
                ".cfi_adjust_cfa_offset 184",
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
                "movaps [rsp + 16 * \\n], xmm\\n",
                ".endr",
                "mov [rsp + 128], rdi", "mov [rsp + 136], rsi", "mov [rsp + 144], rdx",
                "mov [rsp + 152], rcx", "mov [rsp + 160], r8", "mov [rsp + 168], r9",
                "mov [rsp + 176], rax",
                concat!("mov rdi, ", $receiver),
                concat!("mov rsi, ", $selector),
                "call {lookup}",
                "mov r11, rax",
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
                "movaps xmm\\n, [rsp + 16 * \\n]",
                ".endr",
                "mov rdi, [rsp + 128]", "mov rsi, [rsp + 136]", "mov rdx, [rsp + 144]",
                "mov rcx, [rsp + 152]", "mov r8, [rsp + 160]", "mov r9, [rsp + 168]",
                "mov rax, [rsp + 176]",
                "add rsp, 184",
                ".cfi_adjust_cfa_offset -184",
                $unwrap,
                "jmp r11",
                // A message to nil returns zeros, or the address of the struct that it was to fill.
                "2:",
                "mov rax, rdi", "xor edx, edx", "xorps xmm0, xmm0", "xorps xmm1, xmm1",
                "ret",
                ".cfi_endproc",
                lookup = sym $lookup,
            )
        }
    };
}

#[cfg(target_arch = "x86_64")]
mod messengers {
    use super::{lookup, lookup_above, lookup_super, naked_asm};

    messenger!(objc_msgSend: lookup, "rdi", "rsi", "");
    messenger!(objc_msgSend_fpret: lookup, "rdi", "rsi", "");
    messenger!(objc_msgSend_stret: lookup, "rsi", "rdx", "");
    messenger!(objc_msgSendSuper: lookup_super, "rdi", "rsi", "mov rdi, [rdi]");
    messenger!(objc_msgSendSuper_stret: lookup_super, "rsi", "rdx", "mov rsi, [rsi]");
    messenger!(objc_msgSendSuper2: lookup_above, "rdi", "rsi", "mov rdi, [rdi]");
    messenger!(objc_msgSendSuper2_stret: lookup_above, "rsi", "rdx", "mov rsi, [rsi]");
}

#[cfg(target_arch = "aarch64")]
macro_rules! messenger {
    ($name:ident: $lookup:ident, $unwrap:literal) => {
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name() {
            naked_asm!(
                ".cfi_startproc",
                "cbz x0, 2f",
                "sub sp, sp, #208",
                ".cfi_adjust_cfa_offset 208",
                "stp q0, q1, [sp]", "stp q2, q3, [sp, #32]",
                "stp q4, q5, [sp, #64]", "stp q6, q7, [sp, #96]",
                "stp x0, x1, [sp, #128]", "stp x2, x3, [sp, #144]", "stp x4, x5, [sp, #160]",
                "stp x6, x7, [sp, #176]", "stp x8, x30, [sp, #192]",
                ".cfi_offset x30, -8",
                "bl {lookup}",
                "mov x16, x0",
                "ldp q0, q1, [sp]", "ldp q2, q3, [sp, #32]",
                "ldp q4, q5, [sp, #64]", "ldp q6, q7, [sp, #96]",
                "ldp x0, x1, [sp, #128]", "ldp x2, x3, [sp, #144]", "ldp x4, x5, [sp, #160]",
                "ldp x6, x7, [sp, #176]", "ldp x8, x30, [sp, #192]",
                "add sp, sp, #208",
                ".cfi_adjust_cfa_offset -208",
                ".cfi_restore x30",
                $unwrap,
                "br x16",
                "2:",
                "mov x1, #0", "movi d0, #0", "movi d1, #0", "movi d2, #0", "movi d3, #0",
                "ret",
                ".cfi_endproc",
                lookup = sym $lookup,
            )
        }
    };
}

#[cfg(target_arch = "aarch64")]
mod messengers {
    use super::{lookup, lookup_above, lookup_super, naked_asm};

    messenger!(objc_msgSend: lookup, "");
    messenger!(objc_msgSendSuper: lookup_super, "ldr x0, [x0]");
    messenger!(objc_msgSendSuper2: lookup_above, "ldr x0, [x0]");
}
