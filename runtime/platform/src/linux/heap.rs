//! An allocator whose memory comes straight from the system. Blocks of ours among the program's would change when the C
//! library grows and trims its heap, and so how many page faults the program takes.

pub use dlmalloc::GlobalDlmalloc as OwnHeap;

/// Comes before a thread of ours starts, which could otherwise hold the heap's lock while the program forks.
pub fn keep_heap_across_forks() {
    // SAFETY: it takes the heap's lock to register its handlers, and does so only once.
    unsafe { dlmalloc::enable_alloc_after_fork() }
}
