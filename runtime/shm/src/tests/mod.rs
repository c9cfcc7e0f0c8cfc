//! Tests of whole protocols, with all ranks in this process.

mod boards;
mod channels;
mod fixtures;
#[cfg(target_arch = "x86_64")]
mod kernels;
mod models;
mod traffic;
