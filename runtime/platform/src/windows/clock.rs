//! Clocks.

use std::sync::LazyLock;
use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};

const FRACTION_BITS: u32 = 32;

/// In fixed point. The frequency is set at boot, and is the same for all processes.
static NS_PER_TICK: LazyLock<u128> = LazyLock::new(|| {
    let mut frequency = 1;
    // SAFETY: `frequency` is a valid place for the result.
    unsafe { QueryPerformanceFrequency(&mut frequency) };
    (1_000_000_000 << FRACTION_BITS) / frequency as u128
});

/// Nanoseconds on a clock that all processes of a node share. It usually moves in steps of 100.
#[inline]
pub fn now_ns() -> u64 {
    let mut ticks = 0;
    // SAFETY: `ticks` is a valid place for the result.
    unsafe { QueryPerformanceCounter(&mut ticks) };
    ((ticks as u128 * *NS_PER_TICK) >> FRACTION_BITS) as u64
}

/// Windows does not say how long a thread has waited for a core.
pub fn off_core_ns() -> u64 {
    0
}

/// Windows does not say whether it trusts the counter to be the same on all cores.
pub fn has_steady_time_stamp_counter() -> bool {
    false
}
