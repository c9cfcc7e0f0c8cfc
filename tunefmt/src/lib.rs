//! Cells, evidence and colltune's file formats, shared by the library and the command. It calls no MPI.
//!
//! Start at [`TuningFile`]. It maps each [`CellKey`] to a [`Cell`], which holds the [`Evidence`] of every preset tried
//! and the winner that [`verdict`] picks from it.
//!
//! | To | See |
//! | --- | --- |
//! | pool or compare files | [`merge`], [`diff`], and [`store`] for many jobs at once |
//! | read what a job is given | [`Loaded`] |
//! | write a dump and lose nothing | [`dump`], [`backup`] |
//! | read what a job did | [`summary`], [`profile`], [`coverage`], [`job_log`] |
//! | parse `I_MPI_ADJUST_<op>` | [`adjust`] |
//! | add a kind of binary file | [`envelope`] |

pub mod adjust;
mod atomic;
pub mod backup;
mod cell;
pub mod cell_list;
mod contrast;
mod cores;
pub mod coverage;
mod date;
pub mod diff;
pub mod dump;
pub mod envelope;
mod evidence;
mod file;
mod histogram_codec;
pub mod job_log;
mod loaded;
pub mod merge;
mod platform;
pub mod profile;
mod rule;
mod run;
mod run_id;
mod speedup;
mod standings;
pub mod store;
pub mod summary;
pub mod unserved;
pub mod verdict;

pub use atomic::{check_writable, write_atomically};
pub use cell::{CellKey, Collective, Kind, Shape, SizeClass, Variant, nearby_sizes};
pub use cell_list::Cells;
pub use cores::Cores;
pub use date::Date;
pub use envelope::{Cause, Envelope, FileError};
pub use evidence::{Estimate, Evidence, MARGIN, MIN_CALLS};
pub use file::TuningFile;
pub use loaded::Loaded;
pub use platform::Platform;
pub use rule::{Query, Rule, SizeScale};
pub use run::{Origins, RUNS_PER_CELL, RUNS_PER_PROGRAM, RunOrigin, RunTimes};
pub use run_id::RunId;
pub use speedup::{Speedup, UnknownGain};
pub use verdict::{Cell, NATIVE};
