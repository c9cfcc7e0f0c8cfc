//! Which of a call's two buffers count on this rank, and how many blocks each has. The send buffer comes first.

use crate::arguments::Arguments;
use crate::outside::Membership;
use colltune_tunefmt::Kind::{self, *};

/// Whether the kind's blocks have sizes of their own, and not the cell's.
#[inline(always)]
pub fn lists_blocks(kind: Kind) -> bool {
    matches!(kind, Allgatherv | ReduceScatter) || !kind.has_size() && kind != Barrier
}

impl Arguments {
    #[inline(always)]
    pub(crate) fn significant_sides(&self, rank: u32, in_place: bool) -> [bool; 2] {
        let is_root = rank == self.root as u32;
        let has_send = match self.kind {
            Barrier | Bcast => false,
            Scatter | Scatterv => is_root,
            _ => !in_place,
        };
        let has_receive = match self.kind {
            Barrier => false,
            Gather | Gatherv | Reduce => is_root,
            Exscan => rank > 0 || in_place,
            Scatter | Scatterv => !in_place,
            _ => true,
        };
        [has_send, has_receive]
    }

    #[inline(always)]
    pub(crate) fn regular_blocks(&self, membership: &Membership, in_place: bool) -> [usize; 2] {
        let ranks = membership.ranks as usize;
        let sent = if matches!(self.kind, Alltoall | ReduceScatterBlock | Scatter) { ranks } else { 1 };
        let received = match self.kind {
            Allgather | Alltoall | Gather => ranks,
            ReduceScatterBlock if in_place => ranks,
            _ => 1,
        };
        [sent, received]
    }

    /// Each number comes with whether the blocks have arrays of counts and displacements.
    #[inline(always)]
    pub(crate) fn listed_blocks(&self, membership: &Membership) -> [(u32, bool); 2] {
        let &Membership { ranks, sources, destinations, .. } = membership;
        match self.kind {
            Allgatherv | Gatherv => [(1, false), (ranks, true)],
            Scatterv => [(ranks, true), (1, false)],
            NeighborAllgather => [(1, false), (sources, false)],
            NeighborAllgatherv => [(1, false), (sources, true)],
            NeighborAlltoall => [(destinations, false), (sources, false)],
            NeighborAlltoallv | NeighborAlltoallw => [(destinations, true), (sources, true)],
            _ => [(ranks, true), (ranks, true)],
        }
    }
}
