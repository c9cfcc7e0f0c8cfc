//! What the engine tells the planner when a plan has run out.

use crate::plan::Plan;
use colltune_tuner::constants::BYTES_PER_WEIGHT;

pub(crate) const WEIGHT_CLASSES: usize = 24;

/// One trial, pooled over the ranks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Timing {
    /// Of its timed call.
    pub ns: u64,
    /// The most that any rank moved in that call, in a cell that has no size.
    pub bytes: u64,
    /// In a check: from its first call to the call after its last.
    pub stretch_ns: u64,
}

/// Rank 0's calls of a cell since its last report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CellTraffic {
    pub calls: u64,
    /// Those of them that were weighed, by class.
    pub(crate) weighed: [u64; WEIGHT_CLASSES],
}

impl CellTraffic {
    /// For each call of a cell that has no size.
    #[inline]
    pub fn weigh(&mut self, bytes: u64) {
        self.weighed[weight_class(bytes)] += 1;
    }
}

/// A call weighs 1, and 1 more for each [`BYTES_PER_WEIGHT`]. Each doubling of that is a class.
#[inline]
pub(crate) fn weight_class(bytes: u64) -> usize {
    ((1 + bytes / BYTES_PER_WEIGHT).ilog2() as usize).min(WEIGHT_CLASSES - 1)
}

pub struct CellReport<'a> {
    pub plan: &'a Plan,
    /// One for each trial. `None` is a call that did not allow the preset.
    pub times: &'a [Option<Timing>],
    pub traffic: CellTraffic,
    /// What timing calls, planning and exchanging have taken since the last report, by rank 0's stopwatch.
    pub overhead_ns: u64,
    /// Since the process entered `MPI_Init`.
    pub run_ns: u64,
}
