//! One preset's times in one cell, cut down to ten bytes.

use colltune_tunefmt::{Evidence, verdict};
use serde::{Deserialize, Serialize};

/// Times are kept as their base-2 logarithm in these steps, which are 0.07% apart.
const STEPS_PER_DOUBLING: f64 = 1024.0;
/// With fewer calls than this, a preset's median may still be that of a slow start.
const WARM_CALLS: u16 = 64;
/// More calls than this would change no decision.
const MOST_CALLS: u64 = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "[u16; 5]", into = "[u16; 5]")]
pub struct Score {
    pub preset: u16,
    calls: u16,
    quartiles: [u16; 3],
}

impl Score {
    /// `None` if there are no times. The result is the same on any processor and with any C library.
    pub fn new(preset: u16, evidence: &Evidence) -> Option<Self> {
        let calls = evidence.calls();
        let last = calls.checked_sub(1)?;
        let quartiles = [0.25, 0.5, 0.75].map(|fraction| {
            let rank = fraction * last as f64;
            let (below, beyond) = (rank as u64, rank - rank.floor());
            let steps = steps_at(evidence, below) * (1.0 - beyond) + steps_at(evidence, last.min(below + 1)) * beyond;
            steps.round() as u16
        });
        Some(Self { preset, calls: calls.min(MOST_CALLS) as u16, quartiles })
    }

    pub fn calls(&self) -> u64 {
        self.calls.into()
    }

    pub fn median_ns(&self) -> f64 {
        libm::exp2(f64::from(self.quartiles[1]) / STEPS_PER_DOUBLING)
    }

    /// Whether both have enough calls, and its slower ones are a tenth faster than the other's faster ones.
    pub(crate) fn clearly_beats(&self, other: &Self) -> bool {
        const A_TENTH: u32 = 141;
        self.calls().min(other.calls()) >= verdict::MIN_CALLS
            && u32::from(self.quartiles[2]) + A_TENTH <= u32::from(other.quartiles[0])
    }

    /// The natural logarithm of the nanoseconds that it is likely to take when warm.
    pub(crate) fn log_ns(&self) -> f64 {
        let steps = self.quartiles[usize::from(self.calls >= WARM_CALLS)];
        f64::from(steps) * (std::f64::consts::LN_2 / STEPS_PER_DOUBLING)
    }
}

/// The time of the call at this position among the sorted calls.
fn steps_at(evidence: &Evidence, rank: u64) -> f64 {
    let mut passed = 0;
    for (ns, calls) in evidence.times() {
        passed += u64::from(calls);
        if rank < passed {
            return libm::log2(ns.max(1) as f64) * STEPS_PER_DOUBLING;
        }
    }
    0.0
}

impl From<[u16; 5]> for Score {
    fn from([preset, calls, quartiles @ ..]: [u16; 5]) -> Self {
        Self { preset, calls, quartiles }
    }
}

impl From<Score> for [u16; 5] {
    fn from(Score { preset, calls, quartiles: [low, median, high] }: Score) -> Self {
        [preset, calls, low, median, high]
    }
}
