//! Linux. Nothing here needs a function that glibc 2.17 lacks.

pub mod callers;
pub mod clock;
pub mod code;
pub mod cpus;
mod elf;
pub mod exit;
pub mod fence;
pub mod futex;
mod handover;
pub mod limits;
pub mod loader;
pub mod machine;
pub mod mapping;
pub mod plugin;
pub mod remote;
pub mod shared_memory;
pub mod signals;
pub mod unnamed_file;
