//! A communicator of the simulated MPI, as one rank holds it.

use crate::seeds::mix;
use colltune_host::Comm;
use std::sync::Arc;

/// Every communicator is a graph, in which a rank sends to some of those that lie so far ahead.
const EDGE_LENGTHS: [u32; 4] = [1, 2, 5, 11];

#[derive(Clone)]
pub struct SimulatedComm {
    /// The same on all of its ranks, and never used again. The world's is 0.
    pub id: u64,
    pub rank: u32,
    pub(crate) handle: Comm,
    pub(crate) world_ranks: Arc<[u32]>,
}

impl SimulatedComm {
    pub fn ranks(&self) -> u32 {
        self.world_ranks.len() as u32
    }

    fn has_edge(&self, from: u32, length: u32) -> bool {
        length < self.ranks() && !mix(&[self.id, from.into(), length.into()]).is_multiple_of(4)
    }

    pub(crate) fn destinations_of(&self, rank: u32) -> Vec<u32> {
        let lengths = EDGE_LENGTHS.into_iter().filter(|&length| self.has_edge(rank, length));
        lengths.map(|length| (rank + length) % self.ranks()).collect()
    }

    pub(crate) fn sources_of(&self, rank: u32) -> Vec<u32> {
        let behind = |length| (rank + self.ranks() - length % self.ranks()) % self.ranks();
        EDGE_LENGTHS.into_iter().filter(|&length| self.has_edge(behind(length), length)).map(behind).collect()
    }

    /// No rank has more sources or destinations.
    pub(crate) fn most_neighbors(&self) -> u32 {
        EDGE_LENGTHS.into_iter().filter(|&length| length < self.ranks()).count() as u32
    }
}
