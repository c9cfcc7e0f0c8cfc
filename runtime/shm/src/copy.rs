//! A long copy.
//!
//! From about 2 KiB on, glibc copies with `rep movsb`. That suits Intel's processors. On AMD's Zen 3, a loop of vector
//! moves is a tenth faster between two cores. `rep movsb` also drops to a twentieth of its speed there if the destination
//! lies a few bytes further into its page than the source. That is the usual case for a reader: the ring's chunks start
//! on cache lines, and a large block from `malloc` starts 16 bytes into a page.

const LONGEST_SHORT_COPY: usize = 2 << 10;

/// # Safety
/// As for [`std::ptr::copy`].
#[inline(always)]
pub unsafe fn copy_bytes(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller's promise.
    unsafe { if len <= LONGEST_SHORT_COPY { std::ptr::copy(from, to, len) } else { copy_long(from, to, len) } }
}

#[inline(never)]
unsafe fn copy_long(from: *const u8, to: *mut u8, len: usize) {
    #[cfg(target_arch = "x86_64")]
    if vectors::are_faster(from, to, len) {
        // SAFETY: the caller's promise, and the test has checked the rest.
        return unsafe { vectors::copy_forwards(from, to, len) };
    }
    // SAFETY: the caller's promise.
    unsafe { std::ptr::copy(from, to, len) }
}

#[cfg(target_arch = "x86_64")]
mod vectors {
    use std::arch::x86_64::{__cpuid, __m256i};
    use std::mem::MaybeUninit;
    use std::sync::LazyLock;

    const PAGE_BYTES: usize = 4096;
    const SLOW_DISTANCES: std::ops::Range<usize> = 1..64;
    type Vector = MaybeUninit<__m256i>;

    static IS_AMD_WITH_AVX2: LazyLock<bool> = LazyLock::new(|| {
        // SAFETY: every x86-64 processor has the instruction and this leaf.
        #[allow(unused_unsafe, reason = "older compilers ask for it")]
        let vendor = unsafe { __cpuid(0) };
        [vendor.ebx, vendor.edx, vendor.ecx].map(u32::to_le_bytes).as_flattened() == b"AuthenticAMD"
            && is_x86_feature_detected!("avx2")
    });

    /// Also says that [`copy_forwards`] may be used.
    #[inline]
    pub fn are_faster(from: *const u8, to: *mut u8, len: usize) -> bool {
        let distance = to.addr().wrapping_sub(from.addr());
        distance >= len && (len > PAGE_BYTES || SLOW_DISTANCES.contains(&(distance % PAGE_BYTES))) && *IS_AMD_WITH_AVX2
    }

    /// # Safety
    /// As for [`std::ptr::copy`], but the destination does not start inside the source, and the processor has AVX2.
    #[target_feature(enable = "avx2")]
    pub unsafe fn copy_forwards(from: *const u8, to: *mut u8, len: usize) {
        let whole = len - len % size_of::<[Vector; 4]>();
        // SAFETY: the caller's promise. Bytes are read before any that lie further on are written.
        unsafe {
            for offset in (0..whole).step_by(size_of::<[Vector; 4]>()) {
                let (from, to) = (from.add(offset).cast::<Vector>(), to.add(offset).cast::<Vector>());
                let vectors = [0, 1, 2, 3].map(|index| from.add(index).read_unaligned());
                for (index, vector) in vectors.into_iter().enumerate() {
                    to.add(index).write_unaligned(vector);
                }
                // Or the compiler would turn the loop back into a call of `memmove`.
                std::arch::asm!("", options(nostack, preserves_flags));
            }
            std::ptr::copy(from.add(whole), to.add(whole), len - whole);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(copy: unsafe fn(*const u8, *mut u8, usize), places: &[(usize, usize)]) {
        let original: Vec<u8> = (0..40_000u32).map(|at| (at % 251) as u8).collect();
        for &(from, to) in places {
            let (mut found, mut expected) = (original.clone(), original.clone());
            expected.copy_within(from..from + 9001, to);
            let start = found.as_mut_ptr();
            // SAFETY: both ranges lie in the vector, and the callers mind the rest.
            unsafe { copy(start.add(from), start.add(to), 9001) };
            assert!(found == expected, "from {from} to {to}");
        }
    }

    #[test]
    fn a_long_copy_is_right_at_any_distance_and_with_overlap() {
        let forwards = [(0, 12_304), (12_272, 0), (4080, 0), (5, 0), (0, 12_400)];
        check(copy_bytes, &forwards);
        check(copy_bytes, &[(0, 16), (0, 4112)]);
        #[cfg(target_arch = "x86_64")]
        if is_x86_feature_detected!("avx2") {
            check(vectors::copy_forwards, &forwards);
        }
    }
}
