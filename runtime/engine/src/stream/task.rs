//! A non-blocking call, shared between the request that stands for it and the stream that runs it.

use super::overdue;
use crate::execute::Program;
use crate::job::Job;
use crate::waiter::{self, WaitHistory, Waiter};
use colltune_host::Buffers;
use colltune_platform::{BiasedGuard, BiasedLock};
use colltune_shm::Progress;
use std::sync::Arc;
use std::sync::atomic::{
    AtomicBool,
    Ordering::{Acquire, Relaxed, Release},
};

#[derive(Default)]
pub struct Work {
    /// It stays between calls, since the next is likely to have the same.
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

    /// Returns once it has stopped running. `advance` moves its stream on, looking so often for a short message, and says
    /// whether anything moved.
    #[inline]
    pub fn wait(&self, job: &Job, advance: impl Fn(u32) -> bool) {
        Waiter::new(job).until(|waiter| {
            let has_moved = self.is_running() && advance(waiter.polls(WaitHistory::default()));
            if !self.is_running() {
                return Progress::Done;
            }
            if waiter.is_overdue() {
                self.report_overdue(job);
            }
            if has_moved { Progress::Moved } else { Progress::Stalled }
        });
    }

    #[cold]
    pub(crate) fn report_overdue(&self, job: &Job) {
        let work = self.work();
        if let Some(program) = &work.program {
            overdue::report(job, program, &work.buffers, None);
        }
    }

    pub(super) fn clear(&self) {
        let work = std::mem::take(&mut *self.work());
        // Not under the lock, since it may call the host.
        drop(work);
    }

    /// For the application's thread, once the call has stopped running: puts the result in the caller's buffer, and lets
    /// go of that. A second time does nothing.
    #[inline]
    pub fn finish(&self) {
        if !self.has_work.load(Relaxed) {
            return;
        }
        waiter::note_host_behind();
        let mut work = self.work();
        work.buffers.deliver();
        if work.is_persistent {
            work.buffers.rest();
        } else {
            work.buffers.unload();
        }
        self.has_work.store(false, Relaxed);
    }
}
