//! What machine this is.

use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{BufRead, BufReader};
use std::path::Path;

/// The processor's model, as tuning files record it.
pub fn cpu_name() -> String {
    let lines = File::open("/proc/cpuinfo").into_iter().flat_map(|file| BufReader::new(file).lines());
    let mut parts = Vec::new();
    // Only the first CPU's paragraph: the whole file is slow to make on a large node.
    for line in lines.map_while(Result::ok).take_while(|line| !line.is_empty()) {
        if let Some((field, value)) = line.split_once(':')
            && ["model name", "CPU implementer", "CPU part", "cpu"].contains(&field.trim())
        {
            parts.push(value.trim().to_owned());
        }
    }
    if parts.is_empty() { std::env::consts::ARCH.into() } else { parts.join(" ") }
}

/// The machine's host name.
pub fn node_name() -> String {
    fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().into()
}

/// The same for processes that can see each other: those of one running kernel, host name and PID namespace.
pub fn process_space() -> Option<u64> {
    let kernel = |name: &str| fs::read(format!("/proc/sys/kernel/{name}")).ok();
    let space = (kernel("random/boot_id")?, kernel("hostname")?, fs::read_link("/proc/self/ns/pid").ok()?);
    Some(BuildHasherDefault::<DefaultHasher>::default().hash_one(space))
}

/// The kinds of GPU that compute, and that this process could open.
pub fn kinds_of_gpu_device() -> usize {
    ["/dev/nvidiactl", "/dev/kfd", "/dev/dxg"].into_iter().filter(|device| Path::new(device).exists()).count()
}
