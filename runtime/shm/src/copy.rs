//! A long copy.
//!
//! From a few KiB on, glibc copies with `rep movsb`. AMD's Zen 3 runs that at a twentieth of its speed if the destination
//! lies a few bytes further into its page than the source. That is the usual case for a reader: the ring's chunks start
//! on cache lines, and a large block from `malloc` starts 16 bytes into a page.

const PAGE_BYTES: usize = 4096;
const SLOW_DISTANCES: std::ops::Range<usize> = 1..64;
/// This much is copied with vector instructions.
const PIECE_BYTES: usize = 2 << 10;

/// # Safety
/// As for [`std::ptr::copy`].
#[inline(always)]
pub unsafe fn copy_bytes(from: *const u8, to: *mut u8, len: usize) {
    // SAFETY: the caller's promise.
    unsafe { if len <= PIECE_BYTES { std::ptr::copy(from, to, len) } else { copy_long(from, to, len) } }
}

#[inline(never)]
unsafe fn copy_long(from: *const u8, to: *mut u8, len: usize) {
    let distance = to.addr().wrapping_sub(from.addr());
    // Pieces from the front would overwrite the rest of a source that the destination overlaps.
    let piece = if SLOW_DISTANCES.contains(&(distance % PAGE_BYTES)) && distance >= len { PIECE_BYTES } else { len };
    for offset in (0..len).step_by(piece) {
        // SAFETY: the caller's promise covers each piece.
        unsafe { std::ptr::copy(from.add(offset), to.add(offset), piece.min(len - offset)) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_copy_is_right_at_any_distance_and_with_overlap() {
        let original: Vec<u8> = (0..40_000u32).map(|at| (at % 251) as u8).collect();
        for (from, to) in [(0, 16), (0, 4112), (0, 12_304), (12_272, 0), (4080, 0), (0, 12_400)] {
            let (mut found, mut expected) = (original.clone(), original.clone());
            expected.copy_within(from..from + 9001, to);
            let start = found.as_mut_ptr();
            // SAFETY: both ranges lie in the vector.
            unsafe { copy_bytes(start.add(from), start.add(to), 9001) };
            assert!(found == expected, "from {from} to {to}");
        }
    }
}
