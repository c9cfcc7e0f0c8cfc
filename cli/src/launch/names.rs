//! The variables that the command reads and sets for a job.

pub const MODE: &str = "I_MPI_TUNING_MODE";
pub const BIN: &str = "I_MPI_TUNING_BIN";
pub const DUMP: &str = "I_MPI_TUNING_BIN_DUMP";
pub const STORE: &str = "COLLTUNE_STORE";
pub const PROFILE: &str = "COLLTUNE_PROFILE";
pub const VERIFY: &str = "COLLTUNE_VERIFY";
pub const SHUFFLE: &str = "COLLTUNE_SHUFFLE";
pub const SUMMARY: &str = "COLLTUNE_SUMMARY";
pub const PRELOAD: &str = "LD_PRELOAD";
pub const ASAN_OPTIONS: &str = "ASAN_OPTIONS";
/// A site can switch the library off with these, and then it leaves no summary.
pub const SWITCHES: [&str; 2] = ["COLLTUNE_DISABLE", "COLLTUNE_SKIP_PROGRAMS"];
