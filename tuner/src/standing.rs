//! Where one candidate stands in a race, and what more trials of it are worth.

use crate::constants::*;
use crate::forecast::Expectation;
use colltune_tunefmt::{Estimate, Evidence};

/// How many of the latest times show whether a candidate is still warming up.
const RECENT_CALLS: usize = 3;

#[derive(Debug)]
pub(crate) struct Standing {
    pub evidence: Evidence,
    pub estimate: Option<Estimate>,
    pub expectation: Expectation,
    pub warm_ups_left: u32,
    /// The logarithms of its latest times, the newest last.
    recent: Vec<f64>,
    /// The logarithm of the lower quartile of all its times.
    fast: Option<f64>,
    misses: u32,
}

impl Standing {
    pub fn new(expectation: Expectation, warm_ups_left: u32) -> Self {
        let (evidence, estimate, recent, fast, misses) = Default::default();
        Self { evidence, estimate, expectation, warm_ups_left, recent, fast, misses }
    }

    pub fn calls(&self) -> u64 {
        self.estimate.map_or(0, |estimate| estimate.calls)
    }

    pub fn is_out(&self) -> bool {
        self.misses >= MOST_MISSES
    }

    /// Says whether the time counts, which a warm-up's does not.
    pub fn record(&mut self, ns: Option<u64>) -> bool {
        let Some(ns) = ns else {
            self.misses += 1;
            return false;
        };
        self.misses = 0;
        if self.warm_ups_left > 0 {
            self.warm_ups_left -= 1;
            return false;
        }
        self.evidence.record(ns);
        self.estimate = self.evidence.estimate();
        self.fast = self.evidence.quantile_ns(0.25).map(|ns| ns.max(1.0).ln());
        if self.recent.len() == RECENT_CALLS {
            self.recent.remove(0);
        }
        self.recent.push((ns.max(1) as f64).ln());
        true
    }

    /// The logarithm of the time that it is believed to take, where the best median is `best`. The fewer and the more
    /// scattered its calls, the more that follows the forecast.
    pub fn belief(&self, best: f64) -> Option<f64> {
        let estimate = self.estimate?;
        let error = (estimate.error_below + estimate.error_above) / 2.0;
        let variance = error.powi(2) + FIRST_CALL_ERROR.powi(2) / estimate.calls as f64;
        let pull = variance / (variance + self.expectation.doubt.powi(2));
        let measured = self.hopeful()?;
        Some(measured + pull * (best + self.expectation.lag - measured))
    }

    /// What its next call is expected to take beyond the favourite's, as a share of that.
    pub fn excess(&self, favourite: &Estimate) -> f64 {
        let typical = |estimate: Estimate| self.lately().map_or(estimate.log_ns, |lately| lately.min(estimate.log_ns));
        let lag = self.estimate.map_or(self.expectation.lag, |estimate| typical(estimate) - favourite.log_ns);
        lag.exp_m1().max(0.0)
    }

    /// What may be gained by learning its true time, as a share of the favourite's time in every later call.
    pub fn prospect(&self, favourite: &Estimate) -> f64 {
        let promise = self.expectation.promise;
        let (Some(estimate), Some(hopeful)) = (self.estimate, self.hopeful()) else { return UNTRIED_GAIN * promise };
        let calls = estimate.calls as f64;
        let lag = (hopeful - favourite.log_ns).max(0.0);
        let error = estimate.error_below.hypot(favourite.error_above).hypot(FIRST_CALL_ERROR / calls);
        // The expected improvement under a normal error would be 0.4 errors at no lag. Real tails are longer.
        let by_noise = 0.4 * error / (1.0 + 0.7 * lag / error).powi(4);
        // A slow starter gives no sign while it is slow. Only the forecast says whether the wait may pay.
        let patience = (1.0 + (lag / SLOW_START_LAG).powi(2)) * (1.0 + (calls / SLOW_START_CALLS).powi(8));
        by_noise + SLOW_START_GAIN * promise / patience
    }

    /// The time that it may yet turn out to have. Noise and warm-up only ever add time, so this looks at the fast end of
    /// all its calls, and at the latest.
    pub fn hopeful(&self) -> Option<f64> {
        let fast = self.fast?;
        Some(self.lately().map_or(fast, |lately| lately.min(fast)))
    }

    /// The median of its latest calls.
    fn lately(&self) -> Option<f64> {
        match self.recent[..] {
            [a, b, c] => Some(a.max(b).min(a.min(b).max(c))),
            [a, b] => Some(a.min(b)),
            _ => None,
        }
    }
}
