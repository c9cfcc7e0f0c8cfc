//! A thread's affinity, and the machine's topology.

use std::fs;

pub fn read_affinity(mask: &mut [u64]) {
    // SAFETY: the size given is the mask's.
    unsafe { libc::sched_getaffinity(0, size_of_val(mask), mask.as_mut_ptr().cast()) };
}

pub fn set_affinity(mask: &[u64]) -> bool {
    // SAFETY: the size given is the mask's.
    unsafe { libc::sched_setaffinity(0, size_of_val(mask), mask.as_ptr().cast()) == 0 }
}

/// The CPU's socket, NUMA domain and last-level cache.
pub fn domains_of(cpu: usize) -> [Option<u32>; 3] {
    let folder = format!("/sys/devices/system/cpu/cpu{cpu}");
    let number = |file: &str| fs::read_to_string(format!("{folder}/{file}")).ok()?.trim().parse().ok();
    let mut entries = fs::read_dir(&folder).into_iter().flatten().flatten();
    let numa = entries.find_map(|entry| entry.file_name().to_str()?.strip_prefix("node")?.parse().ok());
    [number("topology/physical_package_id"), numa, number("cache/index3/id")]
}
