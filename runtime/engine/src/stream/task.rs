//! A non-blocking call, shared between the request that stands for it and the stream that runs it.

use crate::execute::Program;
use colltune_host::Buffers;
use colltune_platform::{BiasedGuard, BiasedLock};
use std::sync::Arc;
use std::sync::atomic::{
    AtomicBool,
    Ordering::{Acquire, Relaxed, Release},
};

#[derive(Default)]
pub struct Work {
    /// `None` between calls.
    pub program: Option<Arc<Program>>,
    pub buffers: Box<Buffers>,
    pub label: u16,
    pub is_persistent: bool,
}

/// Its end shows without the stream's lock, which another thread may hold for a whole blocking call. It serves one call
/// after another.
#[derive(Default)]
pub struct Task {
    is_running: AtomicBool,
    has_work: AtomicBool,
    work: BiasedLock<Work>,
}

impl Task {
    #[inline]
    pub fn is_running(&self) -> bool {
        self.is_running.load(Acquire)
    }

    #[inline]
    pub(super) fn set_running(&self, is_running: bool) {
        self.is_running.store(is_running, Release);
    }

    #[inline]
    pub(crate) fn work(&self) -> BiasedGuard<'_, Work> {
        self.has_work.store(true, Relaxed);
        self.work.lock()
    }

    /// Whether it holds datatypes of its own.
    pub fn calls_host_when_dropped(&self) -> bool {
        self.work().buffers.has_derived_types()
    }

    /// For the application's thread, once the call has stopped running: puts the result in the caller's buffer, and lets
    /// go of that. A second time does nothing.
    #[inline]
    pub fn finish(&self) {
        if !self.has_work.load(Relaxed) {
            return;
        }
        let mut work = self.work();
        work.buffers.deliver();
        if work.is_persistent {
            work.buffers.rest();
        } else {
            work.buffers.unload();
            work.program = None;
        }
        self.has_work.store(false, Relaxed);
    }
}
