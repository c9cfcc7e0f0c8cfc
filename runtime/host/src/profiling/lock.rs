//! A lock for state that only the application's MPI calls use.
//!
//! An atomic exchange waits for the host's stores to reach its peers, which takes longer than all the rest of
//! recording a call. Below `MPI_THREAD_MULTIPLE` the application makes one call at a time, so a plain flag will do.

use crate::host::Host;
use crate::in_call::InCall;
use std::cell::UnsafeCell;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicBool, Ordering};

pub struct CallersLock<T> {
    may_be_contended: bool,
    is_held: AtomicBool,
    value: UnsafeCell<T>,
}

// SAFETY: the flag keeps threads apart, or else the application does, as `InCall` proves.
unsafe impl<T: Send> Sync for CallersLock<T> {}

pub struct Held<'a, T>(&'a CallersLock<T>);

impl<T> CallersLock<T> {
    pub fn new(host: &Host, value: T) -> Self {
        Self { may_be_contended: host.is_thread_multiple(), is_held: AtomicBool::new(false), value: value.into() }
    }

    #[inline(always)]
    pub fn lock<'a>(&'a self, _: InCall<'a>) -> Held<'a, T> {
        while self.is_held.load(Ordering::Acquire)
            || self.may_be_contended && self.is_held.swap(true, Ordering::Acquire)
        {
            std::thread::yield_now();
        }
        self.is_held.store(true, Ordering::Relaxed);
        Held(self)
    }
}

impl<T> Deref for Held<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: there is one guard at a time.
        unsafe { &*self.0.value.get() }
    }
}

impl<T> DerefMut for Held<'_, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: as above.
        unsafe { &mut *self.0.value.get() }
    }
}

impl<T> Drop for Held<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.is_held.store(false, Ordering::Release);
    }
}
