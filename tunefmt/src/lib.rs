//! Cells, evidence and colltune's file formats.

pub mod adjust;
mod atomic;
pub mod backup;
mod cell;
pub mod cell_list;
mod cores;
pub mod coverage;
pub mod diff;
pub mod envelope;
mod evidence;
mod file;
mod histogram_codec;
mod lookup;
pub mod merge;
pub mod profile;
mod rule;
pub mod store;
pub mod summary;
pub mod unserved;
pub mod verdict;

pub use atomic::{check_writable, write_atomically};
pub use cell::{CellKey, Collective, Kind, Shape, SizeClass};
pub use cores::Cores;
pub use envelope::{Cause, Envelope, FileError};
pub use evidence::{Estimate, Evidence};
pub use file::{Cells, Platform, RunId, TuningFile};
pub use lookup::{Decision, Step, lookup};
pub use rule::{Query, Rule, SizeScale};
pub use verdict::Cell;

/// The preset that calls the host MPI's own collective.
pub const NATIVE: &str = "native";
