//! The limits of a job object are not read.

pub fn cpu_quota() -> Option<[u64; 2]> {
    None
}

pub fn memory_left() -> Option<u64> {
    None
}
