//! The settings behind Intel's `I_MPI_TUNING_AUTO_*` variables.

use std::str::FromStr;

/// How the ranks' times make one call's time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Pooling {
    /// The slowest rank. Only this keeps a preset from winning by letting some ranks leave early.
    #[default]
    Max,
    Min,
    Avg,
}

impl FromStr for Pooling {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_ascii_lowercase().as_str() {
            "max" => Ok(Self::Max),
            "min" => Ok(Self::Min),
            "avg" => Ok(Self::Avg),
            _ => Err(format!("{text:?} is none of max, min and avg")),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RaceOptions {
    /// `ITER_NUM`: the least timed calls of each preset; the race takes more where the result is close.
    /// Above 1, no preset is passed over on the word of its priors.
    pub iterations: u32,
    /// `WARMUP_ITER_NUM`: each preset's first calls in a race, which do not count. `None` is one.
    pub warm_up: Option<u32>,
    /// `POLICY`. The race takes times that are already combined.
    pub policy: Pooling,
    /// `ITER_POLICY_THRESHOLD`, or `None` with `ITER_POLICY` off. Above this many bytes `iterations` and `warm_up`
    /// are halved, and halved again each time that the size doubles, down to 1.
    pub halve_above: Option<u64>,
}

impl Default for RaceOptions {
    fn default() -> Self {
        Self { iterations: 1, warm_up: None, policy: Pooling::Max, halve_above: Some(64 << 10) }
    }
}

impl RaceOptions {
    /// What is left of `calls` at this size.
    pub(crate) fn scaled(&self, calls: u32, bytes: u64) -> u32 {
        let over = self.halve_above.filter(|&threshold| bytes > threshold);
        let halvings = over.map_or(0, |threshold| ((bytes - 1) / threshold.max(1)).max(1).ilog2() + 1);
        calls.checked_shr(halvings).unwrap_or(0).max(calls.min(1))
    }
}
