//! An allocator whose memory comes straight from the system.

pub use dlmalloc::GlobalDlmalloc as OwnHeap;

/// Windows has no `fork`.
pub fn keep_heap_across_forks() {}
