//! What to expect of each preset in a cell, from the cells around it and from the cost model.
//!
//! In each measured cell a preset has a *lag*: the logarithm of its time over the best time there. Its lag in the cell
//! at hand is expected to be the mean of those, with the nearer cells weighing more. The cost model counts as one more
//! cell, some way off. Ranks must agree on a forecast, so it uses only arithmetic that IEEE 754 defines to the last bit.

use crate::{
    constants::*,
    distance::{SizeAxis, shape_distance},
    experience::Experience,
    score::Score,
};
use colltune_tunefmt::{CellKey, MIN_CALLS};

/// What a preset is expected to take in a cell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Expectation {
    /// The natural logarithm of its time over the best preset's.
    pub lag: f64,
    /// The standard deviation of that.
    pub doubt: f64,
    /// From 0 to 1: how plausible it is that it is the best. One that wins here and loses there has more than its lag shows.
    /// It shrinks with each call that the cell has of it already, so that short runs try the presets in turn.
    pub promise: f64,
}

impl Default for Expectation {
    fn default() -> Self {
        Self { lag: UNKNOWN_LAG, doubt: UNKNOWN_DOUBT, promise: guessed_promise(UNKNOWN_LAG) }
    }
}

/// How much a lag elsewhere speaks for being the best here. The tail is long, as surprises are common.
fn promise(lag: f64) -> f64 {
    1.0 / (1.0 + lag / HALF_PROMISE_LAG) / (1.0 + lag * lag)
}

/// The same for a lag that is only a guess.
fn guessed_promise(lag: f64) -> f64 {
    let deviations = lag / UNKNOWN_DOUBT;
    GUESSED_PROMISE / (1.0 + deviations * deviations * deviations)
}

/// One preset's weighted lags.
#[derive(Clone, Copy, Debug, Default)]
struct LagSums {
    preset: u16,
    weight: f64,
    sum: f64,
    sum_of_squares: f64,
    promise: f64,
    /// In the cell itself.
    calls: u64,
}

#[derive(Clone, Debug, Default)]
pub struct Forecast {
    tallies: Vec<LagSums>,
}

impl Forecast {
    /// The cell's own scores count too, if there are any.
    pub fn new(experiences: &[&Experience], key: CellKey) -> Self {
        let mut nearest: [(f64, &[Score]); NEAREST_CELLS] = [(f64::INFINITY, &[]); NEAREST_CELLS];
        for series in experiences.iter().flat_map(|experience| experience.series_of(key)) {
            let to_shape = shape_distance(key.shape, series.shape).unwrap_or(f64::INFINITY);
            if to_shape >= nearest[NEAREST_CELLS - 1].0 {
                continue;
            }
            let axis = SizeAxis::new(key, series.shape);
            for (size, scores) in &series.cells {
                let distance = to_shape + axis.distance(*size);
                if distance < nearest[NEAREST_CELLS - 1].0 && scores.len() > 1 {
                    let at = nearest.partition_point(|nearer| nearer.0 <= distance);
                    nearest.copy_within(at..NEAREST_CELLS - 1, at + 1);
                    nearest[at] = (distance, scores);
                }
            }
        }
        let mut forecast = Self::default();
        for (distance, scores) in nearest {
            forecast.add(distance, scores);
        }
        forecast
    }

    fn add(&mut self, distance: f64, scores: &[Score]) {
        let proven = scores.iter().filter(|score| score.calls() >= MIN_CALLS);
        let Some(best) = proven.map(Score::log_ns).min_by(f64::total_cmp) else { return };
        let square = (1.0 + distance) * (1.0 + distance);
        let weight = 1.0 / (square * square);
        for score in scores {
            let at = self.tallies.iter().position(|tally| tally.preset == score.preset).unwrap_or_else(|| {
                self.tallies.push(LagSums { preset: score.preset, ..LagSums::default() });
                self.tallies.len() - 1
            });
            let (tally, lag) = (&mut self.tallies[at], (score.log_ns() - best).clamp(0.0, MOST_LAG));
            tally.calls += if distance == 0.0 { score.calls() } else { 0 };
            tally.weight += weight;
            tally.sum += weight * lag;
            tally.sum_of_squares += weight * lag * lag;
            tally.promise += weight * promise(lag);
        }
    }

    /// `model_lag` is the preset's lag by the cost model, if that knows it.
    pub fn expect(&self, preset: u16, model_lag: Option<f64>) -> Expectation {
        let tally = self.tallies.iter().find(|tally| tally.preset == preset).copied().unwrap_or_default();
        let guess = model_lag.map_or(UNKNOWN_LAG, |lag| (MODEL_TRUST * lag).min(MOST_LAG));
        let weight = tally.weight + MODEL_WEIGHT;
        let lag = (tally.sum + MODEL_WEIGHT * guess) / weight;
        let mean_square =
            (tally.sum_of_squares + MODEL_WEIGHT * (guess * guess + UNKNOWN_DOUBT * UNKNOWN_DOUBT)) / weight;
        let floor = LEAST_DOUBT + DOUBT_PER_LAG * lag;
        Expectation {
            lag,
            doubt: ((mean_square - lag * lag).max(0.0) + floor * floor).sqrt(),
            promise: (tally.promise + MODEL_WEIGHT * guessed_promise(guess)) / weight / (1.0 + tally.calls as f64),
        }
    }

    /// The presets that nearby cells have timed, the likeliest first.
    pub fn ranking(&self) -> Vec<(u16, Expectation)> {
        let mut ranking: Vec<_> = self.tallies.iter().map(|it| (it.preset, self.expect(it.preset, None))).collect();
        ranking.sort_unstable_by(|a, b| a.1.lag.total_cmp(&b.1.lag).then(a.0.cmp(&b.0)));
        ranking
    }
}
