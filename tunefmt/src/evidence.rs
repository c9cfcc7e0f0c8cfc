//! The times of one preset in one cell and run.

use std::hash::{Hash, Hasher};

/// The calls that two presets need before they are compared.
pub const MIN_CALLS: u64 = 3;
/// A preset counts as faster only by this fraction ...
pub const MARGIN: f64 = 0.01;
/// ... with this many standard errors to spare.
pub const LEAD: f64 = 2.0;

/// Each doubling of time is cut into 64 buckets, so a bucket is 0.8% to 1.6% wide. Times below 128 ns are exact.
const OCTAVE_BITS: u32 = 6;
pub(crate) const LAST_BUCKET: u16 = bucket_of(u64::MAX);

const fn bucket_of(ns: u64) -> u16 {
    let shift = (u64::BITS - ns.leading_zeros()).saturating_sub(OCTAVE_BITS + 1);
    (((shift as u64) << OCTAVE_BITS) + (ns >> shift)) as u16
}

fn middle_ns(bucket: u16) -> u64 {
    let shift = u32::from(bucket >> OCTAVE_BITS).saturating_sub(1);
    let least = (u64::from(bucket) - (u64::from(shift) << OCTAVE_BITS)) << shift;
    least + (1 << shift) / 2
}

/// A sparse histogram of call times on a log scale. Merging adds counts, so it is exact and order does not matter.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Evidence {
    /// Bucket and count; buckets ascend and no count is 0.
    pub(crate) buckets: Vec<(u16, u32)>,
}

impl Evidence {
    pub fn record(&mut self, ns: u64) {
        self.record_many(ns, 1);
    }

    pub fn record_many(&mut self, ns: u64, calls: u32) {
        let bucket = bucket_of(ns);
        match self.buckets.binary_search_by_key(&bucket, |entry| entry.0) {
            Ok(at) => self.buckets[at].1 = self.buckets[at].1.saturating_add(calls),
            Err(at) if calls > 0 => self.buckets.insert(at, (bucket, calls)),
            Err(_) => {}
        }
    }

    /// Adds more calls of the same run.
    pub fn merge(&mut self, other: &Self) {
        other.times().for_each(|(ns, calls)| self.record_many(ns, calls));
    }

    /// Adds calls with each time multiplied by `factor`.
    pub(crate) fn merge_scaled(&mut self, other: &Self, factor: f64) {
        other.times().for_each(|(ns, calls)| self.record_many((ns as f64 * factor).round() as u64, calls));
    }

    pub fn calls(&self) -> u64 {
        self.buckets.iter().map(|entry| u64::from(entry.1)).sum()
    }

    pub fn is_empty(&self) -> bool {
        self.buckets.is_empty()
    }

    /// Each bucket's middle in nanoseconds, with its calls, from the fastest up.
    pub fn times(&self) -> impl Iterator<Item = (u64, u32)> + '_ {
        self.buckets.iter().map(|&(bucket, calls)| (middle_ns(bucket), calls))
    }

    pub fn median_ns(&self) -> Option<f64> {
        self.quantile_ns(0.5)
    }

    /// The time below which `fraction` of the calls lie.
    pub fn quantile_ns(&self, fraction: f64) -> Option<f64> {
        let last = self.calls().checked_sub(1)?;
        Some(self.at_rank(fraction * last as f64))
    }

    pub fn mean_ns(&self) -> Option<f64> {
        let total: f64 = self.times().map(|(ns, calls)| ns as f64 * f64::from(calls)).sum();
        (!self.is_empty()).then(|| total / self.calls() as f64)
    }

    /// A 95% confidence interval for the median, as the least and greatest nanoseconds.
    pub fn interval_ns(&self) -> Option<(f64, f64)> {
        self.estimate().map(|estimate| estimate.bounds_ns(1.96))
    }

    /// The median with its standard errors, or nothing if no call was recorded.
    pub fn estimate(&self) -> Option<Estimate> {
        // The median's rank varies by sqrt(n) / 2 whatever the distribution. Reading the times this many such
        // deviations away gives a steadier error than one deviation would, yet stays clear of the tail.
        const REACH: f64 = 1.4;
        // A few calls can agree by luck, so n calls never claim an error below this over n.
        const LONE_CALL_ERROR: f64 = 0.12;
        const BUCKET_ERROR: f64 = 0.004;

        let calls = self.calls();
        let (count, middle) = (calls as f64, calls.checked_sub(1)? as f64 / 2.0);
        let log_at = |rank| self.at_rank(rank).max(1.0).ln();
        let (log_ns, reach) = (log_at(middle), REACH * count.sqrt() / 2.0);
        let floor = (LONE_CALL_ERROR / count).powi(2) + BUCKET_ERROR.powi(2);
        let error = |rank| (((log_at(rank) - log_ns) / REACH).powi(2) + floor).sqrt();
        Some(Estimate { calls, log_ns, error_below: error(middle - reach), error_above: error(middle + reach) })
    }

    /// The time at a position among the sorted calls, interpolated on the log scale and clamped to the ends.
    fn at_rank(&self, rank: f64) -> f64 {
        let mut passed = 0.0;
        for (at, &(bucket, calls)) in self.buckets.iter().enumerate() {
            passed += f64::from(calls);
            if rank < passed {
                let (here, beyond) = (middle_ns(bucket) as f64, rank - (passed - 1.0));
                return match self.buckets.get(at + 1) {
                    Some(next) if beyond > 0.0 => here.powf(1.0 - beyond) * (middle_ns(next.0) as f64).powf(beyond),
                    _ => here,
                };
            }
        }
        self.buckets.last().map_or(0.0, |entry| middle_ns(entry.0) as f64)
    }
}

impl FromIterator<u64> for Evidence {
    fn from_iter<T: IntoIterator<Item = u64>>(times: T) -> Self {
        let mut evidence = Self::default();
        times.into_iter().for_each(|ns| evidence.record(ns));
        evidence
    }
}

impl Hash for Evidence {
    /// Folds the buckets first: a large merge would spend most of its time feeding them to the hasher singly.
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.buckets.iter().fold(1, |sum: u64, &(bucket, calls)| {
            (sum.rotate_left(29) ^ (u64::from(bucket) << 32 | u64::from(calls))).wrapping_mul(0x9e37_79b9_7f4a_7c15)
        }));
    }
}

/// A median time on the natural-log scale. Its error has two sides, since slow outliers are common and fast ones rare.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub calls: u64,
    pub log_ns: f64,
    pub error_below: f64,
    pub error_above: f64,
}

impl Estimate {
    /// The times that lie this many standard errors below and above the median.
    pub fn bounds_ns(&self, errors: f64) -> (f64, f64) {
        ((self.log_ns - errors * self.error_below).exp(), (self.log_ns + errors * self.error_above).exp())
    }

    /// By how many standard errors `other` takes more than `1 + margin` times as long. Negative if it seems not to.
    pub fn lead_over(&self, other: &Self, margin: f64) -> f64 {
        let gap = other.log_ns - self.log_ns - margin.ln_1p();
        let error = if gap >= 0.0 {
            self.error_above.hypot(other.error_below)
        } else {
            self.error_below.hypot(other.error_above)
        };
        gap / error
    }

    /// The one rule for whether a preset has shown, within a run, that it is faster than another.
    pub fn is_faster_than(&self, other: &Self) -> bool {
        self.calls.min(other.calls) >= MIN_CALLS && self.lead_over(other, MARGIN) >= LEAD
    }
}
