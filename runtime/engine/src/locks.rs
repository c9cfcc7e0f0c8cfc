//! The two ways in which the engine takes a lock.

use spin::mutex::{SpinMutex, SpinMutexGuard};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic ends the job, so a poisoned lock is never seen.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For locks that are almost never contended. The holder may share this thread's core, so it gets the core.
#[inline(always)]
pub fn spin_lock<T>(mutex: &SpinMutex<T>) -> SpinMutexGuard<'_, T> {
    loop {
        match mutex.try_lock() {
            Some(guard) => return guard,
            None => std::thread::yield_now(),
        }
    }
}
