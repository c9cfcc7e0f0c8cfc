//! This rank's place in a communicator, which says how long a call's arrays are and so must come from the host.

use crate::arguments::Arguments;
use crate::block_order::{BlockSwaps, SwappedPairs};
use crate::host::Host;
use crate::outside::{Comm, Membership};
use std::cell::Cell;

#[derive(Clone, Copy)]
struct CommFacts {
    comm: Comm,
    membership: Membership,
    has_neighbors: bool,
    swaps: BlockSwaps,
}

/// Spares a communicator's later calls the questions to the host. It starts empty, and only a call can fill it.
#[derive(Default)]
pub struct MembershipCache(Cell<Option<CommFacts>>);

/// A copy is for another communicator, so it is empty.
impl Clone for MembershipCache {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl Arguments {
    #[inline(always)]
    fn learnt(&self, host: &Host, cache: &MembershipCache) -> CommFacts {
        match cache.0.get() {
            Some(learnt) if learnt.comm == self.comm && (learnt.has_neighbors || !self.kind.is_neighborhood()) => {
                learnt
            }
            _ => cache.fill(host, self.comm, self.kind.is_neighborhood()),
        }
    }

    /// For a call on an intracommunicator.
    #[inline(always)]
    pub(crate) fn membership(&self, host: &Host, cache: &MembershipCache) -> Membership {
        self.learnt(host, cache).membership
    }

    #[inline(always)]
    pub(crate) fn swapped_pairs(&self, host: &Host, cache: &MembershipCache) -> SwappedPairs {
        if self.kind.is_neighborhood() {
            self.learnt(host, cache).swaps.of(self.kind, self.form)
        } else {
            SwappedPairs::default()
        }
    }
}

impl MembershipCache {
    #[inline(never)]
    fn fill(&self, host: &Host, comm: Comm, has_neighbors: bool) -> CommFacts {
        let mut membership = Membership { rank: host.rank(comm), ranks: host.size(comm), sources: 0, destinations: 0 };
        let mut swaps = BlockSwaps::default();
        if has_neighbors && let Some(lists) = host.neighbors(comm) {
            (membership.sources, membership.destinations) =
                (lists.sources.len() as u32, lists.destinations.len() as u32);
            swaps = host.block_swaps(&lists);
        }
        let learnt = CommFacts { comm, membership, has_neighbors, swaps };
        self.0.set(Some(learnt));
        learnt
    }
}
