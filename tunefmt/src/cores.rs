//! Whether each rank had a core while times were measured.

use serde::{Deserialize, Serialize};

/// Ranks that take turns on a core are served best by other presets than ranks that all run at once, so the two kinds
/// of evidence are never pooled, and neither steers a job of the other kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cores {
    /// Format version 1 did not say, and a cell written by hand need not. Such a cell serves every job.
    #[default]
    Unrecorded,
    Enough,
    /// Some node had more ranks than cores.
    TooFew,
}

impl Cores {
    pub const fn of_job(is_oversubscribed: bool) -> Self {
        if is_oversubscribed { Self::TooFew } else { Self::Enough }
    }

    pub fn is_unrecorded(&self) -> bool {
        *self == Self::Unrecorded
    }

    /// Whether evidence of this kind may steer a job of that kind.
    pub fn serves(self, job: Self) -> bool {
        self == job || self.is_unrecorded()
    }
}
