//! A persistent request. It has a stream of its own, since ranks may start such requests in different orders.

use crate::call_log::LogEntry;
use crate::execute::Target;
use crate::locks::lock;
use crate::peers::Peers;
use crate::stream::Work;
use crate::tuning::{Assignment, CallFacts, LaneSteering, Stopwatch};
use colltune_algorithms::Neighbors;
use colltune_tunefmt::CellKey;
use std::sync::Arc;

/// What makes a request a lane of one cell, whose starts are trials.
pub struct RequestTrials {
    pub steering: LaneSteering,
    pub position: usize,
    pub amount: u64,
    pub volume: u64,
    pub neighbors: Option<Neighbors>,
    /// Keeps the communicator's other requests of this cell from having trials too.
    pub _turn: Arc<()>,
}

pub struct PersistentCall {
    pub peers: Peers,
    pub cell: CellKey,
    /// What its task's program was made for.
    pub assignment: Assignment,
    pub trials: Option<Box<RequestTrials>>,
}

impl PersistentCall {
    /// Counts a start, and leaves the program for it in `work`. Says whether it is colltune's, and how it is timed.
    #[inline]
    pub fn choose(&mut self, work: &mut Work) -> (bool, Option<Arc<Stopwatch>>) {
        let (size, reduction) = (work.buffers.operands().size, work.buffers.operands().reduction);
        let (mut is_ours, mut stopwatch) = (true, None);
        if let Some(trials) = &mut self.trials {
            let RequestTrials { steering, position, amount, volume, neighbors, .. } = &mut **trials;
            let has_size = self.cell.collective.kind.has_size();
            let is_quick = steering.assign_quickly(&self.peers, *position, has_size, || *volume);
            if !is_quick {
                let facts = CallFacts { amount: *amount, reduction, volume: &|| *volume };
                stopwatch = steering.assign(&mut self.peers, *position, &facts);
            }
            let assignment = *steering.cells.cell(*position).assigned(is_quick);
            let preset = assignment.choice.preset;
            is_ours = assignment.choice.protocol.is_some();
            if let Some(protocol) = assignment.choice.protocol.filter(|_| preset != self.assignment.choice.preset) {
                let target = Target { preset, protocol, group: &self.peers.group, neighbors: neighbors.as_ref() };
                work.program = Some(steering.cells.cell(*position).programs.get(target, &work.buffers).clone());
                self.assignment = assignment;
            }
        }
        self.peers.log.note(LogEntry::new(self.cell.collective, self.cell.variant, size).served_by_us(is_ours));
        (is_ours, stopwatch)
    }

    /// Hands what it has learnt to the job.
    pub fn retire(self) -> Peers {
        let Self { peers, cell, assignment, trials } = self;
        match trials {
            Some(trials) => trials.steering.cells.retire(&peers),
            None if peers.group.rank == 0 => {
                lock(&peers.job.results).count(cell, assignment.choice.preset, assignment.source, peers.log.number);
            }
            None => {}
        }
        peers
    }
}
