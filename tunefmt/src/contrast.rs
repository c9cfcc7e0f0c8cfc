//! How much faster one preset is than another. Times are compared only within a run; the comparisons are then pooled.

use crate::evidence::{Estimate, LEAD, MARGIN};

/// With this many calls on both sides, a preset that shows no clear lead has none.
pub const AMPLE_CALLS: u64 = 12;
/// A run's weight against the next newer one's. Five new runs outweigh any number of older ones, and one never does.
const AGEING: f64 = 0.85;
/// A comparison whose standard error is this large has half the weight of an exact one. More calls earn no more.
const HALF_WEIGHT_ERROR: f64 = 0.15;
/// However sure a run is, it votes with at most this many standard errors, and with no more than it has calls.
const LOUDEST_VOTE: f64 = 4.0;
/// Votes that add up to less than this contradict a run that has shown a gain.
const CONTRADICTION: f64 = -0.5;
/// A run that lies this many deviations from the median of all is left out of the mean.
const OUTLIER_DEVIATIONS: f64 = 3.0;
/// A few runs say little of their deviation, so n runs never claim one below this over n.
const LONE_RUN_DEVIATION: f64 = 0.6;
/// By about this fraction a ratio moves from run to run. It counts as two runs' worth of evidence on that scatter, so
/// that a few runs which agree by luck do not give a narrow interval.
const USUAL_SCATTER: f64 = 0.05;
const USUAL_SCATTER_RUNS: f64 = 2.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Contrast {
    /// The natural logarithm of the rival's time over the preset's.
    pub log_gain: f64,
    pub error_below: f64,
    pub error_above: f64,
    /// The calls of whichever had fewer, summed over the runs.
    pub calls: u64,
    /// By how many standard errors the runs agree that the preset is faster at all, and by more than [`MARGIN`].
    vote: f64,
    vote_beyond_margin: f64,
    is_shown_by_a_run: bool,
}

impl Contrast {
    pub fn within_a_run(preset: &Estimate, rival: &Estimate) -> Self {
        let calls = preset.calls.min(rival.calls);
        let loudest = LOUDEST_VOTE.min(calls as f64);
        let vote = |margin| preset.lead_over(rival, margin).clamp(-loudest, loudest);
        Self {
            log_gain: rival.log_ns - preset.log_ns,
            error_below: rival.error_below.hypot(preset.error_above),
            error_above: rival.error_above.hypot(preset.error_below),
            calls,
            vote: vote(0.0),
            vote_beyond_margin: vote(MARGIN),
            is_shown_by_a_run: preset.is_faster_than(rival),
        }
    }

    /// Takes the newest run first.
    pub fn pooled(runs: &[Self]) -> Option<Self> {
        if runs.len() < 2 {
            return runs.first().copied();
        }
        let mut weights = recency(runs.len());
        for (weight, run) in weights.iter_mut().zip(runs) {
            *weight /= 1.0 + (run.error() / HALF_WEIGHT_ERROR).powi(2);
        }
        let sum =
            |term: &dyn Fn(f64, &Self) -> f64| weights.iter().zip(runs).map(|(&w, run)| term(w, run)).sum::<f64>();
        let (total, squares) = (sum(&|w, _| w), sum(&|w, _| w * w));

        let median_of = |value: &dyn Fn(&Self) -> f64| weighted_median(runs.iter().map(value), &weights);
        let median = median_of(&|run| run.log_gain);
        // For normal data, the standard deviation is this many median deviations.
        let deviation = 1.483 * median_of(&|run| (run.log_gain - median).abs());
        let deviation = deviation.hypot(USUAL_SCATTER).hypot(LONE_RUN_DEVIATION / runs.len() as f64);
        // Of two runs, neither is the odd one out.
        let deviations = if runs.len() == 2 { f64::INFINITY } else { OUTLIER_DEVIATIONS };
        let reach = |run: &Self| deviations * deviation.hypot(run.error());
        let kept = |w, run: &Self| if (run.log_gain - median).abs() <= reach(run) { w } else { 0.0 };
        let log_gain = sum(&|w, run| kept(w, run) * run.log_gain) / sum(&kept);

        // An outlier still widens the interval, as if it lay at the edge.
        let mean_square = sum(&|w, run| w * (run.log_gain - log_gain).abs().min(reach(run)).powi(2)) / total;
        let effective_runs = total * total / squares;
        let (freedom, sum_of_squares) = (effective_runs - 1.0, mean_square * effective_runs);
        let error_of = |sum: f64, freedom: f64| student_factor(freedom) * (sum / freedom / effective_runs).sqrt();
        let as_usual =
            error_of(sum_of_squares + USUAL_SCATTER_RUNS * USUAL_SCATTER.powi(2), freedom + USUAL_SCATTER_RUNS);
        let between_runs = error_of(sum_of_squares, freedom.max(1.0)).max(as_usual);
        let error = between_runs.max(sum(&|w, run| (w * run.error()).powi(2)).sqrt() / total);
        Some(Self {
            log_gain,
            error_below: error,
            error_above: error,
            calls: runs.iter().map(|run| run.calls).sum(),
            vote: sum(&|w, run| w * run.vote) / squares.sqrt(),
            vote_beyond_margin: sum(&|w, run| w * run.vote_beyond_margin) / squares.sqrt(),
            is_shown_by_a_run: runs.iter().any(|run| run.is_shown_by_a_run),
        })
    }

    /// Of two presets that never met, from the first against a third and that third against the second.
    pub fn chained(&self, next: &Self) -> Self {
        let (log_gain, error) = (self.log_gain + next.log_gain, self.error().hypot(next.error()));
        let calls = self.calls.min(next.calls);
        let loudest = LOUDEST_VOTE.min(calls as f64);
        let vote = |margin: f64| ((log_gain - margin.ln_1p()) / error).clamp(-loudest, loudest);
        let (vote, vote_beyond_margin) = (vote(0.0), vote(MARGIN));
        Self {
            log_gain,
            error_below: error,
            error_above: error,
            calls,
            vote,
            vote_beyond_margin,
            is_shown_by_a_run: false,
        }
    }

    pub fn error(&self) -> f64 {
        (self.error_below + self.error_above) / 2.0
    }

    pub fn seems_faster(&self) -> bool {
        self.log_gain > MARGIN.ln_1p()
    }

    /// The runs show it together, or one shows it and the others do not contradict it. Runs that agree on which preset
    /// is faster need not agree on how much.
    pub fn is_faster(&self) -> bool {
        self.seems_faster() && self.vote_beyond_margin >= if self.is_shown_by_a_run { CONTRADICTION } else { LEAD }
    }

    pub fn is_slower(&self) -> bool {
        self.vote <= -LEAD
    }

    /// Whether it shows which is faster, or that neither is.
    pub fn is_telling(&self) -> bool {
        self.calls >= AMPLE_CALLS || self.is_faster() || self.is_slower()
    }

    /// From 0 to 1, that the preset is the faster.
    pub fn confidence(&self) -> f64 {
        libm::erfc(-self.vote / std::f64::consts::SQRT_2) / 2.0
    }
}

/// The weights of runs by their age alone, the newest first.
pub(crate) fn recency(runs: usize) -> Vec<f64> {
    // Of two, the newer would outweigh all others.
    let ageing = if runs == 2 { 1.0 } else { AGEING };
    std::iter::successors(Some(1.0), |weight| Some(weight * ageing)).take(runs).collect()
}

pub(crate) fn weighted_median(values: impl Iterator<Item = f64>, weights: &[f64]) -> f64 {
    let mut sorted = Vec::from_iter(values.zip(weights));
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut left = weights.iter().sum::<f64>() / 2.0;
    let middle = sorted.into_iter().find(|(_, weight)| {
        left -= **weight;
        left <= 0.0
    });
    middle.map_or(0.0, |(value, _)| value)
}

/// Student's 97.5% quantile over the normal one, to within 4%. One degree of freedom counts as two, since its own
/// quantile would hide every gain that rests on two runs.
fn student_factor(freedom: f64) -> f64 {
    1.0 + 1.25 / freedom.max(2.0) + 2.2 / freedom.max(2.0).powi(2)
}
