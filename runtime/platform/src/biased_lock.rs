//! A spin lock that one thread can take with plain loads and stores.
//!
//! An atomic read-modify-write waits for all earlier stores to land. After a message through shared memory that takes a
//! trip to the peer's core, so with an ordinary lock, short calls that follow each other cannot overlap.
//!
//! The first thread to take a lock many times in a row becomes its *favourite*, and the lock is *biased* to it until
//! another thread wants it. The two then meet as in Dekker's algorithm, with the whole cost of the fence on the other:
//!
//! ```text
//! the favourite                      another thread
//!                                    takes `is_taken`
//! sets `is_held_by_favourite`        clears `biased_to`
//! (no instruction)                   `fence_all_threads`
//! reads `biased_to`                  reads `is_held_by_favourite`
//! ```
//!
//! At least one of them sees the other's store, and steps back.

use crate::system::fence::{allow_fencing_all_threads, fence_all_threads, this_thread};
use std::cell::UnsafeCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize, compiler_fence};

/// Ending a bias takes microseconds, so it has to be earned by this many turns in a row.
const TURNS_FOR_A_BIAS: u32 = 512;
const NOBODY: usize = 0;

static MAY_BIAS: AtomicBool = AtomicBool::new(false);

/// Until this has returned, and on a system that cannot fence other threads, no lock is biased. It can take milliseconds.
pub fn allow_biased_locks() {
    MAY_BIAS.store(allow_fencing_all_threads(), Release);
}

#[derive(Default)]
pub struct BiasedLock<T> {
    /// The favourite, or nobody.
    biased_to: AtomicUsize,
    /// Only the favourite writes this.
    is_held_by_favourite: AtomicBool,
    /// The ordinary lock. It guards all changes to `biased_to` and to the next three fields.
    is_taken: AtomicBool,
    /// Set once, since a former favourite could still be about to write `is_held_by_favourite`.
    favourite: AtomicUsize,
    latest_taker: AtomicUsize,
    turns_in_a_row: AtomicU32,
    value: UnsafeCell<T>,
}

// SAFETY: there is at most one guard at a time, and only a guard reaches the value.
unsafe impl<T: Send> Sync for BiasedLock<T> {}

impl<T> BiasedLock<T> {
    pub const fn new(value: T) -> Self {
        Self {
            biased_to: AtomicUsize::new(NOBODY),
            is_held_by_favourite: AtomicBool::new(false),
            is_taken: AtomicBool::new(false),
            favourite: AtomicUsize::new(NOBODY),
            latest_taker: AtomicUsize::new(NOBODY),
            turns_in_a_row: AtomicU32::new(0),
            value: UnsafeCell::new(value),
        }
    }

    /// For locks that are almost never contended. The holder may share this thread's core, so it gets the core.
    #[inline(always)]
    pub fn lock(&self) -> BiasedGuard<'_, T> {
        loop {
            match self.try_lock() {
                Some(guard) => return guard,
                None => std::thread::yield_now(),
            }
        }
    }

    /// `None` if any thread holds it, this one included.
    #[inline(always)]
    pub fn try_lock(&self) -> Option<BiasedGuard<'_, T>> {
        let thread = this_thread();
        if self.biased_to.load(Relaxed) == thread {
            if self.is_held_by_favourite.load(Relaxed) {
                return None;
            }
            self.is_held_by_favourite.store(true, Relaxed);
            compiler_fence(SeqCst);
            if self.biased_to.load(Acquire) == thread {
                return Some(BiasedGuard { lock: self, flag: &self.is_held_by_favourite, on_its_thread: PhantomData });
            }
            self.is_held_by_favourite.store(false, Release);
        }
        Some(BiasedGuard { lock: self, flag: self.take_without_bias(thread)?, on_its_thread: PhantomData })
    }

    /// Gives the flag by which the thread now holds the lock.
    #[inline(never)]
    fn take_without_bias(&self, thread: usize) -> Option<&AtomicBool> {
        self.is_taken.compare_exchange(false, true, Acquire, Relaxed).ok()?;
        if self.biased_to.load(Relaxed) != NOBODY {
            self.biased_to.store(NOBODY, Relaxed);
            fence_all_threads();
        }
        if self.is_held_by_favourite.load(Acquire) {
            self.is_taken.store(false, Release);
            return None;
        }
        if !self.earns_a_bias(thread) {
            return Some(&self.is_taken);
        }
        self.favourite.store(thread, Relaxed);
        self.is_held_by_favourite.store(true, Relaxed);
        self.biased_to.store(thread, Relaxed);
        self.is_taken.store(false, Release);
        Some(&self.is_held_by_favourite)
    }

    /// Counts a turn.
    fn earns_a_bias(&self, thread: usize) -> bool {
        let turns = if self.latest_taker.load(Relaxed) == thread { self.turns_in_a_row.load(Relaxed) + 1 } else { 1 };
        self.latest_taker.store(thread, Relaxed);
        self.turns_in_a_row.store(turns % TURNS_FOR_A_BIAS, Relaxed);
        turns == TURNS_FOR_A_BIAS && [NOBODY, thread].contains(&self.favourite.load(Relaxed)) && MAY_BIAS.load(Acquire)
    }
}

pub struct BiasedGuard<'a, T> {
    lock: &'a BiasedLock<T>,
    flag: &'a AtomicBool,
    on_its_thread: PhantomData<*mut T>,
}

impl<T> Deref for BiasedGuard<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: this is the only guard.
        unsafe { &*self.lock.value.get() }
    }
}

impl<T> DerefMut for BiasedGuard<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this is the only guard.
        unsafe { &mut *self.lock.value.get() }
    }
}

impl<T> Drop for BiasedGuard<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.flag.store(false, Release);
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;
    use std::hint::black_box;
    use std::thread::scope;

    fn biased_to_this_thread() -> BiasedLock<u64> {
        allow_biased_locks();
        let lock = BiasedLock::new(0);
        for _ in 0..TURNS_FOR_A_BIAS {
            drop(lock.lock());
        }
        assert_eq!(lock.biased_to.load(Relaxed), this_thread());
        lock
    }

    fn another_thread_gets(lock: &BiasedLock<u64>) -> bool {
        scope(|threads| threads.spawn(|| lock.try_lock().is_some()).join().unwrap())
    }

    #[test]
    fn a_held_lock_is_refused_to_every_thread_before_during_and_after_a_bias() {
        let lock = biased_to_this_thread();
        for turn in 0..2 * TURNS_FOR_A_BIAS {
            let guard = lock.lock();
            assert!(lock.try_lock().is_none());
            if turn % TURNS_FOR_A_BIAS < 2 {
                assert!(!another_thread_gets(&lock));
                assert!(lock.try_lock().is_none());
            }
            drop(guard);
        }
        assert!(another_thread_gets(&lock));
    }

    #[test]
    fn only_the_first_favourite_gets_a_bias() {
        let lock = biased_to_this_thread();
        let take_many_turns = || (0..2 * TURNS_FOR_A_BIAS).for_each(|_| drop(lock.lock()));
        scope(|threads| threads.spawn(take_many_turns).join().unwrap());
        assert_eq!(lock.biased_to.load(Relaxed), NOBODY);
        take_many_turns();
        assert_eq!(lock.biased_to.load(Relaxed), this_thread());
    }

    #[test]
    fn no_update_is_lost_while_another_thread_keeps_ending_the_bias() {
        const VISITS: u64 = 20_000;
        let (lock, mut own_turns) = (biased_to_this_thread(), 0);
        let add_slowly = || {
            let mut guard = lock.lock();
            let before = black_box(*guard);
            std::hint::spin_loop();
            *guard = black_box(before + 1);
        };
        scope(|threads| {
            let visitor = threads.spawn(|| {
                for _ in 0..VISITS {
                    while lock.biased_to.load(Relaxed) == NOBODY {
                        std::thread::yield_now();
                    }
                    add_slowly();
                }
            });
            while !visitor.is_finished() {
                add_slowly();
                own_turns += 1;
                // The two may have only one core between them.
                if own_turns % 2000 == 0 {
                    std::thread::yield_now();
                }
            }
        });
        assert_eq!(*lock.lock(), own_turns + VISITS);
    }
}
