//! What the library needs from the operating system and the processor, behind one portable interface.
//!
//! No other crate of the library makes a system call of its own. Each system has a folder here, and every folder
//! offers the same items, but for the few marked below, so a port is one more folder. Nothing here knows about MPI.
//!
//! | To | Start at |
//! | --- | --- |
//! | share memory among the ranks of a node | [`SharedMemory`] |
//! | copy straight from or to another process | [`pull`] and [`push`] |
//! | sleep until another process calls | [`Futex`] |
//! | guard state that one thread mostly has to itself | [`BiasedLock`] |
//! | start a thread, and place it | [`spawn_without_signals`] and [`CpuSet`] |
//! | compute without disturbing the program's floating-point state | [`with_default_floats`] |
//! | find a loaded library and its symbols | [`loader`] |
//! | change which library a plug-in calls, on Linux | `plugin` |
//! | allocate apart from the program's heap | [`OwnHeap`] |
//! | do on Windows what `LD_PRELOAD` does on Linux | `inject` and `interpose` |
#![allow(unsafe_code)]

#[cfg(not(any(
    all(target_os = "linux", target_pointer_width = "64", target_endian = "little"),
    all(windows, target_arch = "x86_64")
)))]
compile_error!("the library needs 64-bit little-endian Linux, or Windows on x86-64");

mod biased_lock;
mod cpu_set;
mod extent;
mod floats;
mod heap;
pub mod os_text;
mod random;
#[cfg_attr(target_os = "linux", path = "linux/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;
mod thread;

pub use biased_lock::{BiasedGuard, BiasedLock, allow_biased_locks};
pub use cpu_set::CpuSet;
pub use extent::Extent;
pub use floats::{AdoptedFloatMode, FloatGuard, FloatMode, with_default_floats};
pub use heap::{OwnHeap, allocations, keep_heap_across_forks};
pub use system::callers::{file_and_address, visit_callers};
pub use system::clock::{has_steady_time_stamp_counter, now_ns, off_core_ns};
pub use system::code::populate_own_code;
pub use system::exit::exit_at_once;
pub use system::futex::Futex;
pub use system::limits::{cpu_quota, memory_left};
pub use system::loader;
pub use system::machine::{cpu_name, kinds_of_gpu_device, node_name, process_space};
pub use system::mapping::Mapping;
pub use system::remote::{ProcessId, pull, push};
pub use system::shared_memory::{Invitation, SharedMemory};
#[cfg(windows)]
pub use system::{console, inject, interpose};
#[cfg(target_os = "linux")]
pub use system::{plugin, unnamed_file};
pub use thread::spawn_without_signals;
