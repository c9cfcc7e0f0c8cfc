//! The statistics of a run whose calls were split at random, in blocks, between `native` and the file's choice.
//!
//! A run's length follows the mean call, so means are compared, and a preset that is often very slow cannot hide behind
//! its median. Only the slowest hundredth of a cell's calls are cut down to size, in both halves alike: those are
//! stalls of the machine, which would otherwise drown any difference.

use colltune_tunefmt::{Cell, Evidence, NATIVE};
use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};
use std::{iter::Sum, ops::Add};

pub const CONFIDENCE: f64 = 0.95;
/// The timed calls that each half needs.
pub const MIN_CALLS: u64 = 5;
/// A difference that takes more than this many times the calls to prove is too small to matter.
pub const MOST_REPEATS: f64 = 1000.0;
const KEPT: f64 = 0.99;
/// A block also holds whatever else the program does, such as reading its input, so more of those are cut down.
const KEPT_BLOCKS: f64 = 0.95;
/// Times are stored in buckets, so no number of calls makes a mean surer than this fraction.
const RESOLUTION: f64 = 0.002;

/// An estimate with the variance of its error, and the sum from which Welch's rule gives its degrees of freedom.
#[derive(Clone, Copy, Debug, Default)]
struct MeanTime {
    ns: f64,
    variance: f64,
    variance_squared_per_freedom: f64,
    /// The part of the variance that more calls do not lessen.
    floor: f64,
}

impl MeanTime {
    fn mean(times: &Evidence, cap_ns: f64) -> Self {
        let calls = times.calls() as f64;
        let average = |of: &dyn Fn(f64) -> f64| {
            times.times().map(|(ns, count)| of((ns as f64).min(cap_ns)) * f64::from(count)).sum::<f64>() / calls
        };
        let ns = average(&|ns| ns).max(1.0);
        let floor = (RESOLUTION * ns).powi(2);
        let variance = average(&|other| (other - ns).powi(2)) / (calls - 1.0) + floor;
        Self { ns, variance, variance_squared_per_freedom: variance.powi(2) / (calls - 1.0), floor }
    }

    fn exact(ns: f64) -> Self {
        Self { ns, ..Self::default() }
    }

    fn times(self, factor: f64) -> Self {
        Self {
            ns: self.ns * factor,
            variance: self.variance * factor.powi(2),
            variance_squared_per_freedom: self.variance_squared_per_freedom * factor.powi(4),
            floor: self.floor * factor.powi(2),
        }
    }

    /// As it would be known from `factor` times as many calls.
    fn repeated(self, factor: f64) -> Self {
        let variance = self.floor + (self.variance - self.floor) / factor;
        let shrunk = if self.variance > 0.0 { variance / self.variance } else { 0.0 };
        let variance_squared_per_freedom = self.variance_squared_per_freedom * shrunk.powi(2) / factor;
        Self { variance, variance_squared_per_freedom, ..self }
    }

    /// Half the width of the interval.
    fn margin(self, confidence: f64) -> f64 {
        // Beyond this the distribution is the normal one, and its quantiles only get slower to find.
        let freedom = (self.variance.powi(2) / self.variance_squared_per_freedom).min(1000.0);
        let spread = StudentsT::new(0.0, 1.0, freedom).map_or(0.0, |t| t.inverse_cdf(0.5 + confidence / 2.0));
        spread * self.variance.sqrt()
    }
}

impl Add for MeanTime {
    type Output = Self;

    /// The errors are taken to be independent.
    fn add(self, other: Self) -> Self {
        Self {
            ns: self.ns + other.ns,
            variance: self.variance + other.variance,
            variance_squared_per_freedom: self.variance_squared_per_freedom + other.variance_squared_per_freedom,
            floor: self.floor + other.floor,
        }
    }
}

/// What some calls would take if all ran `native`, and if all ran the file's choice.
#[derive(Clone, Copy, Debug, Default)]
pub struct SplitTimes {
    native: MeanTime,
    tuned: MeanTime,
}

/// The share of `native`'s time that the file saves; negative if it costs time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Gain {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
}

/// The times of the calls that ran `native`, and of the others.
pub fn halves(cell: &Cell) -> (Evidence, Evidence) {
    let mut halves = (Evidence::default(), Evidence::default());
    for (preset, times) in &cell.evidence {
        if preset == NATIVE { &mut halves.0 } else { &mut halves.1 }.merge(times);
    }
    halves
}

impl SplitTimes {
    /// For one call. Without enough calls in both halves there is no comparison.
    pub fn of(native: &Evidence, tuned: &Evidence) -> Option<Self> {
        let mut all = native.clone();
        all.merge(tuned);
        let cap_ns = all.quantile_ns(KEPT).filter(|_| native.calls().min(tuned.calls()) >= MIN_CALLS)?;
        Some(Self { native: MeanTime::mean(native, cap_ns), tuned: MeanTime::mean(tuned, cap_ns) })
    }

    /// For a whole run of `wall_ns`, of which half ran each way. `savings_ns` are those of its pairs of blocks, in `runs` runs.
    pub fn of_blocks(savings_ns: &[i64], wall_ns: f64, runs: f64) -> Option<Self> {
        let mut sizes = Vec::from_iter(savings_ns.iter().map(|ns| ns.unsigned_abs()));
        sizes.sort_unstable();
        let pairs = Some(sizes.len() as f64).filter(|&pairs| pairs >= MIN_CALLS as f64)?;
        let cap_ns = sizes[(KEPT_BLOCKS * pairs) as usize - 1] as f64;
        let capped = || savings_ns.iter().map(|&ns| (ns as f64).clamp(-cap_ns, cap_ns) / runs);
        let half_ns: f64 = capped().sum();
        let squares: f64 = capped().map(|ns| (ns - half_ns / pairs).powi(2)).sum();
        let variance = 4.0 * squares * pairs / (pairs - 1.0);
        let variance_squared_per_freedom = variance.powi(2) / (pairs - 1.0);
        let tuned = MeanTime { ns: (wall_ns - half_ns).max(1.0), variance, variance_squared_per_freedom, floor: 0.0 };
        Some(Self { native: MeanTime::exact((wall_ns + half_ns).max(1.0)), tuned })
    }

    /// Time that the file does not change.
    pub fn unchanged(ns: f64) -> Self {
        Self { native: MeanTime::exact(ns), tuned: MeanTime::exact(ns) }
    }

    pub fn times(self, calls: f64) -> Self {
        Self { native: self.native.times(calls), tuned: self.tuned.times(calls) }
    }

    pub fn native_ns(self) -> f64 {
        self.native.ns
    }

    pub fn tuned_ns(self) -> f64 {
        self.tuned.ns
    }

    /// How many times as many calls would prove a gain or loss of the present estimate's size, four times in five.
    pub fn factor_to_prove(self, confidence: f64) -> Option<f64> {
        // (1.96 + 0.84) / 1.96: the next estimate may come out lower.
        const HEADROOM: f64 = 1.43;
        let mut factor = 1.1;
        while factor <= MOST_REPEATS {
            let gain =
                Self { native: self.native.repeated(factor), tuned: self.tuned.repeated(factor) }.gain(confidence);
            if gain.estimate.abs() > HEADROOM * (gain.estimate - gain.low) {
                return Some(factor);
            }
            factor *= 1.1;
        }
        None
    }

    pub fn gain(self, confidence: f64) -> Gain {
        if self.native.ns <= 0.0 {
            return Gain { estimate: 0.0, low: 0.0, high: 0.0 };
        }
        // The ratio's error, to first order.
        let ratio = self.tuned.ns / self.native.ns;
        let margin = (self.tuned + self.native.times(ratio)).margin(confidence) / self.native.ns;
        let estimate = 1.0 - ratio;
        Gain { estimate, low: estimate - margin, high: (estimate + margin).min(1.0) }
    }
}

impl Sum for SplitTimes {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |a, b| Self { native: a.native + b.native, tuned: a.tuned + b.tuned })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Skewed times around `ns`, with a rare long stall.
    fn noisy(random: &mut fastrand::Rng, ns: f64, calls: usize) -> Evidence {
        let time = |_| {
            let stall = if random.u32(..500) == 0 { 1000.0 * ns } else { 0.0 };
            (ns * (0.7 - 0.3 * (1.0 - random.f64()).ln()) + stall) as u64
        };
        (0..calls).map(time).collect()
    }

    fn intervals(tuned_ns: f64, calls: usize) -> impl Iterator<Item = Gain> {
        let mut random = fastrand::Rng::with_seed(7);
        (0..400).map(move |_| {
            let (native, tuned) = (noisy(&mut random, 1000.0, calls), noisy(&mut random, tuned_ns, calls));
            SplitTimes::of(&native, &tuned).unwrap().gain(CONFIDENCE)
        })
    }

    #[test]
    fn equal_presets_seldom_show_a_gain_or_a_loss() {
        for calls in [6, 50, 2000] {
            let false_claims = intervals(1000.0, calls).filter(|gain| gain.low > 0.0 || gain.high < 0.0).count();
            assert!(false_claims <= 32, "{false_claims} of 400 with {calls} calls");
        }
    }

    #[test]
    fn a_planted_gain_is_found_through_stalls() {
        let gains: Vec<_> = intervals(800.0, 1000).collect();
        assert!(gains.iter().all(|gain| gain.low > 0.1));
        assert!(gains.iter().filter(|gain| (gain.low..gain.high).contains(&0.2)).count() >= 360);
    }

    #[test]
    fn the_calls_that_are_said_to_be_needed_mostly_prove_the_gain() {
        let mut random = fastrand::Rng::with_seed(7);
        let native = noisy(&mut random, 1000.0, 100);
        let tuned: Evidence = native.times().flat_map(|(ns, calls)| vec![ns * 97 / 100; calls as usize]).collect();
        let few = SplitTimes::of(&native, &tuned).unwrap();
        assert!(few.gain(CONFIDENCE).low < 0.0);
        let needed = (100.0 * few.factor_to_prove(CONFIDENCE).unwrap()) as usize;
        let proofs = |calls| intervals(970.0, calls).filter(|gain| gain.low > 0.0).count();
        assert!(proofs(needed) >= 240 && proofs(needed / 5) < 200, "{needed} calls");
        assert_eq!(SplitTimes::of(&native, &native).unwrap().factor_to_prove(CONFIDENCE), None);
    }

    /// 200 pairs of blocks of about 1 ms, and in one of them the program reads a file for a second.
    fn whole_runs(tuned_ns: f64) -> impl Iterator<Item = Gain> {
        let mut random = fastrand::Rng::with_seed(7);
        (0..400).map(move |_| {
            let mut block = |ns: f64| (ns * (0.85 + 0.3 * random.f64())) as i64;
            let mut savings = Vec::from_iter((0..200).map(|_| block(1e6) - block(tuned_ns)));
            savings[0] += if random.bool() { 1_000_000_000 } else { -1_000_000_000 };
            SplitTimes::of_blocks(&savings, 1e9 + 200.0 * (1e6 + tuned_ns), 1.0).unwrap().gain(CONFIDENCE)
        })
    }

    #[test]
    fn blocks_show_a_gain_of_the_whole_run_and_seldom_one_that_is_not_there() {
        assert!(whole_runs(1e6).filter(|gain| gain.low > 0.0 || gain.high < 0.0).count() <= 32);
        let (gains, truth) = (Vec::from_iter(whole_runs(0.9e6)), 0.04 / 1.4);
        assert!(gains.iter().all(|gain| gain.low > 0.0));
        assert!(gains.iter().filter(|gain| (gain.low..gain.high).contains(&truth)).count() >= 360);
    }

    #[test]
    fn a_preset_with_a_good_median_and_a_heavy_tail_is_slower() {
        let tuned: Evidence = (0..1000).map(|call| if call % 5 == 0 { 10_000 } else { 500 }).collect();
        let gain = SplitTimes::of(&[1000; 1000].into_iter().collect(), &tuned).unwrap().gain(CONFIDENCE);
        assert!(gain.high < -1.0, "{gain:?}");
    }
}
