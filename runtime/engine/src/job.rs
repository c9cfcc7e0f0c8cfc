//! What one rank knows of its job, and shares among all its communicators.

use crate::agenda::{Agenda, HostAccess};
use crate::clock::CommonClock;
use crate::group::{Group, Groups};
use crate::machine::Machine;
use crate::mail::Mail;
use crate::notice;
use crate::results::Results;
use crate::settings::Settings;
use crate::tags::TagBook;
use colltune_host::{Host, Outside, Window};
use colltune_planner::{Knowledge, PlanningMode};
use colltune_platform::BiasedLock;
use colltune_shm::Doorbell;
use colltune_tunefmt::Kind;
use std::sync::{Arc, Mutex};

/// What only a real host has.
#[derive(Default)]
pub struct HostExtras {
    /// For the presets that are made of its collectives.
    pub host: Option<&'static Host>,
    /// For the one-sided presets.
    pub window: Option<Window>,
    /// Arranges for the host's progress engine to call [`Job::advance_all`].
    pub arm_hook: Option<fn()>,
}

/// Unless a field says otherwise, it is the same on all ranks.
pub struct Job {
    pub outside: &'static dyn Outside,
    /// This process's, in the world.
    pub rank: u32,
    pub settings: Settings,
    pub knowledge: Knowledge,
    pub machine: Machine,
    pub extras: HostExtras,
    /// When this rank entered `MPI_Init`.
    pub entered_ns: u64,
    /// This process's.
    pub results: Mutex<Results>,
    pub doorbell: Doorbell<'static>,
    pub agenda: Agenda,
    /// The calls that this rank has started and not finished.
    unfinished_calls: BiasedLock<u64>,
    pub(crate) tag_book: TagBook,
    pub(crate) mail: Mail,
    /// This process's way to the time of world rank 0.
    pub(crate) clock: Mutex<CommonClock>,
    groups: Groups,
}

impl Job {
    pub fn new(
        outside: &'static dyn Outside,
        rank: u32,
        settings: Settings,
        knowledge: Knowledge,
        machine: Machine,
    ) -> Self {
        Self {
            outside,
            rank,
            settings,
            knowledge,
            extras: HostExtras::default(),
            entered_ns: outside.now_ns(),
            results: Mutex::default(),
            doorbell: machine.node.map_or_else(Doorbell::private, |node| node.own_doorbell()),
            agenda: Agenda::default(),
            unfinished_calls: BiasedLock::default(),
            tag_book: TagBook::default(),
            mail: Mail::default(),
            clock: Mutex::default(),
            groups: Groups::new(&machine, rank),
            machine,
        }
    }

    pub fn ranks(&self) -> u32 {
        self.machine.places.len() as u32
    }

    #[inline]
    pub(crate) fn count_unfinished(&self, change: i64) {
        let mut calls = self.unfinished_calls.lock();
        *calls = calls.wrapping_add_signed(change);
        self.doorbell.set_has_unfinished(*calls > 0);
    }

    /// Whether any call may be timed.
    pub(crate) fn has_trials(&self) -> bool {
        let policy = &self.settings.policy;
        policy.mode != PlanningMode::Stored || policy.guards && !self.knowledge.is_empty()
    }

    /// Whether a file steers floating-point sums, which must then repeat.
    pub(crate) fn keeps_sums(&self) -> bool {
        let policy = &self.settings.policy;
        (policy.mode == PlanningMode::Stored || policy.must_repeat(Kind::Allreduce)) && !self.knowledge.is_empty()
    }

    pub fn group(&self, world_ranks: Vec<u32>) -> Arc<Group> {
        self.groups.of(&self.machine, world_ranks)
    }

    /// Advances every unfinished call that no other thread is at, and says whether anything moved.
    #[inline]
    pub fn advance_all(&self, access: HostAccess, now_ns: Option<u64>) -> bool {
        self.doorbell.has_unfinished() && self.agenda.advance(access, now_ns)
    }

    /// Makes room for peers that wait to send, and has idle communicators give their mailboxes up if busy ones lack them.
    #[inline(always)]
    pub fn relieve_shortage(&self) {
        let Some(node) = self.machine.node else { return };
        node.make_room_for_writers();
        if node.take_shortage(self.agenda.introduced()) {
            self.agenda.visit_everyone(|communicator| communicator.give_up_idle_mailboxes());
        }
    }

    pub(crate) fn debug(&self, level: u32, text: impl FnOnce() -> String) {
        if self.settings.debug >= level {
            notice::print(&text());
        }
    }
}
