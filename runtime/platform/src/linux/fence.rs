//! A memory fence that one thread makes on behalf of all the others.

use std::ffi::c_int;

fn membarrier(command: c_int) -> bool {
    // SAFETY: these commands take no pointer.
    unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
}

/// Says whether [`fence_all_threads`] may be called. It needs Linux 4.14.
pub fn allow_fencing_all_threads() -> bool {
    membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)
}

/// Returns once each thread of this process has passed a full fence. Other processes are not disturbed.
pub fn fence_all_threads() {
    assert!(membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED), "the kernel has withdrawn membarrier");
}

/// A number that no other living thread has, and that is not 0.
#[inline(always)]
pub fn this_thread() -> usize {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the ABI keeps the thread pointer in the first word of this segment. Reading it spares each lock a call.
    unsafe {
        let pointer;
        std::arch::asm!("mov {}, fs:0", out(reg) pointer, options(pure, readonly, nostack, preserves_flags));
        pointer
    }
    #[cfg(not(target_arch = "x86_64"))]
    // SAFETY: it takes no arguments.
    unsafe {
        libc::pthread_self() as usize
    }
}
