//! The innermost loops. Each is compiled for the common lengths of a run, so that a short run costs a load and a store.
//!
//! `PACK` gives the direction. Every function asks that the runs and the packed bytes it names can be accessed in that
//! direction, and that the two do not overlap.

use crate::copy::copy_bytes;
use std::ptr::{copy_nonoverlapping, with_exposed_provenance_mut};

/// One direction of a grid of runs.
#[derive(Clone, Copy)]
pub(super) struct GridAxis {
    pub count: usize,
    pub stride: isize,
    pub packed_stride: usize,
}

impl GridAxis {
    pub const SINGLE: Self = Self { count: 1, stride: 0, packed_stride: 0 };
}

/// A byte's address in the caller's layout, and its address among the packed bytes.
#[derive(Clone, Copy)]
pub(super) struct Addresses {
    pub laid_out: usize,
    pub packed: usize,
}

impl Addresses {
    #[inline(always)]
    pub fn plus(self, laid_out: isize, packed: usize) -> Self {
        Self { laid_out: self.laid_out.wrapping_add_signed(laid_out), packed: self.packed.wrapping_add(packed) }
    }

    #[inline(always)]
    pub fn along(self, axis: GridAxis, steps: usize) -> Self {
        self.plus(axis.stride.wrapping_mul(steps as isize), axis.packed_stride * steps)
    }
}

/// Moves exactly `N` bytes, or from `N` to `2 * N` as the first and the last `N`. With `N` at 0 it moves any number.
#[inline(always)]
unsafe fn move_run<const PACK: bool, const N: usize, const EXACT: bool>(at: Addresses, len: usize) {
    let (from, to) = if PACK { (at.laid_out, at.packed) } else { (at.packed, at.laid_out) };
    let (from, to) = (with_exposed_provenance_mut::<u8>(from), with_exposed_provenance_mut::<u8>(to));
    // SAFETY: the caller's promise, and `len` is at least `N`.
    unsafe {
        if N == 0 {
            return copy_bytes(from, to, len);
        }
        copy_nonoverlapping(from, to, N);
        if !EXACT {
            copy_nonoverlapping(from.add(len - N), to.add(len - N), N);
        }
    }
}

/// Calls the form of a loop that suits runs of this length.
macro_rules! for_length {
    ($len:expr, $function:ident $arguments:tt) => {
        match $len {
            1 => $function::<PACK, 1, true> $arguments,
            2 => $function::<PACK, 2, true> $arguments,
            3 => $function::<PACK, 3, true> $arguments,
            4 => $function::<PACK, 4, true> $arguments,
            5..8 => $function::<PACK, 4, false> $arguments,
            8 => $function::<PACK, 8, true> $arguments,
            9..16 => $function::<PACK, 8, false> $arguments,
            16 => $function::<PACK, 16, true> $arguments,
            24 => $function::<PACK, 24, true> $arguments,
            17..=32 => $function::<PACK, 16, false> $arguments,
            33..=64 => $function::<PACK, 32, false> $arguments,
            65..=128 => $function::<PACK, 64, false> $arguments,
            _ => $function::<PACK, 0, false> $arguments,
        }
    };
}

#[inline(always)]
pub(super) unsafe fn one_run<const PACK: bool>(at: Addresses, len: usize) {
    // SAFETY: the caller's promise.
    unsafe {
        match len {
            4..8 => move_run::<PACK, 4, false>(at, len),
            8..=16 => move_run::<PACK, 8, false>(at, len),
            17..=32 => move_run::<PACK, 16, false>(at, len),
            33..=64 => move_run::<PACK, 32, false>(at, len),
            _ => move_run::<PACK, 0, false>(at, len),
        }
    }
}

/// Runs of one length at one stride, which are neighbours when packed.
#[inline]
pub(super) unsafe fn row<const PACK: bool>(at: Addresses, len: usize, count: usize, stride: isize) {
    // SAFETY: the caller's promise.
    unsafe { for_length!(len, row_of(at, len, count, stride)) }
}

#[inline(never)]
unsafe fn row_of<const PACK: bool, const N: usize, const EXACT: bool>(
    at: Addresses,
    len: usize,
    count: usize,
    stride: isize,
) {
    // SAFETY: the caller's promise.
    unsafe {
        move_along::<PACK, N, EXACT>(at, len, GridAxis { count, stride, packed_stride: if EXACT { N } else { len } })
    }
}

/// Rows of runs of one length.
#[inline]
pub(super) unsafe fn grid<const PACK: bool>(at: Addresses, len: usize, row: GridAxis, rows: GridAxis) {
    // SAFETY: the caller's promise.
    unsafe { for_length!(len, grid_of(at, len, row, rows)) }
}

#[inline(never)]
unsafe fn grid_of<const PACK: bool, const N: usize, const EXACT: bool>(
    at: Addresses,
    len: usize,
    row: GridAxis,
    rows: GridAxis,
) {
    for index in 0..rows.count {
        // SAFETY: the caller's promise.
        unsafe { move_along::<PACK, N, EXACT>(at.along(rows, index), len, row) };
    }
}

#[inline(always)]
unsafe fn move_along<const PACK: bool, const N: usize, const EXACT: bool>(
    mut at: Addresses,
    len: usize,
    axis: GridAxis,
) {
    let mut left = axis.count;
    while (1..=24).contains(&N) && left >= 4 {
        for step in 0..4 {
            // SAFETY: the caller's promise.
            unsafe { move_run::<PACK, N, EXACT>(at.along(axis, step), len) };
        }
        (at, left) = (at.along(axis, 4), left - 4);
    }
    for _ in 0..left {
        // SAFETY: the caller's promise.
        unsafe { move_run::<PACK, N, EXACT>(at, len) };
        at = at.along(axis, 1);
    }
}

/// Runs of one length at listed displacements.
#[inline]
pub(super) unsafe fn listed<const PACK: bool>(at: Addresses, len: usize, displacements: &[isize]) {
    // SAFETY: the caller's promise.
    unsafe { for_length!(len, listed_of(at, len, displacements)) }
}

#[inline(never)]
unsafe fn listed_of<const PACK: bool, const N: usize, const EXACT: bool>(
    at: Addresses,
    len: usize,
    displacements: &[isize],
) {
    let len = if EXACT { N } else { len };
    for (index, &displacement) in displacements.iter().enumerate() {
        // SAFETY: the caller's promise.
        unsafe { move_run::<PACK, N, EXACT>(at.plus(displacement, index * len), len) };
    }
}
