//! The ways into MPI that `LD_PRELOAD` alone does not cover.

pub mod by_handle;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
mod dlsym;
mod fortran_attributes;
