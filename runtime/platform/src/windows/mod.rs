//! Windows on x86-64. Beside what every system offers, it has a stand-in for `LD_PRELOAD`: `inject` starts a program
//! with a library in it, and `interpose` puts that library's functions in front of another's.

pub mod callers;
mod calls;
pub mod clock;
pub mod code;
pub mod console;
pub mod cpus;
pub mod exit;
pub mod fence;
pub mod futex;
mod image;
pub mod inject;
pub mod interpose;
pub mod limits;
pub mod loader;
pub mod machine;
pub mod mapping;
pub mod remote;
pub mod shared_memory;
pub mod signals;
mod thunks;
