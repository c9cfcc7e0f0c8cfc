//! Clocks.

use std::fs;

/// Nanoseconds on a clock that all processes of a node share.
#[inline]
pub fn now_ns() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place for the result.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

/// How long the main thread has been ready to run with no core to run on; 0 where the system does not say.
pub fn off_core_ns() -> u64 {
    let statistics = fs::read_to_string("/proc/self/schedstat").unwrap_or_default();
    statistics.split_whitespace().nth(1).and_then(|ns| ns.parse().ok()).unwrap_or(0)
}

/// Whether x86's time-stamp counter is steady and the same on all cores. Only then does the kernel keep time by it.
pub fn has_steady_time_stamp_counter() -> bool {
    let source = fs::read_to_string("/sys/devices/system/clocksource/clocksource0/current_clocksource");
    source.is_ok_and(|source| source.trim() == "tsc")
}
