//! An allocator whose memory comes straight from the system. Blocks of ours among the program's would change when the C
//! library grows and trims its heap, and so how many page faults the program takes.

use dlmalloc::GlobalDlmalloc;
use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

static ALLOCATIONS: AtomicU64 = AtomicU64::new(0);

pub struct OwnHeap;

/// How many blocks [`OwnHeap`] has given out or resized.
pub fn allocations() -> u64 {
    ALLOCATIONS.load(Relaxed)
}

fn counted(block: *mut u8) -> *mut u8 {
    ALLOCATIONS.fetch_add(1, Relaxed);
    block
}

// SAFETY: each call is passed on as it came, with its caller's promises.
unsafe impl GlobalAlloc for OwnHeap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        counted(unsafe { GlobalDlmalloc.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        counted(unsafe { GlobalDlmalloc.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, len: usize) -> *mut u8 {
        // SAFETY: as above.
        counted(unsafe { GlobalDlmalloc.realloc(block, layout, len) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { GlobalDlmalloc.dealloc(block, layout) }
    }
}

/// Comes before a thread of ours starts, which could otherwise hold the heap's lock while the program forks.
pub fn keep_heap_across_forks() {
    #[cfg(unix)]
    // SAFETY: it takes the heap's lock to register its handlers, and does so only once.
    unsafe {
        dlmalloc::enable_alloc_after_fork()
    }
}
