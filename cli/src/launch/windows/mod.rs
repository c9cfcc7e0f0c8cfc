//! What is particular to Windows in starting a job. `unix` has the same items.

pub mod files;
pub mod signals;
pub mod usage;
