//! The limits that control groups and `ulimit` put on this process.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The folders of this process's control group and of those above it, in either version of the hierarchy.
fn control_groups(controller: &str) -> Vec<PathBuf> {
    let mut folders = Vec::new();
    for line in fs::read_to_string("/proc/self/cgroup").unwrap_or_default().lines() {
        let Some((controllers, group)) = line.split_once(':').and_then(|(_, rest)| rest.split_once(":/")) else {
            continue;
        };
        if controllers.is_empty() || controllers.split(',').any(|name| name == controller) {
            let root = Path::new("/sys/fs/cgroup").join(if controllers.is_empty() { "" } else { controller });
            folders.extend(Path::new(group).ancestors().map(|group| root.join(group)));
        }
    }
    folders
}

/// The numbers on the first line of a file that starts with `label`.
fn numbers(file: impl AsRef<Path>, label: &str) -> Vec<u64> {
    let text = fs::read_to_string(file).unwrap_or_default();
    let line = text.lines().find_map(|line| line.strip_prefix(label)).unwrap_or_default();
    line.split_whitespace().map_while(|word| word.parse().ok()).collect()
}

fn number(file: impl AsRef<Path>, label: &str) -> Option<u64> {
    numbers(file, label).first().copied()
}

/// The tightest CPU quota on this process: a number that is the same for all processes that share it, and the whole
/// cores that it allows them.
pub fn cpu_quota() -> Option<[u64; 2]> {
    let of_group = |folder: PathBuf| {
        let (quota, period) = match numbers(folder.join("cpu.max"), "")[..] {
            [quota, period] => (quota, period),
            _ => (number(folder.join("cpu.cfs_quota_us"), "")?, number(folder.join("cpu.cfs_period_us"), "")?),
        };
        Some([folder.metadata().ok()?.ino(), quota.checked_div(period)?])
    };
    control_groups("cpu").into_iter().filter_map(of_group).min_by_key(|&[_, cores]| cores)
}

/// The bytes that this process can still take before an allocation fails or the kernel kills it.
pub fn memory_left() -> Option<u64> {
    let kibibytes = |file, label| number(file, label).map(|count| count << 10);
    let under_ulimit =
        |(limit, used)| Some(number("/proc/self/limits", limit)?.saturating_sub(kibibytes("/proc/self/status", used)?));
    // Cached files count against a group too, but the kernel takes them back first.
    let in_group = |folder: PathBuf| {
        let left = |limit, used| {
            Some(number(folder.join(limit), "")?.saturating_sub(number(folder.join("memory.stat"), used)?))
        };
        left("memory.max", "anon ").or_else(|| left("memory.limit_in_bytes", "total_rss "))
    };
    let ulimits = [("Max address space", "VmSize:"), ("Max data size", "VmData:")].into_iter().filter_map(under_ulimit);
    let groups = control_groups("memory").into_iter().filter_map(in_group);
    ulimits.chain(groups).chain(kibibytes("/proc/meminfo", "MemAvailable:")).min()
}
