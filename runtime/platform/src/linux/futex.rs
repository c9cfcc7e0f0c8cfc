//! Sleeping until a thread of any process calls.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

/// A count of wake-ups in a word that starts as 0, in shared or private memory. Nothing else may use the word.
///
/// It only says when to look, and orders no other access to memory.
#[derive(Clone, Copy)]
pub struct Futex<'a>(&'a AtomicU64);

impl<'a> Futex<'a> {
    #[inline]
    pub fn new(word: &'a AtomicU64) -> Self {
        Self(word)
    }

    #[inline]
    pub fn count(self) -> u32 {
        self.0.load(Relaxed) as u32
    }

    /// Adds one to the count and wakes all sleepers, which must be threads of one process.
    pub fn wake(self) {
        self.0.fetch_add(1, Relaxed);
        // SAFETY: the word is valid, and waking reads nothing else.
        unsafe { libc::syscall(libc::SYS_futex, self.0.as_ptr(), libc::FUTEX_WAKE, i32::MAX) };
    }

    /// Sleeps until the count is no longer `count`, or for `limit`. It may return early.
    pub fn sleep(self, count: u32, limit: Option<Duration>) {
        let limit =
            limit.map(|time| libc::timespec { tv_sec: time.as_secs() as _, tv_nsec: time.subsec_nanos().into() });
        let limit = limit.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
        // SAFETY: both pointers outlive the call. The kernel looks at the word's first half, which is the low one.
        unsafe { libc::syscall(libc::SYS_futex, self.0.as_ptr(), libc::FUTEX_WAIT, count, limit) };
    }
}
