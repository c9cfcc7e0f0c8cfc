//! One rank's simulated MPI library, as the engine sees it.
#![allow(unsafe_code)]

use crate::comm::SimulatedComm;
use crate::fiber::suspend;
use crate::network::Matching;
use crate::scheduler::Occurrence;
use crate::world::SharedWorld;
use colltune_host::{Comm, Ending, Message, NeighborLists, Outside};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Only one rank runs at a time, so these locks are never contended. They are there because an `Outside` is `Sync`.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

const MOST_CLOCK_OFFSET_NS: u64 = 1 << 40;
/// In a million. Cheap crystals differ by this much.
const MOST_DRIFT: u64 = 100;

/// Nodes share no clock, nor do their clocks run equally fast.
#[derive(Clone, Copy, Default)]
pub struct NodeClock {
    offset_ns: u64,
    drift: u64,
}

impl NodeClock {
    pub fn draw(lot: u64) -> Self {
        Self { offset_ns: lot % MOST_CLOCK_OFFSET_NS, drift: lot / MOST_CLOCK_OFFSET_NS % MOST_DRIFT }
    }
}

pub struct SimulatedHost {
    pub rank: u32,
    world: Arc<Mutex<SharedWorld>>,
    clock: NodeClock,
    /// A handle is one more than its position here. As in a real host, it is used again once it is freed.
    comms: Mutex<Vec<Option<SimulatedComm>>>,
}

impl SimulatedHost {
    pub fn new(rank: u32, world: Arc<Mutex<SharedWorld>>, clock: NodeClock) -> Self {
        Self { rank, world, clock, comms: Mutex::default() }
    }

    pub fn world(&self) -> MutexGuard<'_, SharedWorld> {
        lock(&self.world)
    }

    pub fn make_comm(&self, id: u64, world_ranks: Arc<[u32]>) -> SimulatedComm {
        let mut comms = lock(&self.comms);
        let position = comms.iter().position(Option::is_none).unwrap_or(comms.len());
        if position == comms.len() {
            comms.push(None);
        }
        // SAFETY: the handle goes only to an engine whose `Outside` is this one, and which has no real host.
        let handle = unsafe { Comm::from_handle(position + 1) };
        let rank = world_ranks.iter().position(|&rank| rank == self.rank).expect("a rank is in its own communicator");
        comms[position].insert(SimulatedComm { id, rank: rank as u32, handle, world_ranks }).clone()
    }

    pub fn free_comm(&self, handle: Comm) {
        lock(&self.comms)[handle.word() - 1] = None;
    }

    fn comm(&self, handle: Comm) -> SimulatedComm {
        lock(&self.comms)[handle.word() - 1].clone().expect("a freed communicator is not used")
    }

    /// Lets the other ranks run for a moment.
    pub fn pause(&self) {
        self.world().scheduler.schedule_poll(self.rank);
        suspend();
    }

    /// Resumes this rank at that time, whatever it is waiting for.
    pub fn set_alarm(&self, after_ns: u64) {
        self.world().scheduler.schedule(after_ns, Occurrence::Alarm { rank: self.rank });
    }

    /// Whether it was the alarm that resumed this rank.
    pub fn has_alarm_rung(&self) -> bool {
        self.world().is_resumed_by_alarm
    }

    pub fn stir(&self) {
        self.world().scheduler.stir_node_of(self.rank);
    }
}

impl Outside for SimulatedHost {
    fn now_ns(&self) -> u64 {
        let true_ns = self.world().scheduler.now_ns;
        self.clock.offset_ns + true_ns + true_ns * self.clock.drift / 1_000_000
    }

    /// Each wait that yields also drives the host, and the other ranks run then.
    fn yield_core(&self) {}

    fn drive_progress(&self) {
        self.pause();
    }

    unsafe fn start_send(&self, to: u32, tag: i32, message: Message) -> usize {
        let SharedWorld { network, scheduler, .. } = &mut *self.world();
        // SAFETY: the caller's promise.
        unsafe { network.post(scheduler, Matching { from: self.rank, to, tag }, message, false) }
    }

    unsafe fn start_receive(&self, from: u32, tag: i32, message: Message) -> usize {
        let SharedWorld { network, scheduler, .. } = &mut *self.world();
        // SAFETY: the caller's promise.
        unsafe { network.post(scheduler, Matching { from, to: self.rank, tag }, message, true) }
    }

    unsafe fn test(&self, handle: usize, _is_receive: bool) -> Option<Ending> {
        self.world().network.test(handle)
    }

    fn members(&self, comm: Comm) -> Vec<u32> {
        self.comm(comm).world_ranks.to_vec()
    }

    fn neighbors(&self, comm: Comm) -> Option<NeighborLists> {
        let comm = self.comm(comm);
        let [sources, destinations] = [comm.sources_of(comm.rank), comm.destinations_of(comm.rank)]
            .map(|list| list.into_iter().map(Some).collect());
        Some(NeighborLists { sources, destinations, is_cartesian: false })
    }

    fn comm_name(&self, _comm: Comm) -> String {
        String::new()
    }

    fn end_job(&self, line: &str, _order: u32) -> ! {
        self.world().last_line = Some(line.into());
        suspend();
        unreachable!("no rank runs once the job has ended")
    }
}
