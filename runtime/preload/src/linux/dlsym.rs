//! Stands in front of the loader's `dlsym`, by which a program finds both MPI's functions and its plug-ins'.

use super::by_handle::look_up;
use colltune_platform::loader::{Dlsym, next_dlsym};
use std::arch::naked_asm;
use std::ffi::{c_char, c_void};

/// What `RTLD_DEFAULT` and `RTLD_NEXT` find depends on the caller's address, so this must jump and not call.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn dlsym(handle: *mut c_void, name: *const c_char) -> *mut c_void {
    // The first instruction of each marks a place that may be called through a pointer.
    #[cfg(target_arch = "x86_64")]
    naked_asm!(
        "endbr64", "push rdi", "push rsi", "push rax", "call {}", "pop rcx", "pop rsi", "pop rdi", "jmp rax",
        sym route
    );
    #[cfg(target_arch = "aarch64")]
    naked_asm!(
        "hint #34", "stp x29, x30, [sp, #-32]!", "stp x0, x1, [sp, #16]", "bl {}", "mov x16, x0",
        "ldp x0, x1, [sp, #16]", "ldp x29, x30, [sp], #32", "br x16",
        sym route
    );
}

extern "C" fn route(handle: isize) -> Dlsym {
    const RTLD_NEXT: isize = -1;
    const RTLD_DEFAULT: isize = 0;
    if matches!(handle, RTLD_NEXT | RTLD_DEFAULT) { next_dlsym() } else { look_up }
}
