//! What the command asks of its ranks, and what they answer.

use super::nodes::NodeSizes;
use colltune_tunefmt::CellKey;
use serde::{Deserialize, Serialize};
use std::time::Duration;

/// Starts each answer. A launcher may put a label before it.
pub const MARK: &str = "colltune-rank ";

/// What the ranks are to do.
pub enum RankTask {
    /// Describe each process, with no MPI call.
    Identify,
    /// Start MPI, and describe each process and the world.
    Probe,
    Transfers,
    Cells(Workload),
}

#[derive(Default, Serialize, Deserialize)]
pub struct Workload {
    pub work: Vec<CellWork>,
    /// The most calls for each cell.
    pub calls: u32,
    pub budget: Duration,
    /// What a cell may take even if others then get nothing.
    pub least_share: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CellWork {
    pub cell: CellKey,
    /// A size in the cell's class or, for a kind that has no size, one block.
    pub bytes: u64,
}

#[derive(Serialize, Deserialize)]
pub enum RankEvent {
    Process(RankProcess),
    World(NodeSizes),
    /// The median is that of the slowest rank's time, without the first calls.
    Cell {
        cell: CellKey,
        median_ns: Option<u64>,
        /// The cell's share of the time ended before its calls did.
        was_cut_short: bool,
    },
    Link(LinkTimes),
    Failed(String),
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct RankProcess {
    pub node: String,
    pub is_preloaded: bool,
    /// The CPUs that it may run on, as a bit mask with the lowest word first.
    pub cpus: Vec<u32>,
    pub libmpi: Option<String>,
}

/// Transfers between rank 0 and one other rank.
#[derive(Serialize, Deserialize)]
pub struct LinkTimes {
    pub between_nodes: bool,
    pub latency_ns: f64,
    pub passive: Vec<PassiveTimes>,
}

/// One lock, transfer of [`super::ranks::IMAGE_BYTES`] and unlock.
#[derive(Serialize, Deserialize)]
pub struct PassiveTimes {
    pub operation: String,
    pub target_in_mpi_ns: u64,
    /// While the target computes for [`super::ranks::COMPUTING`].
    pub target_computing_ns: u64,
}
