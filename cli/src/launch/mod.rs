//! Starts a user's launch line with the library and its settings in every rank.
//!
//! A [`LaunchJob`] is a [`Line`] with variables. `start` runs it, once `forward` has told the launcher to pass the
//! variables on. `grammar` and `wrappers` hold what colltune knows of other programs' options.

mod assignments;
mod executable;
mod forward;
mod grammar;
mod job;
mod launcher;
mod layout;
pub mod library;
mod line;
mod lists;
pub mod meter;
mod names;
mod open_mpi;
mod process;
mod reach;
mod scratch;
mod start;
#[cfg_attr(unix, path = "unix/mod.rs")]
#[cfg_attr(windows, path = "windows/mod.rs")]
mod system;
mod tune_option;
mod wrappers;

pub use executable::{base_name, find_program, is_binary, read_script};
pub use job::LaunchJob;
pub use launcher::Launcher;
pub use layout::RankLayout;
pub use line::{Line, LineProgram};
pub use names::{BIN, DUMP, MODE, PRELOAD, PROFILE, SHUFFLE, STORE, SWITCHES, VERIFY};
pub use process::{Ended, run_reading, was_interrupted};
pub use scratch::ScratchFolder;
pub use start::{NO_MPI_CALL, Outcome};
pub use system::files::{NEEDS_STARTER, changes_identity};
pub use wrappers::{is_prefix, starts_ranks};
