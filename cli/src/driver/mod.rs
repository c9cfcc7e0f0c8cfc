//! Starts `colltune` itself as the ranks of a job, so that `bench` and `doctor` need no MPI compiler.
//!
//! The ranks answer with lines of JSON on standard output, which every launcher brings home.

#[cfg_attr(windows, path = "libmpi_windows.rs")]
pub mod libmpi;
mod messages;
mod nodes;
pub mod ranks;
mod starter;

pub use messages::{CellWork, LinkTimes, RankEvent, RankProcess, RankTask, Workload};
pub use nodes::NodeSizes;
pub use starter::Driver;
