//! How long `bench` and each of its launches may take.

use std::time::{Duration, Instant};

/// What a launch may take beyond its share of the budget, to start and to end.
pub const LAUNCH_ALLOWANCE: Duration = Duration::from_secs(120);

/// The time that is left.
#[derive(Clone, Copy)]
pub struct TimeLeft(Instant);

impl TimeLeft {
    pub fn of(budget: Duration) -> Self {
        Self(Instant::now() + budget)
    }

    pub fn left(self) -> Duration {
        self.0.saturating_duration_since(Instant::now())
    }

    /// What is left for `part` of `whole` steps.
    pub fn share(self, part: usize, whole: usize) -> Duration {
        self.left().mul_f64(part.min(whole) as f64 / whole.max(1) as f64)
    }
}
