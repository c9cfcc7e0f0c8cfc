//! The virtual clock, and the order in which ranks run.
//!
//! A waiting rank polls. Its messages through shared memory cannot be seen from here, so it is resumed often while
//! things *stir* on its node, and less and less often once they have stopped. A stir is a call that starts or ends, a
//! message through the host, or a helper that gets something done.

use colltune_algorithms::Place;
use std::collections::{BTreeSet, BinaryHeap};
use std::{cmp::Reverse, ops::Range};

const POLL_NS: Range<u64> = 100..700;
/// Polls take that much longer for each so many ranks. A large job would otherwise spend all its time on them.
const RANKS_PER_SLOWDOWN: u64 = 16;
/// How long a node's ranks keep polling briskly after a stir.
const ALERT_NS: u64 = 3_000;
/// The same while nothing is due anywhere, for each rank of the job. A ring goes round in this time.
const UNATTENDED_ALERT_NS_PER_RANK: u64 = 2_000;
const LONGEST_POLL_NS: u64 = 1_000_000;
/// By then each rank has polled thousands of times, and every time limit of the engine has run out.
pub const DEADLOCK_NS: u64 = 5_000_000_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Occurrence {
    /// It is void unless the ticket is the rank's latest.
    Poll {
        rank: u32,
        ticket: u64,
    },
    Alarm {
        rank: u32,
    },
    Delivery {
        send: usize,
        receive: usize,
    },
    NativeEnd,
}

#[derive(Clone, Default)]
struct NodeActivity {
    stirred_ns: u64,
    /// Its ranks whose next poll is far off.
    dozing: BTreeSet<u32>,
}

#[derive(Clone, Default)]
struct Sleeper {
    node: usize,
    ticket: u64,
    is_dozing: bool,
}

pub struct Scheduler {
    pub now_ns: u64,
    pub rng: fastrand::Rng,
    /// By time, and then by lot.
    queue: BinaryHeap<Reverse<(u64, u32, Occurrence)>>,
    /// The entries of the queue that are not polls.
    due: usize,
    stirred_ns: u64,
    nodes: Vec<NodeActivity>,
    sleepers: Vec<Sleeper>,
}

impl Scheduler {
    pub fn new(places: &[Place], seed: u64) -> Self {
        let sleepers: Vec<_> =
            places.iter().map(|place| Sleeper { node: place.node as usize, ..Sleeper::default() }).collect();
        let nodes = vec![NodeActivity::default(); sleepers.iter().map(|sleeper| sleeper.node + 1).max().unwrap_or(0)];
        let rng = fastrand::Rng::with_seed(seed);
        Self { now_ns: 0, rng, queue: BinaryHeap::new(), due: 0, stirred_ns: 0, nodes, sleepers }
    }

    pub fn schedule(&mut self, after_ns: u64, occurrence: Occurrence) {
        self.due += usize::from(!matches!(occurrence, Occurrence::Poll { .. }));
        self.queue.push(Reverse((self.now_ns + after_ns, self.rng.u32(..), occurrence)));
    }

    pub fn schedule_poll(&mut self, rank: u32) {
        let sleeper = &mut self.sleepers[rank as usize];
        sleeper.ticket += 1;
        let (node, ticket) = (sleeper.node, sleeper.ticket);
        let (ranks, quiet_ns) = (self.sleepers.len() as u64, self.now_ns - self.nodes[node].stirred_ns);
        let slowdown = ranks.div_ceil(RANKS_PER_SLOWDOWN);
        let mut after_ns = self.rng.u64(POLL_NS) * slowdown;
        let unattended_alert_ns = ALERT_NS + UNATTENDED_ALERT_NS_PER_RANK * ranks * slowdown;
        let is_alert = quiet_ns < ALERT_NS || self.due == 0 && self.now_ns - self.stirred_ns < unattended_alert_ns;
        if !is_alert {
            after_ns += (quiet_ns / 2).min(LONGEST_POLL_NS);
            self.nodes[node].dozing.insert(rank);
        }
        self.sleepers[rank as usize].is_dozing = !is_alert;
        self.schedule(after_ns, Occurrence::Poll { rank, ticket });
    }

    pub fn stir_node_of(&mut self, rank: u32) {
        self.stir(self.sleepers[rank as usize].node);
    }

    fn stir(&mut self, node: usize) {
        (self.stirred_ns, self.nodes[node].stirred_ns) = (self.now_ns, self.now_ns);
        for rank in std::mem::take(&mut self.nodes[node].dozing) {
            if self.sleepers[rank as usize].is_dozing {
                self.schedule_poll(rank);
            }
        }
    }

    /// Moves the clock on to what happens next. `None` is a deadlock.
    pub fn advance(&mut self) -> Option<Occurrence> {
        loop {
            if self.due == 0 && self.now_ns - self.stirred_ns > DEADLOCK_NS {
                return None;
            }
            let Reverse((at_ns, _, occurrence)) = self.queue.pop()?;
            self.now_ns = at_ns;
            self.due -= usize::from(!matches!(occurrence, Occurrence::Poll { .. }));
            match occurrence {
                Occurrence::Poll { rank, ticket } if self.sleepers[rank as usize].ticket != ticket => continue,
                Occurrence::Poll { rank, .. } => self.wake(rank),
                Occurrence::Alarm { rank } => {
                    self.wake(rank);
                    self.stir_node_of(rank);
                }
                Occurrence::NativeEnd => {
                    for node in 0..self.nodes.len() {
                        self.stir(node);
                    }
                }
                Occurrence::Delivery { .. } => {}
            }
            return Some(occurrence);
        }
    }

    fn wake(&mut self, rank: u32) {
        let sleeper = &mut self.sleepers[rank as usize];
        (sleeper.ticket, sleeper.is_dozing) = (sleeper.ticket + 1, false);
    }
}
