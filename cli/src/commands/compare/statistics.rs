//! Whether a variant's runs differ from the host's.
//!
//! Each round gives the logarithm of the ratio of two times, in which a slow drift of the machine cancels. These are
//! judged by their trimmed mean, so that one disturbed run neither makes nor hides a difference (Tukey and McLaughlin's
//! test).

use serde::Serialize;
use statrs::distribution::{ContinuousCDF, StudentsT};

/// The chance of calling any difference at all among variants that change nothing. With few rounds the test runs up
/// to a quarter over what it is asked for, so this gives one in twenty.
const FALSE_ALARMS: f64 = 0.04;
/// One round in this many is set aside at each end.
const TRIMMED: usize = 5;
/// With two rounds, hardly any interval would be narrow enough to read.
pub const FEWEST_ROUNDS: usize = 3;
/// Takes the median absolute deviation of normal data to their standard deviation.
const MAD_TO_DEVIATION: f64 = 1.4826;

/// A variant's time over the host's.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct TimeRatio {
    pub ratio: f64,
    pub low: f64,
    pub high: f64,
}

impl TimeRatio {
    /// `variants` is how many are being judged, whose intervals all hold at once (Bonferroni).
    pub fn of(ratios: impl Iterator<Item = f64>, variants: usize) -> Option<Self> {
        let mut logs: Vec<f64> = ratios.map(f64::ln).collect();
        let (count, cut) = (logs.len(), logs.len() / TRIMMED);
        if count < FEWEST_ROUNDS {
            return None;
        }
        logs.sort_by(f64::total_cmp);
        let kept = &logs[cut..count - cut];
        let (centre, kept_count) = (mean(kept), kept.len() as f64);
        let winsorised: Vec<f64> = logs.iter().map(|log| log.clamp(kept[0], kept[kept.len() - 1])).collect();
        let winsorised_mean = mean(&winsorised);
        let squares: f64 = winsorised.iter().map(|log| (log - winsorised_mean).powi(2)).sum();
        let error = (squares / (kept_count * (kept_count - 1.0))).sqrt();
        let tail = FALSE_ALARMS / (2 * variants.max(1)) as f64;
        let margin = error * StudentsT::new(0.0, 1.0, kept_count - 1.0).ok()?.inverse_cdf(1.0 - tail);
        Some(Self { ratio: centre.exp(), low: (centre - margin).exp(), high: (centre + margin).exp() })
    }
}

fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

pub fn median(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    Some((values.get(values.len().checked_sub(1)? / 2)? + values[values.len() / 2]) / 2.0)
}

/// The standard deviation of times as a share of their median, unmoved by a few outliers.
pub fn scatter(times: &[f64]) -> Option<f64> {
    let centre = median(times.iter().copied())?;
    Some(MAD_TO_DEVIATION * median(times.iter().map(|time| (time - centre).abs()))? / centre)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In how many of 4000 comparisons one of two variants differs, when the first takes `factor` times as long.
    fn share_called(rounds: usize, factor: f64, noise: f64, disturbed: f64) -> f64 {
        let mut random = fastrand::Rng::with_seed(1);
        let mut run = || {
            let bell = (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
            (noise * bell).exp() * if random.f64() < disturbed { 1.0 + random.f64() } else { 1.0 }
        };
        let is_called = |_: &usize| {
            let host = Vec::from_iter((0..rounds).map(|_| run()));
            let ratios =
                [factor, 1.0].map(|factor| TimeRatio::of(host.iter().map(|host| factor * run() / host), 2).unwrap());
            ratios.iter().any(|ratio| ratio.high < 1.0 || ratio.low > 1.0)
        };
        (0..4000).filter(is_called).count() as f64 / 4000.0
    }

    #[test]
    fn variants_that_change_nothing_are_told_apart_about_once_in_twenty() {
        for (rounds, disturbed) in [(3, 0.0), (5, 0.0), (6, 0.0), (6, 0.1), (10, 0.0), (10, 0.1), (30, 0.1)] {
            let share = share_called(rounds, 1.0, 0.05, disturbed);
            assert!(share < 0.07, "{share} with {rounds} rounds");
        }
    }

    #[test]
    fn a_tenth_is_found_although_some_runs_are_disturbed() {
        assert!(share_called(6, 0.9, 0.015, 0.0) > 0.95);
        assert!(share_called(10, 0.9, 0.02, 0.05) > 0.9);
    }
}
