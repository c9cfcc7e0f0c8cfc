//! What the engine tells the planner about a cell and its calls.

use colltune_algorithms::{Capabilities, Preset, Topology};
use colltune_tunefmt::CellKey;

/// Equal on all ranks of the communicator.
#[derive(Clone, Copy)]
pub struct CellFacts<'a> {
    pub key: CellKey,
    /// The size of the cell's first call, as [`colltune_tunefmt::Kind`] defines it.
    pub bytes: u64,
    pub topology: &'a Topology,
    /// The transports that are worth a trial.
    pub capabilities: Capabilities,
    /// Whether the communicator can run a preset at all. It is never asked about `native`.
    pub is_eligible: &'a dyn Fn(&Preset) -> bool,
    /// Whether `I_MPI_CBWR` holds for the cell. It then has no trials, in any mode.
    pub is_reproducible: bool,
    /// False where new plans come only rarely or never.
    pub can_exchange: bool,
}

/// One timed call, pooled over the ranks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timing {
    pub ns: u64,
    /// The most that any rank moved in the call. It is read only in cells that have no size.
    pub bytes: u64,
}

/// Rank 0's view of a cell since its last plan began, the timed calls included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CellTraffic {
    pub calls: u64,
    /// This and `largest_call_bytes` are read only in cells that have no size.
    pub bytes: u64,
    pub largest_call_bytes: u64,
    /// By the wall clock, so that it includes the program's own work.
    pub elapsed_ns: u64,
}
