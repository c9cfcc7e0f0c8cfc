//! Hints that start a cache line's trip from another core early. They act only on x86-64, where they have been measured.

#[inline(always)]
pub fn prefetch_to_write(_address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch changes no memory and never faults.
    unsafe {
        std::arch::asm!("prefetchw [{}]", in(reg) _address, options(nostack, preserves_flags, readonly))
    };
}

#[inline(always)]
pub fn prefetch_to_read(_address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: as above.
    unsafe {
        std::arch::asm!("prefetcht0 [{}]", in(reg) _address, options(nostack, preserves_flags, readonly))
    };
}
