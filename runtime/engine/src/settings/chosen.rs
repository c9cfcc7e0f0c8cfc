//! The settings, and what follows from them for a collective.

use colltune_planner::Policy;
use std::{path::PathBuf, time::Duration};

/// How cells that no variable forces get their presets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Steering {
    /// From the file, if there is one.
    Stored,
    Tuning,
    /// The file's choice and `native` in turn, both timed.
    Verify,
    /// Every preset in turn, from a seeded start.
    Shuffle(u64),
}

#[derive(Debug)]
pub struct Settings {
    pub steering: Steering,
    /// One path, or several between commas.
    pub files: Option<PathBuf>,
    pub dump: Option<PathBuf>,
    pub store: Option<PathBuf>,
    pub summary: Option<PathBuf>,
    pub profile: Option<PathBuf>,
    pub job_log: Option<PathBuf>,
    /// Whether runs and the job log name the user.
    pub records_user: bool,
    /// By `COLLTUNE_DISABLE`, or by the list of programs to leave alone. Nothing else is set then.
    pub is_disabled: bool,
    pub save_every: Duration,
    pub policy: Policy,
    pub lines_up: bool,
    pub start_seconds: Option<u32>,
    pub storage_bytes: u64,
    /// Ids and names of the communicators to tune; empty for all.
    pub communicators: Vec<String>,
    pub debug: u32,
    pub async_progress: bool,
    pub async_threads: usize,
    pub async_cpus: Vec<usize>,
    pub has_only_host_buffers: bool,
    pub domains: Vec<[u32; 3]>,
    /// The variables that colltune acts on, and that the host must not act on too.
    pub served: Vec<String>,
    /// One for each variable that cannot be honoured.
    pub notices: Vec<String>,
}

impl Settings {
    /// Whether the user has asked for particular presets, which then run even where they cannot repay their set-up.
    pub fn names_presets(&self) -> bool {
        matches!(self.steering, Steering::Shuffle(_) | Steering::Verify) || !self.policy.forced.is_empty()
    }

    /// Whether anybody will read what the job's calls were and how long they took.
    pub fn is_watched(&self) -> bool {
        self.summary.is_some() || self.profile.is_some() || self.job_log.is_some()
    }

    /// Whether anybody will see communicators' ids.
    pub fn shows_ids(&self) -> bool {
        self.profile.is_some() || !self.communicators.is_empty()
    }
}
