//! How a thread waits, and how the host gets the turns that its own call would have given it.
//!
//! A host moves all its traffic whenever it waits, and programs lean on that. So colltune drives it in three places:
//!
//! - between the looks of a wait, in [`Waiter::pause`];
//! - now and then in calls that never had to wait, as `HostTurns` decides;
//! - when a test or a probe finds nothing just after a collective, in [`look_with_host_caught_up`].

use crate::agenda::HostAccess;
use crate::job::Job;
use colltune_shm::Progress;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// About 700 ns, which covers a message between two distant cores.
const QUIET_POLLS: u32 = 32;
/// Between two pauses of a wait that is long anyway. The host is then served about as promptly as in its own wait.
const BRISK_POLLS: u32 = 2;
/// After so many of those, quiet polls get another try.
const BRISK_WAITS: u8 = 16;
/// Reading the clock costs as much as a look at the host, so it is rarer.
const PAUSES_PER_CLOCK_READING: u32 = 16;
/// Another thread or job may want the core even where the ranks have one each.
const PAUSES_PER_YIELD: u32 = 1024;
/// Where the host is told to sleep, a peer that is on its way is still awaited awake.
const PAUSES_BEFORE_REST: u32 = 64;
pub const OVERDUE_MINUTES: u64 = 2;

/// Whether one of colltune's collectives has ended since a test or a probe last brought the host up to date.
static IS_HOST_BEHIND: AtomicBool = AtomicBool::new(false);
/// Whether the host's turn has fallen on the start of a non-blocking call, which may not drive it.
static IS_TURN_OWED: AtomicBool = AtomicBool::new(false);
static HAS_BEEN_OVERDUE: AtomicBool = AtomicBool::new(false);

/// What a stream remembers of its waits. Quiet polls gain little in a long one, and a peer may be late because it waits for
/// this rank's host, so the next few waits then go without them.
#[derive(Clone, Copy, Default)]
pub struct WaitHistory {
    /// The wait at hand is among them.
    brisk_waits: u8,
}

impl WaitHistory {
    /// Gives the polls of its first look.
    #[inline(always)]
    pub fn begin_wait(&mut self, polls: u32) -> u32 {
        self.brisk_waits = self.brisk_waits.saturating_sub(1);
        self.limit(polls)
    }

    #[inline(always)]
    fn limit(self, polls: u32) -> u32 {
        if self.brisk_waits > 0 { polls.min(BRISK_POLLS) } else { polls }
    }
}

pub struct Waiter<'a> {
    job: &'a Job,
    /// Since anything last moved.
    pauses: u32,
    stuck_since_ns: Option<u64>,
    now_ns: Option<u64>,
    has_paused: bool,
    is_attending: bool,
}

impl<'a> Waiter<'a> {
    #[inline(always)]
    pub fn new(job: &'a Job) -> Self {
        Self { job, pauses: 0, stuck_since_ns: None, now_ns: None, has_paused: false, is_attending: false }
    }

    /// How often a message may be looked for before the first pause. It is never 0.
    #[inline(always)]
    pub fn quiet_polls(job: &Job) -> u32 {
        if job.machine.is_oversubscribed { 1 } else { QUIET_POLLS }
    }

    /// The same for this wait's next look.
    #[inline(always)]
    pub fn polls(&self, history: WaitHistory) -> u32 {
        self.history(history).limit(Self::quiet_polls(self.job))
    }

    /// For the stream's next wait.
    #[inline(always)]
    pub fn history(&self, so_far: WaitHistory) -> WaitHistory {
        if self.has_paused && so_far.brisk_waits == 0 { WaitHistory { brisk_waits: BRISK_WAITS } } else { so_far }
    }

    /// Polls until that says `Done`, with a pause after each poll that moves nothing.
    #[inline(always)]
    pub fn until(&mut self, mut poll: impl FnMut(&Self) -> Progress) {
        loop {
            match poll(self) {
                Progress::Done => return,
                Progress::Moved => (self.pauses, self.stuck_since_ns, self.now_ns) = (0, None, None),
                Progress::Stalled => _ = self.pause(),
            }
        }
    }

    /// Gives all else a turn. Now and then it gives the time, for chores of the caller's own.
    #[inline(never)]
    pub fn pause(&mut self) -> Option<u64> {
        let job = self.job;
        if !self.is_attending && job.doorbell.has_unfinished() {
            self.is_attending = true;
            job.doorbell.count_attending(1);
        }
        (self.pauses, self.has_paused) = (self.pauses.wrapping_add(1), true);
        self.now_ns = self.pauses.is_multiple_of(PAUSES_PER_CLOCK_READING).then(|| job.outside.now_ns());
        self.stuck_since_ns = self.stuck_since_ns.or(self.now_ns);
        if serve_others(job, self.now_ns) {
            return self.now_ns;
        }
        if self.pauses.is_multiple_of(PAUSES_PER_YIELD) {
            job.outside.yield_core();
        } else if self.pauses > PAUSES_BEFORE_REST {
            job.outside.rest();
        }
        self.now_ns
    }

    /// The pause of a test that has found nothing, since a program may poll with nothing but tests.
    pub fn pause_once(job: &Job) {
        serve_others(job, Some(job.outside.now_ns()));
    }

    /// The time, if the latest pause has read it.
    #[inline(always)]
    pub fn now_ns(&self) -> Option<u64> {
        self.now_ns
    }

    #[inline(always)]
    pub fn has_paused(&self) -> bool {
        self.has_paused
    }

    /// Whether nothing has moved for minutes. It is true once in a process's life.
    #[inline]
    pub fn is_overdue(&self) -> bool {
        let is_late =
            |(now_ns, since_ns): (u64, u64)| now_ns.saturating_sub(since_ns) >= OVERDUE_MINUTES * 60_000_000_000;
        self.now_ns.zip(self.stuck_since_ns).is_some_and(is_late) && !HAS_BEEN_OVERDUE.swap(true, Relaxed)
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

/// Says whether one of the rank's other calls has moved.
#[inline]
fn serve_others(job: &Job, now_ns: Option<u64>) -> bool {
    job.relieve_shortage();
    let has_moved = job.advance_all(HostAccess::Everything, now_ns);
    job.outside.drive_progress();
    if job.machine.is_oversubscribed {
        job.outside.yield_core();
    }
    has_moved
}

/// Follows a blocking call. `has_driven_host` says that it has waited, or tested messages of the host's.
#[inline(always)]
pub fn end_blocking_call(job: &Job, has_driven_host: bool) {
    note_host_behind();
    if !has_driven_host && job.agenda.host_turns.is_due(job.outside) {
        take_turn(job);
    }
}

/// Follows the start of a non-blocking call, which may have ended at once.
#[inline(always)]
pub fn end_start(job: &Job) {
    note_host_behind();
    if job.agenda.host_turns.is_due(job.outside) {
        IS_TURN_OWED.store(true, Relaxed);
    }
}

#[inline(always)]
pub fn is_turn_owed() -> bool {
    IS_TURN_OWED.load(Relaxed)
}

/// For every wait and test.
#[inline(always)]
pub fn take_owed_turn(job: &Job) {
    if is_turn_owed() {
        IS_TURN_OWED.store(false, Relaxed);
        take_turn(job);
    }
}

#[inline(never)]
fn take_turn(job: &Job) {
    job.relieve_shortage();
    job.advance_all(HostAccess::Everything, None);
    job.outside.drive_progress();
}

#[inline(always)]
pub fn note_host_behind() {
    if !is_host_behind() {
        IS_HOST_BEHIND.store(true, Relaxed);
    }
}

#[inline(always)]
pub fn is_host_behind() -> bool {
    IS_HOST_BEHIND.load(Relaxed)
}

/// Runs a test or a probe, which says whether it has found anything.
///
/// The host's own collective would have brought in what its peers sent before it. So the first look after one of ours
/// that finds nothing drives the host, which may take a turn for each of the `messages`, and looks again.
#[inline]
pub fn look_with_host_caught_up(job: &Job, messages: usize, mut look: impl FnMut() -> bool) {
    if look() || !is_host_behind() {
        return;
    }
    IS_HOST_BEHIND.store(false, Relaxed);
    for _ in 0..messages {
        job.outside.drive_progress();
    }
    if look() {
        note_host_behind();
    }
}
