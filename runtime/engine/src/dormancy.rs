//! The calls that go to the host without so much as a lock: the first ones of a communicator that may not live long, and
//! nearly all those of a communicator of one rank.

use crate::lineage::Lineage;
use colltune_host::{Invocation, MembershipCache};
use colltune_tunefmt::{Collective, Kind, coverage::Reason};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

/// One call of this size repays the set-up.
const WAKING_BYTES: u64 = 64 << 10;

/// MPI lets only one thread at a time start a communicator's collectives, so plain loads and stores will do.
#[derive(Default)]
pub struct Dormancy {
    calls_left: AtomicU32,
    ranks: AtomicU32,
    /// Whether a file has to give the same sums here as on every other communicator of this shape.
    keeps_sums: AtomicBool,
}

impl Dormancy {
    pub fn begin(&self, lineage: &Lineage, follows_file: bool) {
        self.keeps_sums.store(follows_file && lineage.ranks > 2, Relaxed);
        self.calls_left.store(lineage.dormant_calls(), Relaxed);
        self.ranks.store(lineage.ranks, Relaxed);
    }

    pub fn end(&self) {
        self.calls_left.store(0, Relaxed);
        self.ranks.store(0, Relaxed);
    }

    #[inline(always)]
    pub fn has_one_rank(&self) -> bool {
        self.ranks.load(Relaxed) == 1
    }

    /// Counts a call, and says why it is the host's, if it is. All ranks get the same answer.
    #[inline(always)]
    pub fn reason_for_host(&self, collective: Collective, call: &(impl Invocation + ?Sized)) -> Option<Reason> {
        if self.has_one_rank() && !collective.is_tuned_on_one_rank() {
            return Some(Reason::OneRank);
        }
        if self.calls_left.load(Relaxed) == 0 { None } else { self.reason_while_dormant(call) }
    }

    #[inline]
    fn reason_while_dormant(&self, call: &(impl Invocation + ?Sized)) -> Option<Reason> {
        let size = if call.kind().has_size() {
            call.size(&MembershipCache::default()).map(|size| size.bytes.max(size.at_root))
        } else {
            Some(1)
        };
        // Other ranks may skip a call that has no data, and make none in the place of one that fails.
        let Some(size) = size.filter(|&size| size > 0) else { return Some(Reason::ShortLived) };
        if self.keeps_sums.load(Relaxed) && call.reduction().is_some_and(|reduction| reduction.rounds()) {
            self.calls_left.store(0, Relaxed);
        }
        self.sleeps_through(call.kind(), || size).then_some(Reason::ShortLived)
    }

    /// Counts a call of `size` bytes, and says whether the communicator stays dormant for it.
    #[inline(always)]
    pub fn sleeps_through(&self, kind: Kind, size: impl FnOnce() -> u64) -> bool {
        let Some(calls_left) = self.calls_left.load(Relaxed).checked_sub(1) else { return false };
        // Hosts let the ranks of these differ in size, and then only some would wake.
        let is_lenient = matches!(kind, Kind::Bcast | Kind::Gather | Kind::Scatter);
        let is_long = !is_lenient && size() >= WAKING_BYTES;
        self.calls_left.store(if is_long { 0 } else { calls_left }, Relaxed);
        !is_long
    }
}
