//! What a thread does between two looks for a message: at first nothing, and then what the host's own wait would do.

use crate::agenda::HostAccess;
use crate::job::Job;

/// About 3 us, which covers a message between two cores many times over.
const QUIET_POLLS: u32 = 128;
/// Reading the clock and visiting other communicators cost more than a look at the host, so they are rarer.
const PAUSES_PER_CLOCK_READING: u32 = 16;
/// Another thread or job may want the core even where the ranks have one each.
const PAUSES_PER_YIELD: u32 = 1024;

pub struct Waiter<'a> {
    job: &'a Job,
    quiet_polls: u32,
    pauses: u32,
    is_attending: bool,
}

impl<'a> Waiter<'a> {
    #[inline(always)]
    pub fn new(job: &'a Job) -> Self {
        Self { job, quiet_polls: Self::quiet_polls(job), pauses: 0, is_attending: false }
    }

    /// For a caller that has just made the quiet polls itself.
    #[inline(always)]
    pub fn after_quiet_polls(job: &'a Job) -> Self {
        Self { job, quiet_polls: 0, pauses: 0, is_attending: false }
    }

    /// How often a message may be looked for before anything else is done.
    #[inline(always)]
    pub fn quiet_polls(job: &Job) -> u32 {
        if job.machine.is_oversubscribed { 0 } else { QUIET_POLLS }
    }

    #[inline(always)]
    pub fn note_progress(&mut self) {
        self.quiet_polls = Self::quiet_polls(self.job);
    }

    /// Whether the quiet polls are over.
    #[inline(always)]
    pub fn is_past_quiet_polls(&self) -> bool {
        self.quiet_polls == 0
    }

    /// Now and then it gives the time, for chores of the caller's own.
    #[inline(always)]
    pub fn pause(&mut self) -> Option<u64> {
        self.job.relieve_shortage();
        if self.quiet_polls == 0 {
            return self.serve_others();
        }
        self.quiet_polls -= 1;
        std::hint::spin_loop();
        None
    }

    /// A one-sided call on another rank may be waiting for this one's host, so the host gets a turn in every pause.
    #[inline(never)]
    fn serve_others(&mut self) -> Option<u64> {
        let job = self.job;
        if !self.is_attending {
            self.is_attending = true;
            job.doorbell.count_attending(1);
        }
        self.pauses = self.pauses.wrapping_add(1);
        let now_ns =
            if self.pauses.is_multiple_of(PAUSES_PER_CLOCK_READING) { Some(job.outside.now_ns()) } else { None };
        job.advance_all(HostAccess::Everything, now_ns);
        job.outside.drive_progress();
        if job.machine.is_oversubscribed || self.pauses.is_multiple_of(PAUSES_PER_YIELD) {
            job.outside.yield_core();
        }
        now_ns
    }
}

impl Drop for Waiter<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.is_attending {
            self.job.doorbell.count_attending(-1);
        }
    }
}
