//! Watches a settled cell's winner for a lasting slowdown.

use colltune_tunefmt::{Evidence, verdict};

/// A probe is slow if three quarters of its calls take this many times the winner's median, and longer than nine in ten
/// of its calls did in the race.
const SLOWDOWN: f64 = 1.25;
/// This many slow probes in a row reopen the race. They lie far apart, so a passing disturbance does not.
const SLOW_PROBES: u32 = 3;

#[derive(Debug)]
pub struct Drift {
    limit_ns: f64,
    slow_probes: u32,
}

impl Drift {
    /// The timed calls in one probe.
    pub const PROBE_CALLS: usize = 7;

    /// `None` if the winner has too few times to go by.
    pub fn new(winner: &Evidence) -> Option<Self> {
        if winner.calls() < 2 * verdict::MIN_CALLS {
            return None;
        }
        let median_ns = winner.median_ns()?;
        // One outlier in a short race must not blind the probes.
        let limit_ns = winner.quantile_ns(0.9)?.clamp(SLOWDOWN * median_ns, SLOWDOWN * SLOWDOWN * median_ns);
        Some(Self { limit_ns, slow_probes: 0 })
    }

    /// Takes one probe's times, and says whether the winner has clearly slowed.
    pub fn has_slowed(&mut self, probe: &Evidence) -> bool {
        if let Some(fast_ns) = probe.quantile_ns(0.25) {
            self.slow_probes = if fast_ns > self.limit_ns { self.slow_probes + 1 } else { 0 };
        }
        self.slow_probes >= SLOW_PROBES
    }
}
