//! What is particular to Unix in starting a job. `windows` has the same items.

pub mod files;
pub mod signals;
pub mod usage;
