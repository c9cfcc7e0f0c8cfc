//! The symbols that `libcolltune.so` exports. Each passes straight to the host while colltune has nothing to do.
//!
//! Every argument is taken as a machine word, which serves all three ABIs. The `unsafe` functions here all ask the same
//! of their callers: that the words are the arguments of a correct call of the MPI function that they serve.
#![allow(unsafe_code)]

#[macro_use]
mod export;

mod collectives;
mod communicators;
mod indirect;
mod invocation;
mod lifecycle;
#[cfg(target_os = "linux")]
mod linux;
mod messages;
mod one_sided;
mod requests;
mod self_attributes;
mod tools;
#[cfg(windows)]
mod windows;

#[global_allocator]
static HEAP: colltune_platform::OwnHeap = colltune_platform::OwnHeap;
