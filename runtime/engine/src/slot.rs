//! The place of one communicator's state, or of one persistent request's. Slots are reused and never freed, so any thread
//! may keep a reference to one.
//!
//! Hosts match blocking and non-blocking calls apart, and programs lean on that. So a communicator has two *lanes*, each in
//! a slot of its own, which share no order, count or lock.

use crate::agenda::{Advanceable, HostAccess};
use crate::call_log::LogEntry;
use crate::communicator::LiveCommunicator;
use crate::dormancy::Dormancy;
use crate::job::Job;
use crate::key::Branch;
use crate::lineage::Lineage;
use crate::peers::Peers;
use crate::persistent_call::PersistentCall;
use colltune_platform::{BiasedGuard, BiasedLock};
use colltune_tunefmt::coverage::Reason;
use std::sync::OnceLock;
use std::sync::atomic::{
    AtomicBool, AtomicUsize,
    Ordering::{Relaxed, Release},
};

/// A tag of its own is quicker to read than one that is hidden in a field.
#[derive(Default)]
#[repr(u8)]
pub enum SlotState {
    #[default]
    Vacant,
    /// A communicator that stays with the host, as its children do.
    Native(Reason),
    /// A communicator that has not been set up.
    Dormant(Lineage),
    Awake(Box<LiveCommunicator>),
    Persistent(Box<PersistentCall>),
    /// What is left of one of those two when it is freed under unfinished calls.
    Draining(Box<Peers>),
}

impl SlotState {
    #[inline(always)]
    fn peers(&mut self) -> Option<&mut Peers> {
        match self {
            Self::Awake(communicator) => Some(&mut communicator.peers),
            Self::Persistent(call) => Some(&mut call.peers),
            Self::Draining(peers) => Some(peers),
            _ => None,
        }
    }

    pub fn lineage(&mut self) -> Result<&mut Lineage, Reason> {
        match self {
            Self::Dormant(lineage) => Ok(lineage),
            Self::Awake(communicator) => Ok(&mut communicator.peers.lineage),
            Self::Native(reason) => Err(*reason),
            _ => Err(Reason::UnknownCommunicator),
        }
    }

    /// The communicator that is to serve a call, or why the call is the host's.
    #[inline(always)]
    pub fn serving(&mut self, job: &'static Job) -> Result<&mut LiveCommunicator, Reason> {
        if matches!(self, Self::Dormant(_)) {
            self.wake(job);
        }
        match self {
            Self::Awake(communicator) => Ok(communicator),
            Self::Native(reason) => Err(*reason),
            _ => Err(Reason::UnknownCommunicator),
        }
    }

    #[cold]
    pub fn wake(&mut self, job: &'static Job) {
        if let Self::Dormant(lineage) = self {
            *self = Self::Awake(Box::new(LiveCommunicator::new(job, lineage.clone())));
        }
    }

    /// Hands what it has learnt to the job.
    fn retire(&mut self) {
        let peers = match std::mem::take(self) {
            Self::Awake(communicator) => {
                communicator.steering.cells.retire(&communicator.peers);
                communicator.peers
            }
            Self::Persistent(call) => call.retire(),
            Self::Draining(peers) => *peers,
            _ => return,
        };
        if !peers.is_idle() {
            *self = Self::Draining(Box::new(peers));
        }
    }
}

pub struct Slot {
    pub job: &'static Job,
    pub(crate) index: usize,
    /// The communicator's handle, or 0.
    pub(crate) handle: AtomicUsize,
    pub(crate) dormancy: Dormancy,
    /// Whether it is on the agenda. This changes only under the state's lock.
    is_listed: AtomicBool,
    state: BiasedLock<SlotState>,
    /// Of a slot that has held a communicator. The two are reused together.
    nonblocking_lane: OnceLock<&'static Slot>,
}

impl Slot {
    pub(crate) fn leak(job: &'static Job, index: usize) -> &'static Self {
        let (handle, dormancy, is_listed, state, nonblocking_lane) = Default::default();
        let slot = Box::leak(Box::new(Self { job, index, handle, dormancy, is_listed, state, nonblocking_lane }));
        job.agenda.introduce(slot);
        slot
    }

    /// For a slot that is vacant.
    pub(crate) fn occupy(&self, state: SlotState) {
        let other = match &state {
            SlotState::Dormant(lineage) => {
                let mut lineage = lineage.clone();
                lineage.key = lineage.key.branch(Branch::Nonblocking);
                Some(SlotState::Dormant(lineage))
            }
            SlotState::Native(reason) => Some(SlotState::Native(*reason)),
            _ => None,
        };
        if let Some(other) = other {
            self.nonblocking_lane.get_or_init(|| Self::leak(self.job, self.index)).fill(other);
        }
        self.fill(state);
    }

    fn fill(&self, state: SlotState) {
        if let SlotState::Dormant(lineage) = &state {
            self.dormancy.begin(lineage, self.job.keeps_sums());
        }
        *self.lock() = state;
    }

    /// For the slot to which a communicator's handle leads.
    #[inline(always)]
    pub(crate) fn nonblocking_lane(&self) -> &'static Self {
        self.nonblocking_lane.get().expect("a communicator has both lanes")
    }

    pub(crate) fn lanes(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.nonblocking_lane.get().copied())
    }

    /// MPI lets only one thread at a time start a communicator's collectives, so this waits only for a helper.
    #[inline(always)]
    pub(crate) fn lock(&self) -> BiasedGuard<'_, SlotState> {
        self.state.lock()
    }

    /// For the holder of the lock, who has just queued a call.
    #[inline]
    pub(crate) fn note_unfinished_call(&'static self, calls_host: bool) {
        let job = self.job;
        if !self.is_listed.load(Relaxed) {
            self.is_listed.store(true, Relaxed);
            job.agenda.list(self);
        }
        if calls_host && let Some(arm_hook) = job.extras.arm_hook {
            arm_hook();
        }
        if job.machine.has_spare_cores {
            job.doorbell.ring();
        }
        job.relieve_shortage();
    }

    /// Advances its calls unless another thread is at them, looking `polls` times for a short message. Says whether
    /// anything moved.
    #[inline]
    pub fn poll(&self, polls: u32) -> bool {
        self.visit(|peers| peers.advance(HostAccess::Everything, polls, None)).unwrap_or(false)
    }

    #[inline(always)]
    fn visit<T>(&self, work: impl FnOnce(&mut Peers) -> T) -> Option<T> {
        self.state.try_lock()?.peers().map(work)
    }

    /// Retires its state, and says whether it is vacant. It is not while calls are unfinished.
    pub(crate) fn vacate(&self) -> bool {
        self.handle.store(0, Release);
        let mut is_vacant = true;
        for lane in self.lanes() {
            lane.dormancy.end();
            let mut state = lane.lock();
            state.retire();
            is_vacant &= matches!(*state, SlotState::Vacant);
        }
        is_vacant
    }

    /// At `MPI_Finalize`: a peer that is still in a collective will never be joined there.
    pub(crate) fn note_finalize(&self) {
        if let Some(peers) = self.lock().peers() {
            peers.log.note(LogEntry::FINALIZE);
        }
    }

    /// At `MPI_Finalize`.
    pub(crate) fn close(&self) {
        match &mut *self.lock() {
            SlotState::Awake(communicator) => {
                // The log stays, for a peer that is stuck.
                communicator.recent = None;
                std::mem::take(&mut communicator.steering.cells).retire(&communicator.peers);
            }
            state @ SlotState::Persistent(_) => state.retire(),
            _ => {}
        }
    }
}

impl Advanceable for Slot {
    fn advance(&self, access: HostAccess, now_ns: Option<u64>) -> bool {
        self.visit(|peers| peers.advance(access, 1, now_ns)).unwrap_or(false)
    }

    fn comes_to_rest(&self) -> bool {
        let Some(mut state) = self.state.try_lock() else { return false };
        let is_idle = state.peers().is_none_or(|peers| peers.is_idle());
        self.is_listed.store(!is_idle, Relaxed);
        is_idle
    }

    fn give_up_idle_mailboxes(&self) {
        self.visit(Peers::give_up_idle_mailboxes);
    }

    fn watch(&self) {
        self.visit(Peers::watch);
    }
}
