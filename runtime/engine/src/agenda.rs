//! The communicators that have unfinished calls, so that any thread can move all of them on, and the host's turns beside them.

use colltune_host::Outside;
use colltune_platform::BiasedLock;
use std::sync::atomic::{
    AtomicBool, AtomicU32, AtomicU64, AtomicUsize,
    Ordering::{Acquire, Relaxed, Release},
};

/// Of the calls that never wait, every so many give the host a turn.
const CALLS_PER_TURN: u32 = 16;
/// Where calls lie this far apart, each gives it one, since a turn then costs the program about a thousandth.
const SLOW_PACE_NS: u64 = 25_000;

/// Says which of the calls that never wait drive the host. Threads may lose each other's counts.
#[derive(Default)]
pub struct HostTurns {
    calls: AtomicU32,
    is_pace_slow: AtomicBool,
    read_ns: AtomicU64,
}

impl HostTurns {
    /// Counts a call.
    #[inline(always)]
    pub fn is_due(&self, outside: &dyn Outside) -> bool {
        let calls = self.calls.load(Relaxed);
        self.calls.store(calls.wrapping_add(1), Relaxed);
        if calls.is_multiple_of(CALLS_PER_TURN) {
            self.read_pace(outside);
            return true;
        }
        self.is_pace_slow.load(Relaxed)
    }

    #[inline(never)]
    fn read_pace(&self, outside: &dyn Outside) {
        let now_ns = outside.now_ns();
        let pace_ns = now_ns.saturating_sub(self.read_ns.load(Relaxed)) / u64::from(CALLS_PER_TURN);
        self.read_ns.store(now_ns, Relaxed);
        self.is_pace_slow.store(pace_ns >= SLOW_PACE_NS, Relaxed);
    }
}

/// How far a thread may go into the host while it moves calls on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostAccess {
    /// Not at all: the thread may not call MPI.
    SharedMemory,
    /// It may post messages, but not test them. Open MPI builds communicators with collectives that its progress engine
    /// starts, so a call that only starts something must not drive that engine, or the ranks start them in different orders.
    Posting,
    Everything,
}

/// A communicator as the agenda sees it. No method waits for a lock.
pub trait Advanceable: Sync {
    /// Says whether anything moved. With the time, a call that is stuck may wake its peers.
    fn advance(&self, access: HostAccess, now_ns: Option<u64>) -> bool;

    /// Says whether it has no unfinished calls, and has taken note that it is no longer listed.
    fn comes_to_rest(&self) -> bool;

    fn give_up_idle_mailboxes(&self);

    /// Is called every second or so. It ends the job if the ranks have disagreed about a call.
    fn watch(&self);
}

#[derive(Default)]
pub struct Agenda {
    everyone: BiasedLock<Vec<&'static dyn Advanceable>>,
    unfinished: BiasedLock<Vec<&'static dyn Advanceable>>,
    /// Advancing calls the host, whose progress engine calls back here.
    is_advancing: AtomicBool,
    introduced: AtomicUsize,
    pub host_turns: HostTurns,
}

/// The list is not held during a visit, so a change to it may make one pass skip an entry. The next pass will not.
fn entry(list: &BiasedLock<Vec<&'static dyn Advanceable>>, index: usize) -> Option<&'static dyn Advanceable> {
    list.lock().get(index).copied()
}

impl Agenda {
    pub fn introduce(&self, communicator: &'static dyn Advanceable) {
        self.everyone.lock().push(communicator);
        self.introduced.fetch_add(1, Relaxed);
    }

    /// How many [`Agenda::visit_everyone`] visits.
    #[inline(always)]
    pub fn introduced(&self) -> usize {
        self.introduced.load(Relaxed)
    }

    /// For one that is not listed already.
    pub fn list(&self, communicator: &'static dyn Advanceable) {
        self.unfinished.lock().push(communicator);
    }

    /// Advances every unfinished call that no other thread is at, and says whether anything moved.
    pub fn advance(&self, access: HostAccess, now_ns: Option<u64>) -> bool {
        if self.is_advancing.swap(true, Acquire) {
            return false;
        }
        let (mut has_moved, mut index) = (false, 0);
        while let Some(communicator) = entry(&self.unfinished, index) {
            has_moved |= communicator.advance(access, now_ns);
            let mut unfinished = self.unfinished.lock();
            if communicator.comes_to_rest() {
                unfinished.swap_remove(index);
            } else {
                index += 1;
            }
        }
        self.is_advancing.store(false, Release);
        has_moved
    }

    pub fn visit_everyone(&self, visit: impl Fn(&dyn Advanceable)) {
        let mut index = 0;
        while let Some(communicator) = entry(&self.everyone, index) {
            visit(communicator);
            index += 1;
        }
    }
}
