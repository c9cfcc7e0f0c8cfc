//! How the engine takes a lock that may be held for long. Those on the path of a call are `BiasedLock`s.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// A panic ends the job, so a poisoned lock is never seen.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
