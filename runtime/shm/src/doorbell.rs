//! How a waiting rank wakes the helper thread of a peer that has left unfinished work behind.
//!
//! These words only say when to look; the work itself is guarded by locks, and a missed ring is repeated. So every
//! access is `Relaxed`.

use colltune_platform::Futex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

const RINGS: usize = 0;
const UNFINISHED: usize = 16;
const ATTENDING: usize = 17;

#[derive(Clone, Copy)]
pub struct Doorbell<'a>(&'a [AtomicU64]);

impl<'a> Doorbell<'a> {
    pub(crate) fn new(header: &'a [AtomicU64]) -> Self {
        Self(header)
    }

    /// A doorbell that only this process can ring.
    pub fn private() -> Doorbell<'static> {
        Doorbell(Vec::leak((0..=ATTENDING).map(|_| AtomicU64::new(0)).collect()))
    }

    /// Shows whether this rank has calls that it has started and not finished.
    #[inline]
    pub fn set_has_unfinished(self, has_unfinished: bool) {
        self.0[UNFINISHED].store(has_unfinished.into(), Relaxed);
    }

    #[inline]
    pub fn has_unfinished(self) -> bool {
        self.0[UNFINISHED].load(Relaxed) != 0
    }

    /// Counts the application's threads that are advancing those calls themselves.
    #[inline]
    pub fn count_attending(self, change: i64) {
        self.0[ATTENDING].fetch_add(change as u64, Relaxed);
    }

    pub fn is_attended(self) -> bool {
        self.0[ATTENDING].load(Relaxed) != 0
    }

    pub fn ring_if_neglected(self) {
        if self.has_unfinished() && !self.is_attended() {
            self.ring();
        }
    }

    pub fn ring(self) {
        Futex::new(&self.0[RINGS]).wake();
    }

    pub fn rings(self) -> u32 {
        Futex::new(&self.0[RINGS]).count()
    }

    /// Sleeps until the count of rings is no longer `rings`, or for `limit`.
    pub fn sleep(self, rings: u32, limit: Option<Duration>) {
        Futex::new(&self.0[RINGS]).sleep(rings, limit);
    }
}
